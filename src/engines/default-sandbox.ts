import { existsSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { isWithin, namesIn, readIfPresent, writeWhole } from '../system/files.ts';
import { packagePath } from '../system/package.ts';
import { type Environment, teamsFolder } from '../system/project.ts';
import { userConfigFile } from '../system/user-config-file.ts';
import type { Confinement } from './claude/confine.ts';
import { credentialFiles } from './claude/sandbox.ts';
import { packageCaches } from './packages.ts';

/** The keys of models, clouds and forges. A project's own variables, such as its test database's URL, are passed on. */
const CREDENTIAL_VARIABLES = [
  ...['ANTHROPIC_API_KEY', 'ANTHROPIC_AUTH_TOKEN', 'CLAUDE_CODE_OAUTH_TOKEN', 'AWS_BEARER_TOKEN_BEDROCK'],
  ...['OPENAI_API_KEY', 'CODEX_API_KEY', 'GEMINI_API_KEY', 'GH_TOKEN', 'GITHUB_TOKEN', 'GITLAB_TOKEN'],
  ...['AWS_SECRET_ACCESS_KEY', 'AWS_SESSION_TOKEN', 'AZURE_CLIENT_SECRET', 'SSH_AUTH_SOCK', 'NEXUS_TOKEN'],
];

export const HIDDEN_VARIABLES = { envVars: CREDENTIAL_VARIABLES.map((name) => ({ name, mode: 'deny' as const })) };
/** A line of npm's or Yarn's settings that has a login, under its own key or in a URL. */
const LOGIN = /^[^=\n]*(\b_auth|\b_password|npmAuth(Token|Ident))|^\s*key\s*=|:\/\/[^/\s]*:[^/\s]*@/im;
/** Sockets through which a program could act as the operator, in /tmp and in `$XDG_RUNTIME_DIR`. */
const TMP_SOCKETS = /^(nexus-tui-\w{6}$|tmux-\d+$|zellij-\d+$|ssh-\w+$|\.X11-unix$|cc-socks)/;
const SESSION_SOCKETS =
  /^(bus|systemd|gnupg|keyring|gcr|podman|docker\.sock|wayland-\d+|zellij|.*ssh.*|vscode.*|emacs)$/;

/** The confinement of a check or a setup if the operator has no sandbox of their own. It leaves the network as it is. */
export function defaultSandbox(checkout: string, env: Environment): Confinement {
  const sockets = [
    ...matching('/tmp', TMP_SOCKETS),
    ...(env.XDG_RUNTIME_DIR ? matching(env.XDG_RUNTIME_DIR, SESSION_SOCKETS) : []),
    ...[env.SSH_AUTH_SOCK, env.TMUX?.split(',')[0], '/run/docker.sock', '/run/podman', '/run/screen'],
  ].flatMap((path) => (path && existsSync(path) ? path : []));
  const denyRead = [...hiddenFiles(env), ...sockets].filter(
    (path) => ![checkout, packagePath()].some((own) => isWithin(own, path)),
  );
  return {
    filesystem: { allowWrite: packageCaches(checkout, env), denyWrite: [], denyRead },
    credentials: HIDDEN_VARIABLES,
  };
}

/** The credentials that nothing in a sandbox of ours may read. The teams keep the variables of the operator's shells. */
export function hiddenFiles(env: Environment): string[] {
  const home = env.HOME ?? '/';
  const others = ['.kube', '.docker/config.json', '.pypirc', '.cargo/credentials.toml', '.gem/credentials', '.pgpass'];
  const logins = ['.claude.json', '.codex/auth.json', '.gemini/oauth_creds.json'];
  // These also name registries, so they stay readable unless they have a password.
  const mixed = ['.npmrc', '.yarnrc.yml'].filter((name) => LOGIN.test(readIfPresent(join(home, name)) ?? ''));
  return [
    ...credentialFiles(env),
    ...[...others, ...logins, ...mixed].map((name) => join(home, name)),
    dirname(userConfigFile(env)),
    ...matching(teamsFolder(env), /./).map((team) => join(team, 'environments')),
  ];
}

/**
 * The variables that keep npm and Yarn on the operator's registries while their settings are hidden. Without them, the
 * name of a private package would be looked up in public. A copy with no login is written to `folder`.
 */
export function registrySettings(env: Environment, folder: string): Record<string, string> {
  const [npm = '', yarn = ''] = ['.npmrc', '.yarnrc.yml'].map(
    (name) => readIfPresent(join(env.HOME ?? '/', name)) ?? '',
  );
  const withoutLogins = (text: string): string =>
    text
      .replace(/(?<=:\/\/)[^/\s]*@/g, '')
      .split('\n')
      .filter((line) => !LOGIN.test(line))
      .join('\n');
  const variables: Record<string, string> = {};
  if (LOGIN.test(npm) && !env.npm_config_userconfig && !env.NPM_CONFIG_USERCONFIG) {
    variables.npm_config_userconfig = join(folder, 'npmrc');
    writeWhole(variables.npm_config_userconfig, withoutLogins(npm));
  }
  const server = LOGIN.test(yarn) && /^npmRegistryServer: *["']?([^"'\s]+)/m.exec(withoutLogins(yarn))?.[1];
  if (server) variables.YARN_NPM_REGISTRY_SERVER = env.YARN_NPM_REGISTRY_SERVER ?? server;
  return variables;
}

function matching(folder: string, pattern: RegExp): string[] {
  return namesIn(folder)
    .filter((name) => pattern.test(name))
    .map((name) => join(folder, name));
}
