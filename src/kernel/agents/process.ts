import { type AgentProcess, OPERATOR, type Session, type Workspace } from '../../protocol/agent.ts';
import { headline } from '../../protocol/text.ts';
import type { Change } from '../change.ts';
import { openDecision, withdrawForAgent, withdrawPrompts } from '../decisions/open.ts';
import { postAnswer, tell, unread } from '../mail/post.ts';
import { CRASH_WINDOW_MINUTES, endBackoff, resumeAfterCrash } from '../supervision/backoff.ts';
import { MAX_CRASHES } from '../supervision/vitals.ts';
import { brief } from '../tasks/brief.ts';
import { openTaskOf } from '../tasks/queries.ts';
import { waitsOnOthers } from '../tasks/waits.ts';
import { findAgent } from './names.ts';
import { finishRestart, stopAgent } from './restart.ts';

export const RESTARTED =
  'Your process was restarted in mid-turn. Any command or background job that was running has ended, and any ' +
  'permission prompt has expired. See how far you got, and carry on.';

export function workspaceAssigned(change: Change, input: { agent: string; workspace: Workspace }): void {
  change.emit({ type: 'agent.housed', ...input });
}

export function launched(change: Change, input: { agent: string; process: AgentProcess }): void {
  change.emit({ type: 'agent.launched', ...input });
  if (change.agent(input.agent).argv) change.emit({ type: 'turn.started', agent: input.agent });
}

/** Records a new conversation. Returns the task's instructions if the agent has forgotten them. */
export function sessionStarted(
  change: Change,
  input: { agent: string; session: Session; forgot: boolean },
): string | null {
  const agent = change.agent(input.agent);
  if (agent.session?.id !== input.session.id)
    change.emit({ type: 'agent.session', agent: agent.name, session: input.session });
  ready(change, input);
  const task = openTaskOf(change.state, agent);
  return input.forgot && task?.briefed ? brief(change, task) : null;
}

/** Marks the agent as past its start-up dialogs. Some engines have no conversation yet by then. */
export function ready(change: Change, input: { agent: string }): void {
  const agent = change.agent(input.agent);
  withdrawForAgent(change, agent.name, 'pane');
  if (agent.activity === 'starting' || agent.activity === 'unknown')
    change.emit({ type: 'agent.ready', agent: agent.name });
}

/** Before a launch, records whether the saved conversation is gone or lacks the task's text. */
export function conversationChecked(change: Change, input: { agent: string; gone: boolean; hasTask: boolean }): void {
  const agent = change.agent(input.agent);
  const task = openTaskOf(change.state, agent);
  if (input.gone) change.emit({ type: 'agent.session', agent: agent.name, session: null });
  if (task?.briefed && !input.hasTask) change.emit({ type: 'task.briefed', task: task.id, briefed: false });
}

/** Tells the operator of a dialog that no hook reports, such as login. A null `text` means that the dialog closed. */
export function needsPane(change: Change, input: { agent: string; text: string | null }): void {
  const agent = change.agent(input.agent);
  if (agent.stopped !== null) return;
  if (agent.activity === 'starting' && input.text !== null) change.emit({ type: 'agent.silent', agent: agent.name });
  if (change.state.decisions.some(({ agent: name, text }) => name === agent.name && text === input.text)) return;
  withdrawForAgent(change, agent.name, 'pane');
  if (input.text !== null)
    openDecision(change, { subject: { type: 'pane' }, agent: agent.name, text: input.text, options: ['dismiss'] });
}

export function spent(
  change: Change,
  input: { agent: string; costUsd: number; tokens?: number; cached?: number; contextPercent: number | null },
): void {
  change.emit({ type: 'agent.spent', tokens: 0, ...input });
}

/** Records that an agent's process exited. Mail that was not `found` in its transcript is queued again. */
export function exited(change: Change, input: { agent: string; found: string[] }): void {
  const agent = change.agent(input.agent);
  change.emit({ type: 'agent.exited', agent: agent.name });
  withdrawPrompts(change, agent.name);
  for (const { id, state, offset } of change.state.mail.filter(({ to }) => to === agent.name)) {
    if (input.found.includes(id)) change.emit({ type: 'mail.delivered', id });
    else if (state === 'handed' || (state === 'queued' && offset > 0)) change.emit({ type: 'mail.requeued', id });
  }
  const task = openTaskOf(change.state, agent);
  // A call of `wait` with nothing left to wait for was about to return, and no mail will come in its place.
  const wasReturning = agent.waiting === true && !waitsOnOthers(change.state, agent);
  const wasBusy = (agent.activity === 'working' || agent.background || wasReturning) && !agent.restart?.now;
  // A resumed agent sits idle until it gets input, so send it mail to wake it.
  const told = unread(change.state, agent.name).some(({ topic }) => topic === 'restarted');
  if (wasBusy && !told && !agent.argv && (task ? task.briefed : agent.stopped === null))
    tell(change, agent.name, RESTARTED, 'restarted');
  finishRestart(change, agent.name);
}

/** Resumes an agent after a crash. After any other exit, stops it but keeps its task open. */
export function broke(
  change: Change,
  input: { agent: string; reason: string; detail: string; crashed?: boolean },
): void {
  const agent = change.agent(input.agent);
  if (agent.stopped !== null) return;
  // An exit at a first-run dialog is no crash: the operator declined, and a resume would ask again.
  const crashed = input.crashed && !agent.argv && agent.activity !== 'unknown';
  if (crashed && resumeAfterCrash(change, agent.name)) return;
  const again = crashed ? `, after ${MAX_CRASHES} resumptions in ${CRASH_WINDOW_MINUTES} minutes` : '';
  // End any retry delay now. Ending it queues a "carry on" message, which the agent reads if it is revived.
  if (openTaskOf(change.state, agent)) endBackoff(change, agent.name);
  stopAgent(change, agent.name, input.reason);
  if (agent.argv) return;
  const task = openTaskOf(change.state, agent);
  if (!task && agent.process && !crashed) return;
  openDecision(change, {
    subject: { type: 'exit' },
    agent: agent.name,
    text: `${agent.name} ${input.reason}${again}. Start it again?${task ? ` "no" cancels ${task.id} and keeps its files.` : ''}`,
    detail: input.detail,
  });
}

/**
 * Tells an agent the operator's answer about a tool call that Claude Code's auto mode refused. `choice` is null if the
 * question expired. The agent wrote the call's text, so it is never sent in the operator's name.
 */
export function refusalSettled(change: Change, input: { agent: string; call: string; choice: string | null }): void {
  const { agent, choice } = input;
  const call = headline(input.call, 300);
  if (choice === null)
    tell(
      change,
      OPERATOR,
      `Auto mode refused a tool call by ${agent}, and the request to allow it has expired: ${call}`,
    );
  if (choice === null || choice === 'no' || findAgent(change.state, agent)?.stopped !== null) return;
  if (['yes', 'goal', 'project'].includes(choice))
    tell(
      change,
      agent,
      `The operator allows this call, which auto mode refused. If you still need it, make it again unchanged: ${call}`,
    );
  else postAnswer(change, agent, `On the call that auto mode refused: ${choice}`);
}
