import type { Entry } from '../../protocol/events.ts';
import { type Message, splitAddress } from '../../protocol/mail.ts';
import type { State } from '../../protocol/state.ts';
import type { Vitals } from '../../protocol/supervision.ts';
import { find, recent, remove, update } from '../lists.ts';

export const MAX_CRASHES = 3;

/** Messages this far apart do not count as a mail loop. */
const MAIL_LOOP_GAP_MS = 10 * 60_000;

export function vitalsOf(state: State, name: string): Vitals | undefined {
  return state.vitals.find(({ agent }) => agent === name);
}

/** Must run before `applyToDecisions`, because it looks up the decision that the entry removes. */
export function applyToVitals(state: State, entry: Entry): void {
  const of = (name: string | null | undefined): Vitals | undefined => find(state.vitals, ({ agent }) => agent === name);
  const set = (name: string | null | undefined, fields: Partial<Vitals>): void =>
    update(state.vitals, ({ agent }) => agent === name, fields);
  const progressed = (id: string, fields: Partial<Vitals> = {}): void => {
    const task = find(state.tasks, (each) => each.id === id);
    set(task?.agent, { rallies: [], deadlock: 0, ...fields });
    set(task?.dispatcher, { rallies: [], deadlock: 0 });
  };
  const mail = (id: string): Message | undefined => find(state.mail, (message) => message.id === id);
  const heardAt = entry.at;
  switch (entry.type) {
    case 'agent.launched':
      if (of(entry.agent)) set(entry.agent, { heardAt, countedAt: entry.at, silence: 0, parked: false });
      else state.vitals.push({ ...FRESH, agent: entry.agent, heardAt, countedAt: entry.at });
      break;
    case 'task.slot': {
      const agent = find(state.agents, ({ task }) => task === entry.task);
      const parked = !entry.held && agent?.activity === 'working';
      if (parked !== of(agent?.name)?.parked) set(agent?.name, { parked, heardAt });
      break;
    }
    case 'agent.stopped':
      remove(state.vitals, ({ agent }) => agent === entry.agent);
      break;
    case 'agent.spent': {
      set(entry.agent, { countedAt: entry.at });
      if (entry.costUsd < 0) break;
      // Keep the silence warning while a background job runs, as the agent may reply and then wait on a hung job.
      const waits = find(state.agents, ({ name }) => name === entry.agent)?.background;
      set(entry.agent, { heardAt, outages: 0, silence: waits ? Math.min(of(entry.agent)?.silence ?? 0, 1) : 0 });
      break;
    }
    case 'turn.started':
      // A new turn means that someone resumed the agent by hand, so clear its backoff.
      set(entry.agent, { heardAt, ...(of(entry.agent)?.rest?.cause === 'breaker' ? {} : { rest: null }) });
      break;
    case 'turn.ended':
      set(entry.agent, { heardAt, parked: false, ...(entry.background ? {} : { silence: 0 }) });
      break;
    case 'mail.reminded':
      // For a question to a remote team the reminder goes to the asker, so restart the asker's silence timer.
      if (splitAddress(mail(entry.id)?.to ?? '')) set(mail(entry.id)?.from, { heardAt });
      break;
    case 'agent.paused':
      set(entry.agent, { heardAt });
      break;
    case 'decision.answered':
    case 'decision.withdrawn':
      set(find(state.decisions, ({ id }) => id === entry.id)?.agent, { heardAt });
      break;
    case 'budget.staged':
      if (entry.stage !== 'reached') for (const vitals of state.vitals) vitals.heardAt = heardAt;
      break;
    case 'machine.slept':
      // Do not count the machine's sleep as silence. Cap the time at now, as the agent may have been active since.
      for (const vitals of state.vitals) vitals.heardAt = Math.min(vitals.heardAt + entry.ms, heardAt);
      break;
    case 'rest.began': {
      const vitals = of(entry.agent);
      if (!vitals) break;
      vitals.rest = { cause: entry.cause, until: entry.until };
      if (entry.cause === 'crash') vitals.crashes = recent(vitals.crashes, entry.at, MAX_CRASHES);
      else if (entry.cause !== 'breaker') vitals.outages += 1;
      break;
    }
    case 'rest.scheduled':
      Object.assign(of(entry.agent)?.rest ?? {}, { until: entry.until });
      break;
    case 'rest.ended':
      for (const { rallies } of state.vitals) remove(rallies, ({ to }) => to === entry.agent);
      set(entry.agent, { rest: null, heardAt, rallies: [] });
      break;
    case 'breaker.tripped':
      if (entry.breaker === 'replies') for (const loop of of(entry.agent)?.rallies ?? []) loop.told = true;
      if (entry.breaker === 'silence') set(entry.agent, { silence: (of(entry.agent)?.silence ?? 0) + 1, heardAt });
      if (entry.breaker === 'deadlock') set(entry.agent, { deadlock: entry.told === 'agent' ? 1 : 2 });
      break;
    case 'mail.queued':
      countReply(of(entry.message.from), of(entry.message.to), entry.message);
      break;
    case 'mail.handed': {
      const message = mail(entry.id);
      const reader = (of(message?.from) || splitAddress(message?.from ?? '')) && of(message?.to);
      if (!reader) break;
      reader.hasRead = true;
      for (const loop of reader.rallies) loop.heard ||= loop.to === message?.from;
      break;
    }
    case 'task.created':
      progressed(entry.record.id);
      break;
    case 'task.touched':
      progressed(entry.task);
      break;
    case 'task.ended':
      // The task is over, so clear any retry delay. Otherwise the agent would be told to carry on when the delay ends.
      progressed(entry.task, { rest: null, parked: false });
      break;
  }
}

const FRESH = {
  rest: null,
  outages: 0,
  crashes: [],
  rallies: [],
  hasRead: false,
  parked: false,
  silence: 0,
  deadlock: 0,
};

/**
 * Counts replies, to detect mail loops. A message is a reply if the sender has read mail from the
 * receiver since last writing to it. To catch loops of three or more agents, mail from anyone
 * counts too if the sender keeps writing to the same receiver.
 */
function countReply(sender: Vitals | undefined, receiver: Vitals | undefined, { to, at }: Message): void {
  if (!sender || !(receiver || splitAddress(to))) return;
  const last = sender.rallies.find((loop) => loop.to === to && at - loop.at < MAIL_LOOP_GAP_MS);
  const isReply = last?.heard || (receiver !== undefined && sender.hasRead && sender.rallies.at(-1)?.to === to);
  const loop = { to, at, replies: last ? last.replies + Number(isReply) : 1, heard: false, told: last?.told ?? false };
  sender.rallies = [...sender.rallies.filter((other) => other.to !== to), loop];
  sender.hasRead = false;
}
