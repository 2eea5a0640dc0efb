import { spawnSync } from 'node:child_process';
import { onTestFinished } from 'vitest';
import { NEXUS, type Team } from './team.ts';
import { TestTerminal } from './terminal.ts';

type Options = { columns?: number; rows?: number; env?: Record<string, string> };

/** Any command in a terminal, in the team's project and environment. It is hung up when the test finishes. */
export function openTerminal(team: Team, command: string[], { env, ...size }: Options = {}): TestTerminal {
  const terminal = new TestTerminal(command, { cwd: team.root, env: { ...team.env, ...env }, ...size });
  onTestFinished(({ task }) => {
    if (task.result?.state === 'fail') console.error(terminal.screen());
    return terminal.close();
  });
  return terminal;
}

/** The dashboard, once it has drawn itself. */
export async function openDashboard(team: Team, options: Options = {}): Promise<TestTerminal> {
  const terminal = openTerminal(team, [process.execPath, NEXUS], options);
  await terminal.waitFor('1 Team');
  return terminal;
}

/** A program's path, since a team's PATH is bare. Null skips the test, except in CI, where it fails instead. */
export function locate(program: string): string | null {
  const path = spawnSync('sh', ['-c', `command -v ${program}`], { encoding: 'utf8' }).stdout.trim();
  return path || (process.env.CI ? program : null);
}
