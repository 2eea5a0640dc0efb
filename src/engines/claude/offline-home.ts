import { join } from 'node:path';
import { writeWhole } from '../../system/files.ts';

const DUMMY_KEY = 'sk-ant-scripted-model-not-a-real-key';

export type OfflineHome = {
  home: string;
  modelUrl: string;
  trusted: string[];
  allow: string[];
};

/**
 * Creates a home in which Claude Code has no account and uses only a model on loopback, and returns its environment.
 * Without these files Claude Code contacts Anthropic's servers whatever the base URL is.
 */
export function seedOfflineHome({ home, modelUrl, trusted, allow }: OfflineHome): Record<string, string> {
  const folder = join(home, '.claude');
  writeWhole(join(folder, '.claude.json'), accountFile(DUMMY_KEY, trusted));
  // Avoid the `auto` permission mode: it asks the model to judge tool calls, and this model is only a script.
  writeWhole(
    join(folder, 'settings.json'),
    JSON.stringify({ permissions: { defaultMode: 'default', allow }, spinnerTipsEnabled: false }),
  );
  return {
    HOME: home,
    CLAUDE_CONFIG_DIR: folder,
    // Claude Code's temporary files would otherwise be left behind in /tmp.
    CLAUDE_CODE_TMPDIR: home,
    ANTHROPIC_API_KEY: DUMMY_KEY,
    ANTHROPIC_BASE_URL: modelUrl,
    CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC: '1',
    // It would otherwise clone its marketplace of plugins from GitHub.
    CLAUDE_CODE_DISABLE_OFFICIAL_MARKETPLACE_AUTOINSTALL: '1',
    CLAUDE_CODE_MAX_RETRIES: '0',
    DISABLE_AUTOUPDATER: '1',
  };
}

/** A `.claude.json` with which Claude Code asks nothing at its start. */
export function accountFile(key: string | undefined, trusted: string[]): string {
  return JSON.stringify({
    hasCompletedOnboarding: true,
    hasSeenAutoDefaultNudge: true,
    customApiKeyResponses: { approved: key ? [key.trim().slice(-20)] : [], rejected: [] },
    projects: Object.fromEntries(trusted.map((path) => [path, { hasTrustDialogAccepted: true }])),
  });
}

/** Shell text for the API that Claude Code uses, which a wrapper script or a policy may have changed. */
export const PROVIDER = `$ANTHROPIC_BASE_URL$(env | grep -E '^CLAUDE_CODE_USE_(BEDROCK|VERTEX|FOUNDRY|MANTLE|ANTHROPIC_\\w+|GATEWAY)=[^0f]')`;

const ENGINES_VARIABLE = /^(ANTHROPIC|CLAUDE|AWS|NEXUS)/;

type Variables = Record<string, string>;

/** The user's variables without their logins, for a Claude Code whose `offline` home was seeded in `folder`. */
export function offlineEnvironment(env: Variables, offline: Variables, folder: string): Variables {
  // Claude Code would otherwise add a git ignore rule to the user's home.
  writeWhole(join(folder, 'gitconfig'), `[core]\nexcludesFile = ${JSON.stringify(join(folder, 'gitignore'))}\n`);
  return {
    ...filtered(env, (name, value) => !ENGINES_VARIABLE.test(name) || isSwitch(name, value)),
    ...offline,
    // Keep the real HOME, which a version manager such as asdf needs to find `claude`.
    HOME: env.HOME ?? folder,
    XDG_CACHE_HOME: folder,
    GIT_CONFIG_GLOBAL: join(folder, 'gitconfig'),
    // Otherwise a managed policy's gateway or cloud provider would replace the scripted model.
    CLAUDE_CODE_PROVIDER_MANAGED_BY_HOST: '1',
  };
}

/** Whether a variable's value is a boolean or a number, so it cannot be a key, URL or program. */
export function isSwitch(name: string, value: string): boolean {
  return /^(\d+|true|false)$/.test(value) && !name.startsWith('CLAUDE_CODE_USE_');
}

export function filtered(variables: object, keeps: (name: string, value: string) => boolean): Record<string, string> {
  return Object.fromEntries(Object.entries(variables).filter(([name, value]) => keeps(name, String(value))));
}
