import type { Agent } from '../../protocol/agent.ts';
import type { State } from '../../protocol/state.ts';
import type { Vitals } from '../../protocol/supervision.ts';
import { count } from '../../protocol/text.ts';
import { haltOf } from '../agents/halt.ts';
import { findAgent } from '../agents/names.ts';
import type { Context } from '../change.ts';
import type { Timer } from '../extensions.ts';
import { openTaskOf } from '../tasks/queries.ts';
import { awaited } from '../tasks/waits.ts';
import { escalate, warn } from './breakers.ts';

/** Claude Code ends a command by then, unless it is told otherwise. */
const USUAL_MINUTES = 10;

export const SILENCE: Timer = {
  isTimeLimit: true,
  due: (state, context) => Math.min(...state.vitals.map((vitals) => silentAt(state, context, vitals))),
  fire(change) {
    const { state, context } = change;
    const minutes = silenceMinutes(context.config);
    for (const { agent, silence } of state.vitals.filter((vitals) => silentAt(state, context, vitals) <= context.at)) {
      const advice = 'If a command or a background job hangs, end it and find another way. Otherwise carry on.';
      const time = count(minutes * 2 ** silence, 'minute');
      if (silence === 0) warn(change, agent, 'silence', `You have been silent for ${time}. ${advice}`);
      else
        escalate(
          change,
          agent,
          'silence',
          `${agent} has been silent for ${time}`,
          `A command, a background job or a model request may hang. Its pane shows which, and \`interrupt ${agent}\` ends its turn.`,
        );
    }
  },
};

/** Agents run the project's tests too, so a silence that its check may take is a usual one. */
export function silenceMinutes({ breakers, checkTimeoutSeconds }: Context['config']): number {
  return breakers.silenceMinutes ?? Math.max(USUAL_MINUTES, Math.ceil(checkTimeoutSeconds / 60));
}

/** The time that it waits for the operator or a halt does not count against it. */
export function isWatched(state: State, agent: Agent): boolean {
  if (!agent.process || agent.argv || agent.paused || state.down || haltOf(state, agent)) return false;
  return !state.decisions.some((decision) => decision.agent === agent.name);
}

/** Only an agent that is at work, or waits for nothing but its own background job, owes a sign of life. */
function silentAt(state: State, { config }: Context, vitals: Vitals): number {
  const never = Number.POSITIVE_INFINITY;
  const agent = findAgent(state, vitals.agent);
  if (!agent || vitals.parked || !isWatched(state, agent)) return never;
  if (agent.activity !== 'working') {
    if (!agent.background || openTaskOf(state, agent)?.state !== 'running') return never;
    const { subtasks, questions } = awaited(state, agent);
    if (subtasks.length + questions.length > 0) return never;
  }
  // Each time that the operator lets it continue, it gets as long again as it has had.
  return vitals.heardAt + silenceMinutes(config) * 60_000 * 2 ** Math.max(0, vitals.silence - 1);
}
