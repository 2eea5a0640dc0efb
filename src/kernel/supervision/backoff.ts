import { OPERATOR, SUPERVISOR } from '../../protocol/agent.ts';
import type { State } from '../../protocol/state.ts';
import type { Backoff, Outage } from '../../protocol/supervision.ts';
import { timeOf } from '../../protocol/when.ts';
import { haltOf } from '../agents/halt.ts';
import { restart } from '../agents/restart.ts';
import type { Change } from '../change.ts';
import { openDecision, withdraw, withdrawPrompts } from '../decisions/open.ts';
import type { Timer } from '../extensions.ts';
import { tell, unread } from '../mail/post.ts';
import { MAX_CRASHES, vitalsOf } from './vitals.ts';

export const CRASH_WINDOW_MINUTES = 10;

/** The longest delay before a retry. Delays grow as 1, 4, 16 seconds and so on. */
const MAX_BACKOFF_MS = 10 * 60_000;

/** The gap between two agents resuming, so that the team does not hit the rate limit again all at once. */
const STAGGER_MS = 3000;

/** Tell the operator after this many failures in a row: about 90 seconds, on top of the engine's own retries. */
const OUTAGES_BEFORE_NOTE = 5;

const CARRY_ON = 'Your turn was cut short by an API error that was no fault of yours. Carry on where you were.';

/** Delays an agent after a failed model request. Its task stays open, with no penalty. */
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
  const until = staggered(state, Math.max(reset, context.at + backoffMs(vitals.outages)), name);
  const isFirst = !state.vitals.some(({ rest }) => rest?.cause === cause);
  // A limit with no reset time is a rate limit, so treat it as an overload.
  change.emit({ type: 'rest.began', agent: name, cause: Number.isFinite(reset) ? cause : 'overload', until });
  if (reset > context.at && isFirst)
    tell(change, OPERATOR, `A usage limit has paused ${name}. Work resumes at ${timeOf(until, context.at)}. ${detail}`);
  else if (vitals.outages + 1 === OUTAGES_BEFORE_NOTE && !state.vitals.some((v) => v.outages >= OUTAGES_BEFORE_NOTE))
    tell(change, OPERATOR, `The API keeps failing. Agents are paused, and try again by themselves. ${detail}`);
}

/** Restarts a paused agent that is still working. Interrupting it instead could drop the turn from its history. */
export function ranOn(change: Change, { agent: name }: { agent: string }): void {
  const agent = change.agent(name);
  if (agent.stopped !== null || agent.restart?.now || !haltOf(change.state, agent)) return;
  const text = 'You were paused, which ended your process and any running command. See how far you got, and carry on.';
  restart(change, agent, { now: true, notes: [{ from: SUPERVISOR, text }] });
}

function loginFailed(change: Change, name: string, detail: string): void {
  change.emit({ type: 'rest.began', agent: name, cause: 'login', until: null });
  if (change.state.decisions.some(({ subject }) => subject.type === 'login')) return;
  openDecision(change, {
    subject: { type: 'login' },
    text: "The API rejected your login. Run /login in an agent's pane, then answer `continue`.",
    detail,
    options: ['continue'],
  });
}

export function loginAnswered(change: Change): void {
  for (const { agent, rest } of change.state.vitals) if (rest?.cause === 'login') shortenBackoff(change, agent);
}

export function shortenBackoff(change: Change, agent: string): void {
  if (vitalsOf(change.state, agent)?.rest)
    change.emit({ type: 'rest.scheduled', agent, until: staggered(change.state, change.context.at, agent) });
}

/** Schedules a restart for an agent whose process died. Returns false if it crashes too often. */
export function resumeAfterCrash(change: Change, name: string): boolean {
  const { at } = change.context;
  const vitals = vitalsOf(change.state, name);
  const lately = vitals?.crashes.filter((time) => at - time < CRASH_WINDOW_MINUTES * 60_000).length ?? MAX_CRASHES;
  if (lately >= MAX_CRASHES) return false;
  // If the agent already has a retry delay, keep that delay. The agent is relaunched when either kind of delay ends.
  if (!vitals?.rest) change.emit({ type: 'rest.began', agent: name, cause: 'crash', until: at + backoffMs(lately) });
  return true;
}

export const BACKOFFS: Timer = {
  isTimeLimit: false,
  due: (state) => Math.min(...state.vitals.map(({ rest }) => rest?.until ?? Number.POSITIVE_INFINITY)),
  fire(change) {
    const { at } = change.context;
    const isDue = (rest: Backoff | null): boolean => typeof rest?.until === 'number' && rest.until <= at;
    const [first, ...others] = change.state.vitals.filter(({ rest }) => isDue(rest));
    // Resume one agent now and the rest later: many can be due at once after the machine slept.
    for (const [index, { agent }] of others.entries())
      change.emit({ type: 'rest.scheduled', agent, until: at + (index + 1) * STAGGER_MS });
    if (first) endBackoff(change, first.agent);
  },
};

export function endBackoff(change: Change, name: string): void {
  const rest = vitalsOf(change.state, name)?.rest;
  if (!rest) return;
  change.emit({ type: 'rest.ended', agent: name });
  if (rest.cause === 'crash' || rest.cause === 'breaker') return;
  // In a long outage the previous "carry on" message may still be unread, so drop it.
  const told = unread(change.state, name).filter(({ topic }) => topic === 'carry on');
  for (const { id } of told) change.emit({ type: 'mail.bounced', id, reason: 'A later message says the same.' });
  if (rest.cause === 'overload') tell(change, name, CARRY_ON, 'carry on');
  // Restart the agent: a new process reads the new login, and has no limit dialog open to block mail.
  else {
    const text = `${CARRY_ON} Your process was restarted, which ended any background job.`;
    restart(change, change.agent(name), { notes: [{ from: SUPERVISOR, topic: 'carry on', text }] });
  }
}

export function withdrawLogin(change: Change): void {
  if (!change.state.vitals.some(({ rest }) => rest?.cause === 'login'))
    withdraw(change, ({ subject }) => subject.type === 'login');
}

function backoffMs(failures: number): number {
  return Math.min(1000 * 4 ** failures, MAX_BACKOFF_MS);
}

function staggered(state: State, wanted: number, name: string): number {
  const taken = state.vitals
    .flatMap(({ agent, rest }) => (agent === name ? [] : (rest?.until ?? [])))
    .sort((a, b) => a - b);
  return taken.reduce((time, other) => (Math.abs(time - other) < STAGGER_MS ? other + STAGGER_MS : time), wanted);
}
