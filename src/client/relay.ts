import { once } from 'node:events';
import type { Socket } from 'node:net';
import { Refusal } from '../protocol/refusal.ts';
import { claimProject, type Environment, findProject } from '../system/project.ts';
import { openChannel } from './channel.ts';
import { startSupervisor } from './start.ts';

/** Joins our standard streams to the supervisor's link channel. Unless told to, it starts no team that was stopped. */
export async function relay(folder: string, start: boolean, env: Environment): Promise<void> {
  const project = start ? claimProject(folder, env) : findProject(folder, env);
  const open = async (): Promise<Socket | null> => project && openChannel(project, 'link', env);
  const socket = (await open()) ?? (project && start ? await startSupervisor(project, env, open) : null);
  if (!socket) throw new Refusal('supervisor-not-running', 'Its supervisor is not running. Run `nexus-tui up` there.');
  process.stdin.pipe(socket).pipe(process.stdout);
  await once(socket, 'close');
  process.stdin.destroy();
}
