import type { ProcessId, Session, Workspace } from '../../protocol/agent.ts';
import type { Change } from '../change.ts';
import { openDecision, withdraw, withdrawPrompts } from '../decisions/open.ts';
import { tell } from '../mail/post.ts';
import { unread } from '../mail/queries.ts';
import { CRASH_WINDOW_MINUTES, endRest, resumeAfterCrash } from '../supervision/rests.ts';
import { MAX_CRASHES } from '../supervision/vitals.ts';
import { brief } from '../tasks/brief.ts';
import { openTaskOf } from '../tasks/queries.ts';
import { finishRestart } from './restart.ts';
import { stopAgent } from './stop.ts';

const RESTARTED =
  'Your process was restarted in mid-turn. Any command or background job that was running has ended, and any ' +
  'permission prompt has expired. See how far you got, and carry on.';

export function housed(change: Change, input: { agent: string; workspace: Workspace }): void {
  change.emit({ type: 'agent.housed', ...input });
}

export function launched(change: Change, input: { agent: string; process: ProcessId }): void {
  change.emit({ type: 'agent.launched', ...input });
  if (change.agent(input.agent).argv) change.emit({ type: 'turn.started', agent: input.agent });
}

/** The engine is up, or has begun a new conversation. Gives what the agent must be told again, if anything. */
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

/** The engine is past any dialog. Some begin a conversation only at their first prompt. */
export function ready(change: Change, input: { agent: string }): void {
  const agent = change.agent(input.agent);
  withdraw(change, (decision) => decision.agent === agent.name && decision.subject.type === 'pane');
  if (agent.activity === 'starting' || agent.activity === 'unknown')
    change.emit({ type: 'agent.ready', agent: agent.name });
}

/** Before a launch: what the stored conversation turned out to lack. */
export function conversationChecked(change: Change, input: { agent: string; gone: boolean; hasTask: boolean }): void {
  const agent = change.agent(input.agent);
  const task = openTaskOf(change.state, agent);
  if (input.gone) change.emit({ type: 'agent.session', agent: agent.name, session: null });
  if (task?.briefed && !input.hasTask) change.emit({ type: 'task.briefed', task: task.id, briefed: false });
}

/** The engine shows something that no hook reports, such as its first-run or login dialog. With no text it has gone. */
export function needsPane(change: Change, input: { agent: string; text: string | null }): void {
  const agent = change.agent(input.agent);
  if (agent.stopped !== null) return;
  if (agent.activity === 'starting' && input.text !== null) change.emit({ type: 'agent.silent', agent: agent.name });
  if (change.state.decisions.some(({ agent: name, text }) => name === agent.name && text === input.text)) return;
  withdraw(change, (decision) => decision.agent === agent.name && decision.subject.type === 'pane');
  if (input.text !== null)
    openDecision(change, { subject: { type: 'pane' }, agent: agent.name, text: input.text, options: ['dismiss'] });
}

export function spent(
  change: Change,
  input: { agent: string; costUsd: number; tokens?: number; contextPercent: number | null },
): void {
  change.emit({ type: 'agent.spent', tokens: 0, ...input });
}

/** Its process is gone. `found` lists the handed messages that its transcript holds; the others are handed over again. */
export function exited(change: Change, input: { agent: string; found: string[] }): void {
  const agent = change.agent(input.agent);
  change.emit({ type: 'agent.exited', agent: agent.name });
  withdrawPrompts(change, agent.name);
  for (const { id, state, offset } of change.state.mail.filter(({ to }) => to === agent.name)) {
    if (input.found.includes(id)) change.emit({ type: 'mail.delivered', id });
    else if (state === 'handed' || (state === 'queued' && offset > 0)) change.emit({ type: 'mail.requeued', id });
  }
  const task = openTaskOf(change.state, agent);
  const wasBusy = (agent.activity === 'working' || agent.background) && !agent.restart?.now;
  // A resumed agent waits for input, and this is what rings it.
  const told = unread(change.state, agent.name).some(({ topic }) => topic === 'restarted');
  if (wasBusy && !told && !agent.argv && (task ? task.briefed : agent.stopped === null))
    tell(change, agent.name, RESTARTED, 'restarted');
  finishRestart(change, agent.name);
}

/** It exited by itself, or could not start. After a crash it is resumed; otherwise its task is kept for a revival. */
export function broke(
  change: Change,
  input: { agent: string; reason: string; detail: string; crashed?: boolean },
): void {
  const agent = change.agent(input.agent);
  if (agent.stopped !== null) return;
  // Declining a first-run dialog ends the process with an error too, and would only bring that dialog back.
  const crashed = input.crashed && !agent.argv && agent.activity !== 'unknown';
  if (crashed && resumeAfterCrash(change, agent.name)) return;
  const again = crashed ? `, after ${MAX_CRASHES} resumptions in ${CRASH_WINDOW_MINUTES} minutes` : '';
  // Or else nothing would tell it, once it is revived, that an outage had cut its turn.
  if (openTaskOf(change.state, agent)) endRest(change, agent.name);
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
