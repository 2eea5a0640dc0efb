import { setTimeout } from 'node:timers/promises';
import type { Answer } from '../protocol/answers.ts';
import { Refusal } from '../protocol/refusal.ts';
import { readAddress } from '../system/address.ts';
import { awakeDeadline } from '../system/awake.ts';
import { identify } from '../system/processes.ts';
import type { Project } from '../system/project.ts';
import { endLeftovers, isBeneathAgent } from '../system/team-processes.ts';

/** Far longer than ending the most stubborn agent takes. */
const STOP_TIMEOUT_MS = 60_000;

/** Stops the project's supervisor, of whatever version, and settles when it and its agents are gone. */
export async function down(project: Project | null): Promise<Answer<{ pid: number | null }>> {
  const address = project && readAddress(project);
  if (!project || !address) return { data: { pid: null }, text: 'No supervisor is running.' };
  if (await isBeneathAgent(project, process.pid, address.pid))
    throw new Refusal('operator-only', 'Only the operator may call down, and not from beneath an agent or a check.');
  const isRunning = (): boolean => identify(address.pid)?.started === address.started;
  const wasRunning = isRunning();
  // A signal, not a call, so that it also reaches a supervisor that speaks another version.
  if (wasRunning) process.kill(address.pid, 'SIGTERM');
  for (const isOver = awakeDeadline(STOP_TIMEOUT_MS); isRunning(); await setTimeout(20)) {
    if (isOver())
      throw new Refusal(
        'supervisor-hung',
        `The supervisor does not stop. Run \`kill -9 ${address.pid}\`, then this again: nothing is lost.`,
      );
  }
  // One that was killed could not end its agents.
  if (!wasRunning) await endLeftovers(project, address);
  const text = wasRunning
    ? 'The supervisor and its agents have stopped. `nexus-tui up` resumes them.'
    : 'No supervisor is running.';
  return { data: { pid: wasRunning ? address.pid : null }, text };
}
