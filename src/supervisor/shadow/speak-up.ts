import { setTimeout } from 'node:timers/promises';
import type { ToolEnd } from '../../engines/engine.ts';
import { checksOf, findAgent, findTask, openTaskOf } from '../../kernel/index.ts';
import type { Agent } from '../../protocol/agent.ts';
import { codeOf } from '../../protocol/refusal.ts';
import type { Task } from '../../protocol/task.ts';
import { treeOf } from '../runners/workspace.ts';
import type { Runtime } from '../runtime.ts';

/** An agent waits no longer than this for an observer that is still reading. The mail then follows. */
const PATIENCE_MS = 2000;

/** The first errors are at the start of a long output, and a runner's summary of them is at its end. */
const KEPT_CHARACTERS = 4000;

/** Mails a task's agent the fix for a failure, if there is one. Nothing that goes wrong here may reach the agent. */
export async function speakUp({ team, oracle }: Runtime, id: string, output: string): Promise<void> {
  try {
    const hints = await oracle.observer()?.hints(output, id, findTask(team.state, id)?.touched ?? []);
    if (hints?.length) team.decide('hint', { task: id, hints });
  } catch (error) {
    report(error);
  }
}

/** Any failed call may have a known fix. Only a run of the task's own check is learnt from, since our check can confirm its fix. */
export async function watchFailures(runtime: Runtime, name: string, end: ToolEnd): Promise<void> {
  const { team, oracle } = runtime;
  // A subagent has no inbox.
  const agent = end.failure !== null && !end.bySubagent && findAgent(team.state, name);
  const task = agent && openTaskOf(team.state, agent);
  if (!agent || !task || !oracle.folder.isOn) return;
  const output = team.secrets.scrub(end.failure ?? '');
  const checks = checksOf(team.state, task, team.hiddenConfig);
  const command = checks.find((check) => isRunOf(check, team.secrets.hide(end.command ?? '')));
  if (command && task.access === 'write') await recordRun(runtime, agent, task, command, output).catch(report);
  await Promise.race([speakUp(runtime, task.id, output), setTimeout(PATIENCE_MS, null, { ref: false })]);
}

export function report(error: unknown): void {
  if (!(codeOf(error) === 'oracle-stopped')) console.error(error);
}

/** Models like to begin with `cd` and to end with `2>&1`. Anything else may have failed for a reason of its own. */
function isRunOf(check: string, command: string): boolean {
  const bare = command.trim().replace(/^cd (?:"[^"]*"|'[^']*'|\S+) && /, '');
  return [command.trim(), bare, bare.replace(/ 2>&1$/, '')].includes(check.trim());
}

/** The files as they were tell a later fix from a check that passed by luck. */
async function recordRun(
  { team, jobs }: Runtime,
  agent: Agent,
  task: Task,
  command: string,
  whole: string,
): Promise<void> {
  if (task.state !== 'running') return;
  const tree = await jobs.take(agent.key, () => treeOf(team, agent));
  const output =
    whole.length > 2 * KEPT_CHARACTERS
      ? `${whole.slice(0, KEPT_CHARACTERS).replace(/\n.*$/, '')}\n${whole.slice(-KEPT_CHARACTERS).replace(/^.*\n/, '')}`
      : whole;
  if (tree) team.decide('log', { type: 'check.tried', task: task.id, command, tree, output });
}
