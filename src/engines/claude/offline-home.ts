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
  const account = {
    hasCompletedOnboarding: true,
    hasSeenAutoDefaultNudge: true,
    customApiKeyResponses: { approved: [DUMMY_KEY.slice(-20)], rejected: [] },
    projects: Object.fromEntries(trusted.map((path) => [path, { hasTrustDialogAccepted: true }])),
  };
  writeWhole(join(folder, '.claude.json'), JSON.stringify(account));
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
    CLAUDE_CODE_MAX_RETRIES: '0',
    DISABLE_AUTOUPDATER: '1',
  };
}
