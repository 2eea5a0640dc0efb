import { isAbsolute, join, relative, resolve } from 'node:path';
import type { SandboxRuntimeConfig } from '@anthropic-ai/sandbox-runtime';
import picomatch from 'picomatch';
import { Refusal } from '../../protocol/refusal.ts';
import { isWithin } from '../../system/files.ts';
import type { Environment } from '../../system/project.ts';
import { expandHome, sharedGitFolder } from '../../system/project.ts';
import { configFolder, type Layer, readLayers } from './sandbox-settings.ts';

/** The usual credential paths. Our sandbox hides them by default, as Claude Code's does. */
const CREDENTIALS = ['.ssh', '.gnupg', '.aws', '.azure', '.config/gcloud', '.config/gh', '.netrc', '.git-credentials'];

/** What the `blockReadsOutsideWorkingDirectories` setting hides, besides the home folder. */
const USER_FILES = ['/Users', '/home', '/root', '/Volumes', '/mnt', '/media', '/run/media', '/srv'];

/** The host patterns that the sandbox runtime accepts. It fails on others, such as `*.com`. */
const HOST = /^(localhost|\[[^\]]+\]|(\*\.)?[^*/:.]+(\.[^*/:.]+)+)(:\d+)?$/;

/** `root` is the operator's checkout, `folder` a subfolder, and `path` the worktree to run in. */
export type Place = { root: string; folder?: string; path: string; env: Environment };

export type Sandbox = { file: string; excluded: string[]; config: SandboxRuntimeConfig };

/** The operator's sandbox settings, or null if off. Not read from worktrees, which agents edit. */
export function sandboxAt({ root, folder = '', path, env }: Place, managed?: string): Sandbox | null {
  const home = env.HOME ?? '/';
  const own = configFolder(env);
  const start = join(root, folder);
  const absolute = (given: string, from: string): string => resolve(from, expandHome(given, env));
  // A relative path in an allow rule means the path in the worktree. In a deny rule it also covers the main checkout.
  const allowed = (given: string, from: string): string => {
    const target = absolute(given, from);
    const isOwn = from === start && !isAbsolute(given) && !given.startsWith('~') && isWithin(target, root);
    return isOwn ? join(path, relative(root, target)) : target;
  };
  const denied = (given: string, from: string): string[] => [absolute(given, from), allowed(given, from)];
  const denies = (key: 'denyRead' | 'denyWrite', tool: string) => (layer: Layer) => [
    ...layer.sandbox.filesystem[key].flatMap((given) => denied(given, layer.folder)),
    // In a permission rule, `/path` is relative to the settings' folder, and `//path` is absolute.
    ...rulesFor(tool, layer.permissions.deny).flatMap((given) =>
      /^\/[^/]/.test(given)
        ? denied(`.${given}`, layer.folder)
        : denied(/[/~]/.test(given) ? given : `**/${given}`, start),
    ),
  ];
  const hiddenBy = (layer: Layer): string[] => [
    ...denies('denyRead', 'Read')(layer),
    ...layer.sandbox.credentials.files.flatMap((file) => denied(file.path, layer.folder)),
  ];
  const locate = (given: string, layer: Layer): string => allowed(given, layer.folder);
  const layers = withLocks(readLayers(start, own, managed), { hiddenBy, locate });
  const deciding = layers.find(({ sandbox }) => sandbox.enabled !== undefined);
  if (!deciding?.sandbox.enabled) return null;

  const setting = <Value>(pick: (sandbox: Layer['sandbox']) => Value, scopes?: Layer['scope'][]): Value | undefined =>
    layers
      .filter(({ scope }) => scopes?.includes(scope) ?? true)
      .map(({ sandbox }) => pick(sandbox))
      .find((value) => value !== undefined);
  const all = (pick: (layer: Layer) => string[]): string[] => [...new Set(layers.flatMap(pick))];
  const allows = (key: 'allowRead' | 'allowWrite'): string[] =>
    all((layer) => layer.sandbox.filesystem[key].map((given) => locate(given, layer)));
  const hosts = (key: 'allowedDomains' | 'deniedDomains', rules: 'allow' | 'deny'): string[] =>
    all(({ sandbox, permissions }) => [
      ...sandbox.network[key],
      ...rulesFor('WebFetch', permissions[rules]).flatMap((rule) => /^domain:(.*)$/.exec(rule)?.[1] ?? []),
    ]);
  const deniedDomains = hosts('deniedDomains', 'deny');
  const git = sharedGitFolder(root);
  const config: SandboxRuntimeConfig = {
    filesystem: {
      allowWrite: allows('allowWrite'),
      denyWrite: [...all(denies('denyWrite', 'Edit')), own, join(home, '.claude.json')],
      // Git in a worktree must read the shared repository, even if its parent folder is hidden.
      allowRead: [...allows('allowRead'), ...(git && !all(hiddenBy).includes(git) ? [git] : [])],
      denyRead: [...all(hiddenBy), ...(blocksReads(layers) ? [home, ...USER_FILES] : []), ...credentialFiles(env)],
    },
    network: {
      allowedDomains: hosts('allowedDomains', 'allow').filter((host) => HOST.test(host)),
      // If the runtime cannot parse a denied host, deny all hosts.
      deniedDomains: deniedDomains.map((host) => (HOST.test(host) || /^\*:\d+$/.test(host) ? host : '*')),
      allowUnixSockets: all(({ sandbox }) => sandbox.network.allowUnixSockets),
      allowMachLookup: all(({ sandbox }) => sandbox.network.allowMachLookup),
      allowAllUnixSockets: setting(({ network }) => network.allowAllUnixSockets),
      allowLocalBinding: setting(({ network }) => network.allowLocalBinding),
      httpProxyPort: setting(({ network }) => network.httpProxyPort),
      socksProxyPort: setting(({ network }) => network.socksProxyPort),
    },
    credentials: {
      envVars: all(({ sandbox }) => sandbox.credentials.envVars.map(({ name }) => name)).map((name) => ({
        name,
        mode: 'deny',
      })),
    },
    enableWeakerNestedSandbox: setting(({ enableWeakerNestedSandbox }) => enableWeakerNestedSandbox),
    enableWeakerNetworkIsolation: setting(({ enableWeakerNetworkIsolation }) => enableWeakerNetworkIsolation),
    // These programs run outside the sandbox, so project settings may not choose them.
    bwrapPath: setting(({ bwrapPath }) => bwrapPath, ['managed']),
    socatPath: setting(({ socatPath }) => socatPath, ['managed']),
    ripgrep: setting(({ ripgrep }) => ripgrep, ['managed', 'user']),
  };
  return { file: deciding.file, excluded: all(({ sandbox }) => sandbox.excludedCommands), config };
}

export function credentialFiles(env: Environment): string[] {
  return [...CREDENTIALS.map((name) => join(env.HOME ?? '/', name)), join(configFolder(env), '.credentials.json')];
}

export function mayBeSandboxed(root: string, env: Environment): boolean {
  try {
    return sandboxAt({ root, path: root, env }) !== null;
  } catch (error) {
    // The settings are invalid, so assume a sandbox. Claude Code shows the error in its pane.
    if (error instanceof Refusal) return true;
    throw error;
  }
}

function rulesFor(tool: string, rules: string[]): string[] {
  return rules.filter((rule) => rule.startsWith(`${tool}(`)).map((rule) => rule.slice(tool.length + 1, -1) || '.');
}

/** `hiddenBy` lists the paths that a settings file hides. `locate` makes a path absolute. */
type LayerPaths = { hiddenBy: (layer: Layer) => string[]; locate: (given: string, layer: Layer) => string };

/** Removes settings that would loosen a restriction locked by the organisation or the operator. */
function withLocks(layers: Layer[], paths: LayerPaths): Layer[] {
  const managed = layers.filter(({ scope }) => scope === 'managed');
  const trusted = layers.filter(({ scope }) => scope !== 'project');
  const onlyManagedHosts = managed.some(({ sandbox }) => sandbox.network.allowManagedDomainsOnly);
  const onlyManagedReads = managed.some(({ sandbox }) => sandbox.filesystem.allowManagedReadPathsOnly);
  const mayRetry = managed.map(({ sandbox }) => sandbox.allowUnsandboxedCommands).find((may) => may !== undefined);
  const isRequired = onlyManagedHosts || mayRetry === false;
  const isStrict = trusted.some(({ sandbox }) => sandbox.network.strictAllowlist);
  const deniesHosts = managed.some(
    ({ sandbox, permissions }) =>
      sandbox.network.deniedDomains.length > 0 || permissions.deny.some((rule) => rule.startsWith('WebFetch(')),
  );
  const guardsReads = isRequired || managed.flatMap(paths.hiddenBy).length > 0;
  const hidden = guardsReads ? trusted.flatMap(paths.hiddenBy) : [];
  const reopens = (path: string): boolean =>
    hidden.some((each) => isWithin(path, each) || picomatch.isMatch(path, [each, `${each}/**`], { dot: true }));

  return layers.map((original) => {
    const layer = structuredClone(original);
    const { sandbox, permissions, scope } = layer;
    const { filesystem, network } = sandbox;
    const isProject = scope === 'project';
    if (scope === 'managed') return layer;
    if (onlyManagedReads) filesystem.allowRead = [];
    const losesHosts = onlyManagedHosts || (isProject && (isRequired || isStrict));
    if (losesHosts) [network.allowedDomains, permissions.allow] = [[], []];
    // A custom proxy would bypass the lists of allowed and denied hosts.
    if (losesHosts || (isProject && deniesHosts)) network.httpProxyPort = network.socksProxyPort = undefined;
    if (!isProject) return layer;
    for (const key of ['allowRead', 'allowWrite'] as const)
      filesystem[key] = filesystem[key].filter(
        (given) =>
          !blocksReads(layers) &&
          !reopens(paths.locate(given, layer)) &&
          !(hidden.length > 0 && /[*?[].*[^*]/.test(given)),
      );
    if (!isRequired) return layer;
    [sandbox.excludedCommands, filesystem.allowWrite] = [[], []];
    [network.allowUnixSockets, network.allowMachLookup] = [[], []];
    sandbox.enabled ||= undefined;
    sandbox.enableWeakerNestedSandbox &&= undefined;
    sandbox.enableWeakerNetworkIsolation &&= undefined;
    network.allowAllUnixSockets &&= undefined;
    network.allowLocalBinding &&= undefined;
    return layer;
  });
}

function blocksReads(layers: Layer[]): boolean {
  return layers.some(({ permissions }) => permissions.blockReadsOutsideWorkingDirectories);
}
