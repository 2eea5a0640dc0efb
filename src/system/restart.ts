import { spawn } from 'node:child_process';
import { existsSync, openSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { ifPresent, readIfPresent } from './files.ts';
import { packagePath } from './package.ts';
import { type Environment, logFile, type Project } from './project.ts';

export const MAX_RESTARTS = 3;
export const RESTART_WINDOW_MINUTES = 10;

/** Tells a supervisor that it takes over from one that died. */
export const RESTARTED_FLAG = '--restarted';

/** What the helper process needs in order to start the team's supervisor again. */
export type Watch = { project: Project; env: Environment };

/** This file exists while the team has open work, and nobody has asked it to stop. */
function wantedFile({ state }: Project): string {
  return join(state, 'keep-running');
}

export function isRestartWanted(project: Project): boolean {
  return existsSync(wantedFile(project));
}

export function wantRestart(project: Project, isWanted: boolean): void {
  if (isWanted) ifPresent(() => writeFileSync(wantedFile(project), ''), 'ENOSPC', 'EDQUOT');
  else rmSync(wantedFile(project), { force: true });
}

/** The times of the restarts that count toward the limit. */
export function recentRestarts({ state }: Project): number[] {
  const times = readIfPresent(join(state, 'restarts'))?.split(' ').map(Number) ?? [];
  return times.filter((at) => Math.abs(Date.now() - at) < RESTART_WINDOW_MINUTES * 60_000);
}

/** Starts a supervisor in place of a dead one. If another has started meanwhile, the new one exits. */
export function restartSupervisor({ project, env }: Watch): void {
  if (!isRestartWanted(project)) return;
  const before = recentRestarts(project);
  if (before.length >= MAX_RESTARTS) {
    console.error(`The supervisor has died again after ${MAX_RESTARTS} restarts. \`nexus-tui up\` starts it.`);
    return;
  }
  writeFileSync(join(project.state, 'restarts'), [...before, Date.now()].join(' '));
  const log = openSync(logFile(project.state), 'a', 0o600);
  const args = [packagePath('dist/supervisor.js'), project.root, RESTARTED_FLAG];
  spawn(process.execPath, args, { cwd: '/', env, detached: true, stdio: ['ignore', log, log] });
}
