import { spawn } from 'node:child_process';
import { openSync } from 'node:fs';
import { Refusal } from '../protocol/refusal.ts';
import { packagePath } from '../system/package.ts';
import { type Environment, logFile, type Project } from '../system/project.ts';

/** Long enough for a supervisor that is shutting down to end its agents and release the lock. */
const START_TIMEOUT_MS = 60_000;

/**
 * Starts a supervisor and connects. When commands race, each starts one; the supervisor that takes the lock serves
 * them all, and the others exit.
 */
export async function startSupervisor<Link>(
  project: Project,
  env: Environment,
  connect: () => Promise<Link | null>,
): Promise<Link> {
  const deadline = Date.now() + START_TIMEOUT_MS;
  while (Date.now() < deadline) {
    await launch(project, env);
    const link = await connect();
    if (link) return link;
  }
  throw new Refusal(
    'supervisor-hung',
    `Another supervisor has locked this team but does not answer. See ${logFile(project.state)}.`,
  );
}

/** Spawns a supervisor. Resolves once it is serving the team, or has found that another supervisor already is. */
function launch(project: Project, env: Environment): Promise<void> {
  const log = openSync(logFile(project.state), 'a', 0o600);
  const child = spawn(process.execPath, [packagePath('dist/supervisor.js'), project.root], {
    cwd: '/',
    env,
    detached: true,
    stdio: ['ignore', log, log, 'ipc'],
  });
  return new Promise((resolve, reject) => {
    child.once('error', reject);
    child.once('disconnect', () =>
      reject(new Refusal('start-failed', `The supervisor could not start. See ${logFile(project.state)}.`)),
    );
    child.once('message', ({ code, reason }: { code: string; reason: string }) => {
      if (code === '') resolve();
      else reject(new Refusal(code, reason));
      child.unref();
      if (child.connected) child.disconnect();
    });
  });
}
