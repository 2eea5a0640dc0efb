import type { Agent } from '../protocol/agent.ts';
import type { State } from '../protocol/state.ts';
import { headline } from '../protocol/text.ts';
import { restart } from './agents/restart.ts';
import type { Change } from './change.ts';
import { approvalOf, openDecision, withdraw, withdrawPrompts } from './decisions/open.ts';
import { tell } from './mail/post.ts';
import { openTaskOf } from './tasks/queries.ts';

export const PLACE_RULES = { askToCopy, makeRoom, placeFailed, placeWorks, reattached, remoteLost };

/** Asks once, however many pods wait for the place. */
function placeFailed(change: Change, { name, reason }: { name: string; reason: string }): void {
  if (placeDecision(change.state, name)) return;
  openDecision(change, {
    subject: { type: 'place', name },
    text: `Nothing can start on ${name}: ${headline(reason, 600)}`,
    detail: 'Fix the cause, then answer retry. With cancel, the goals on that place end, and their work is kept.',
    options: ['retry', 'cancel'],
  });
}

function placeWorks(change: Change, { name }: { name: string }): void {
  withdraw(change, ({ id }) => id === placeDecision(change.state, name));
}

export function placeDecision(state: State, name: string): string | undefined {
  return state.decisions.find(({ subject }) => subject.type === 'place' && subject.name === name)?.id;
}

/** The agents that have a pod in a place, but only wait for their work to be checked or reviewed. */
export function sparePods(state: State, place: string): Agent[] {
  return state.agents.filter((agent) => agent.process?.place === place && openTaskOf(state, agent)?.submission);
}

/** Ends those pods, which may be all that keeps that check or review from starting. A send-back resumes the agent. */
function makeRoom(change: Change, { name }: { name: string }): void {
  for (const agent of sparePods(change.state, name)) if (!agent.restart?.now) restart(change, agent, { now: true });
}

function askToCopy(change: Change, { key, place, files }: { key: string; place: string; files: string[] }): void {
  const isAsked = change.state.decisions.some(({ subject }) => subject.type === 'copy' && subject.key === key);
  if (isAsked || approvalOf(change.state, key) !== undefined) return;
  openDecision(change, {
    subject: { type: 'copy', key },
    text: `Copy ${headline(files.join(', '), 300)} to ${place}? Your .worktreeinclude lists them, and they may hold secrets.`,
    detail: `With no, workers and checks there go without them.\n\n${files.join('\n')}`,
  });
}

/** A new supervisor has found an agent still running. Its open prompts are about to be asked again. */
function reattached(change: Change, { agent }: { agent: string }): void {
  withdrawPrompts(change, agent);
}

function remoteLost(change: Change, { agent }: { agent: string }): void {
  if (openTaskOf(change.state, change.agent(agent))?.briefed)
    tell(
      change,
      agent,
      'The machine that you ran on was lost, and you are on a new one. Your last edits may be missing, so look at your files first.',
    );
}
