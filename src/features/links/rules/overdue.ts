import {
  awaited,
  type Context,
  findAgent,
  isWatched,
  reportUnanswered,
  silenceMinutes,
  type Timer,
  tell,
} from '../../../kernel/index.ts';
import type { OpenMessage } from '../../../protocol/mail.ts';
import { splitAddress } from '../../../protocol/mail.ts';
import type { State } from '../../../protocol/state.ts';
import type { Vitals } from '../../../protocol/supervision.ts';
import { count } from '../../../protocol/text.ts';

/** This team cannot see what another's agents wait on, so a circle that crosses a link shows only as a long wait. */
export const WAITS_ABROAD: Timer = {
  isTimeLimit: true,
  due: (state, context) => Math.min(...state.vitals.map((vitals) => overdueAt(state, context, vitals))),
  fire(change) {
    const { state, context } = change;
    const wait = count(silenceMinutes(context.config), 'minute');
    for (const { agent } of state.vitals.filter((vitals) => overdueAt(state, context, vitals) <= context.at)) {
      const questions = askedAbroad(state, agent);
      const list = questions.map(({ id, to }) => `${id} to ${to}`).join(', ');
      if (questions.some(({ reminders }) => reminders > 0)) {
        reportUnanswered(change, agent, questions, {
          text: `${agent} still waits for an answer to ${list}. Waive the answer, let it wait, or tell it what to do.`,
          detail: 'That agent may be stopped, or waiting on this one. `links` shows whether the line is up.',
        });
        continue;
      }
      for (const { id } of questions) change.emit({ type: 'mail.reminded', id });
      const advice = 'That agent may be waiting on you. Answer what you were asked, and go on without it if you can.';
      tell(change, agent, `You have waited ${wait} for an answer to ${list}. ${advice}`);
    }
  },
};

function overdueAt(state: State, { config }: Context, { agent, heardAt }: Vitals): number {
  const waits = state.links.length > 0 && askedAbroad(state, agent).length > 0;
  return waits ? heardAt + silenceMinutes(config) * 60_000 : Number.POSITIVE_INFINITY;
}

/** The questions to other teams that an agent has stopped to wait for. */
function askedAbroad(state: State, name: string): OpenMessage[] {
  const agent = findAgent(state, name);
  if (agent?.activity !== 'idle' || !isWatched(state, agent)) return [];
  return awaited(state, agent).questions.filter(({ to }) => splitAddress(to));
}
