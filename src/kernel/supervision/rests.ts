import { OPERATOR, SUPERVISOR } from '../../protocol/agent.ts';
import type { State } from '../../protocol/state.ts';
import type { Outage, Rest } from '../../protocol/supervision.ts';
import { timeOf } from '../../protocol/when.ts';
import { haltOf } from '../agents/halt.ts';
import { restart } from '../agents/restart.ts';
import type { Change } from '../change.ts';
import { openDecision, withdraw, withdrawPrompts } from '../decisions/open.ts';
import type { Timer } from '../extensions.ts';
import { tell } from '../mail/post.ts';
import { unread } from '../mail/queries.ts';
import { MAX_CRASHES, vitalsOf } from './vitals.ts';

export const CRASH_WINDOW_MINUTES = 10;

/** Waits of 1, 4 and 16 seconds and so on, up to this. */
const LONGEST_BACK_OFF_MS = 10 * 60_000;

/** Between two agents' resumptions, so that a team does not bring its limit on again by starting as one. */
const STAGGER_MS = 3000;

/** By now an outage has lasted about a minute and a half, beyond the engine's own retries. */
const OUTAGES_BEFORE_NOTE = 5;

const CARRY_ON = 'Your turn was cut short by an API error that was no fault of yours. Carry on where you were.';

/** The turn has ended at a failed request. That is neither a closing nor a fault of the agent's, and its task stays. */
export function outage(change: Change, { agent: name, cause, detail, resetsAt }: Outage & { agent: string }): void {
  const { state, context } = change;
  const vitals = vitalsOf(state, name);
  if (!vitals) return;
  withdrawPrompts(change, name);
  change.emit({ type: 'turn.ended', agent: name, background: change.agent(name).background });
  if (cause === 'login') {
    loginFailed(change, name, detail);
    return;
  }
  const full = state.windows.filter(({ percent }) => cause === 'limit' && percent >= 100);
  const reset = resetsAt ?? Math.max(...full.map((window) => window.resetsAt));
  const until = staggered(state, Math.max(reset, context.at + backOff(vitals.outages)), name);
  const isFirst = !state.vitals.some(({ rest }) => rest?.cause === cause);
  // A limit that names no time is one of rate, which passes as an overload does.
  change.emit({ type: 'rest.began', agent: name, cause: Number.isFinite(reset) ? cause : 'overload', until });
  if (reset > context.at && isFirst)
    tell(change, OPERATOR, `A usage limit has paused ${name}. Work goes on at ${timeOf(until, context.at)}. ${detail}`);
  else if (vitals.outages + 1 === OUTAGES_BEFORE_NOTE && !state.vitals.some((v) => v.outages >= OUTAGES_BEFORE_NOTE))
    tell(change, OPERATOR, `The API keeps failing. Agents are paused, and try again by themselves. ${detail}`);
}

/** No hook holds it, so a halt has to end its process. An interrupt would make some engines forget the turn. */
export function ranOn(change: Change, { agent: name }: { agent: string }): void {
  const agent = change.agent(name);
  if (agent.stopped !== null || agent.restart?.now || !haltOf(change.state, agent)) return;
  const text = 'Your process was ended for a pause, and with it any command. See how far you got, and carry on.';
  restart(change, agent, { fresh: false, now: true, notes: [{ from: SUPERVISOR, text }] });
}

function loginFailed(change: Change, name: string, detail: string): void {
  change.emit({ type: 'rest.began', agent: name, cause: 'login', until: null });
  if (change.state.decisions.some(({ subject }) => subject.type === 'login')) return;
  openDecision(change, {
    subject: { type: 'login' },
    agent: null,
    text: 'The API refuses your account, so its agents wait. Mend that, as with /login, then continue.',
    detail,
    options: ['continue'],
  });
}

export function loginAnswered(change: Change): void {
  for (const { agent, rest } of change.state.vitals) if (rest?.cause === 'login') shortenRest(change, agent);
}

/** The operator says that it need wait no longer. */
export function shortenRest(change: Change, agent: string): void {
  if (vitalsOf(change.state, agent)?.rest)
    change.emit({ type: 'rest.scheduled', agent, until: staggered(change.state, change.context.at, agent) });
}

/** Plans the resumption of an agent whose process has died. False if it has crashed too often for that. */
export function resumeAfterCrash(change: Change, name: string): boolean {
  const { at } = change.context;
  const vitals = vitalsOf(change.state, name);
  const lately = vitals?.crashes.filter((time) => at - time < CRASH_WINDOW_MINUTES * 60_000).length ?? MAX_CRASHES;
  if (lately >= MAX_CRASHES) return false;
  // The rest that it is in ends with a new launch too, and must not be cut short.
  if (!vitals?.rest) change.emit({ type: 'rest.began', agent: name, cause: 'crash', until: at + backOff(lately) });
  return true;
}

export const RESTS: Timer = {
  isTimeLimit: false,
  due: (state) => Math.min(...state.vitals.map(({ rest }) => rest?.until ?? Number.POSITIVE_INFINITY)),
  fire(change) {
    const { at } = change.context;
    const isDue = (rest: Rest | null): boolean => typeof rest?.until === 'number' && rest.until <= at;
    const [first, ...others] = change.state.vitals.filter(({ rest }) => isDue(rest));
    // Several are due at once after the machine has slept.
    for (const [index, { agent }] of others.entries())
      change.emit({ type: 'rest.scheduled', agent, until: at + (index + 1) * STAGGER_MS });
    if (first) endRest(change, first.agent);
  },
};

export function endRest(change: Change, name: string): void {
  const rest = vitalsOf(change.state, name)?.rest;
  if (!rest) return;
  change.emit({ type: 'rest.ended', agent: name });
  if (rest.cause === 'crash' || rest.cause === 'breaker') return;
  // In a long outage it has not got to read the last.
  const told = unread(change.state, name).filter(({ topic }) => topic === 'carry on');
  for (const { id } of told) change.emit({ type: 'mail.bounced', id, reason: 'A later message says the same.' });
  if (rest.cause === 'overload') tell(change, name, CARRY_ON, 'carry on');
  // A new process reads the new login, and shows no dialog about the limit that would keep mail out.
  else
    restart(change, change.agent(name), {
      fresh: false,
      notes: [
        {
          from: SUPERVISOR,
          topic: 'carry on',
          text: `${CARRY_ON} Your process was restarted, which ended any background job.`,
        },
      ],
    });
}

export function withdrawLogin(change: Change): void {
  if (!change.state.vitals.some(({ rest }) => rest?.cause === 'login'))
    withdraw(change, ({ subject }) => subject.type === 'login');
}

function backOff(failures: number): number {
  return Math.min(1000 * 4 ** failures, LONGEST_BACK_OFF_MS);
}

/** The first time from `wanted` on that is clear of every other agent's. */
function staggered(state: State, wanted: number, name: string): number {
  const taken = state.vitals
    .flatMap(({ agent, rest }) => (agent === name ? [] : (rest?.until ?? [])))
    .sort((a, b) => a - b);
  return taken.reduce((time, other) => (Math.abs(time - other) < STAGGER_MS ? other + STAGGER_MS : time), wanted);
}
