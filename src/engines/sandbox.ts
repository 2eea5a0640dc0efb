import type { Environment } from '../system/project.ts';
import { choose, environmentOf, type Profiles, readProfiles } from './choice.ts';
import { type Place, type Sandbox, sandboxAt } from './claude/sandbox.ts';

/**
 * Combines the Claude Code sandbox settings of all `places` and profiles, for running code that agents wrote. The first
 * enabled sandbox decides what is allowed, and every enabled one adds its denials.
 */
export function usersSandbox(places: Omit<Place, 'env'>[], env: Environment, managed?: string): Sandbox | null {
  const profiles: Profiles = { claude: {}, ...readProfiles(env) };
  const [first, ...others] = places.flatMap((place) =>
    Object.entries(profiles).flatMap(([name, profile]) =>
      (profile.engine ?? name) === 'claude'
        ? (sandboxAt({ ...place, env: environmentOf(choose(name, profiles, env), env) }, managed) ?? [])
        : [],
    ),
  );
  return first ? others.reduce(narrowed, first) : null;
}

/** Whether the settings exempt a command from the sandbox. Never true for a chain like `a; b`. */
export function isExcludedFromSandbox({ excluded }: Sandbox, command: string): boolean {
  if (/[;&|`$()<>\n]/.test(command)) return false;
  return excluded.some((pattern) => {
    const prefix = /^(.*?)[ :]\*$/.exec(pattern)?.[1];
    return prefix ? `${command} `.startsWith(`${prefix} `) : command === pattern;
  });
}

function narrowed({ file, excluded, config }: Sandbox, other: Sandbox): Sandbox {
  const { filesystem, network, credentials } = config;
  const both = (key: 'denyRead' | 'denyWrite'): string[] => [
    ...new Set([...filesystem[key], ...other.config.filesystem[key]]),
  ];
  return {
    file,
    excluded: excluded.filter((pattern) => other.excluded.includes(pattern)),
    config: {
      ...config,
      filesystem: { ...filesystem, denyRead: both('denyRead'), denyWrite: both('denyWrite') },
      network: { ...network, deniedDomains: [...network.deniedDomains, ...other.config.network.deniedDomains] },
      credentials: { envVars: [credentials, other.config.credentials].flatMap((each) => each?.envVars ?? []) },
    },
  };
}
