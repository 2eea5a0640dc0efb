import { nextDue } from '../../src/kernel/clock.ts';
import { decide, type RuleName } from '../../src/kernel/decide.ts';
import { withoutUnavailable } from '../../src/kernel/roles.ts';
import type { State } from '../../src/protocol/state.ts';
import { must } from './subjects/subject.ts';
import type { World } from './world.ts';

/** No command may come for hours, so one that says nothing new must find nothing to do. This is slow, so it samples. */
export function leavesNothingUndone({ state, config, roles, routing, journal }: World, before: State, name: RuleName) {
  if (state === before || state.seq % 4) return;
  const context = { at: journal[state.seq - 1].at, caller: 'nexus', config, roles, routing };
  const { events } = decide(state, 'configured', null, context);
  must(events.length === 0, `${name} leaves undone: ${JSON.stringify(events[0])}`);
  // One timer may make another due, which the next tick fires.
  const ticked = name === 'tick' && decide(state, 'tick', null, context).state;
  must(!ticked || nextDue(ticked, withoutUnavailable(ticked, context)) > context.at, 'a timer is due for ever');
}
