import { expect } from 'vitest';
import { apply } from '../../src/kernel/apply.ts';
import { hasOutside } from '../../src/kernel/outside/frame.ts';
import { Event } from '../../src/protocol/events.ts';
import { EMPTY_STATE, State } from '../../src/protocol/state.ts';
import type { World } from './world.ts';

/** What must hold of a whole history, once its team has come to rest. */
export const AFTER_A_HISTORY = [
  replays,
  mailArrivesOnceInOrder,
  doneCanBeBelieved,
  tasksWaitTheirTurn,
  dispatchersHear,
];

function replays({ journal, state }: World) {
  let replayed = EMPTY_STATE;
  for (const [index, entry] of journal.entries()) {
    replayed = apply(replayed, { seq: entry.seq, at: entry.at, ...Event.parse(JSON.parse(JSON.stringify(entry))) });
    const isCheckpoint = index === journal.length >> 1;
    if (isCheckpoint) replayed = State.parse(JSON.parse(JSON.stringify(replayed)));
  }
  expect(replayed).toEqual(state);
}

function mailArrivesOnceInOrder({ journal, state, peer }: World) {
  const mail = new Map<string, { lane: string; receipt: string }>();
  for (const entry of journal) {
    if (entry.type === 'mail.queued') {
      // Each sender's mail keeps its order; the operator's short words take a faster path than long or quoting ones.
      const { id, from, to, text } = entry.message;
      mail.set(id, {
        lane: `${from} ${to} ${from === 'operator' && (text.length > 7500 || hasOutside(text))}`,
        receipt: 'queued',
      });
    }
    const message = 'id' in entry && mail.get(entry.id);
    if (!message) continue;
    if (entry.type === 'mail.handed') {
      const next = [...mail].find(([, other]) => other.lane === message.lane && other.receipt === 'queued');
      expect(next?.[0], 'the oldest that waits is the one handed over').toBe(entry.id);
      message.receipt = 'handed';
    } else if (entry.type === 'mail.requeued') {
      expect(message.receipt, `${entry.id} is requeued`).not.toBe('closed');
      message.receipt = 'queued';
    } else if (entry.type === 'mail.delivered' || entry.type === 'mail.bounced') message.receipt = 'closed';
  }
  for (const [id] of [...mail].filter(([, { receipt }]) => receipt !== 'closed')) {
    const open = state.mail.find((message) => message.id === id) ?? expect.unreachable(`${id} is lost`);
    // Then the other team answers for it, as for its own mail.
    const theirs = peer?.state.links[0]?.letters.find((letter) => letter.theirs === id)?.ours;
    if (open.state === 'handed' && peer?.state.mail.some((message) => message.id === theirs)) continue;
    const stopped = state.agents.find(({ name }) => name === open.to)?.stopped;
    expect(Boolean(stopped) || open.notices >= 3, `${id} is unread only if its agent is stopped or ignored it`).toBe(
      true,
    );
  }
}

function doneCanBeBelieved({ journal, passes }: World) {
  const judged = new Set<string>();
  for (const entry of journal) {
    if (entry.type === 'task.ended' && entry.verification === 'passed') {
      // The report that follows names the checks that it claims.
      const command = JSON.stringify(journal.filter(({ at, seq }) => at === entry.at && seq > entry.seq));
      const claimed = [...(/Verified: [^"]*/.exec(command)?.[0].matchAll(/`([^`]+)` passed/g) ?? [])];
      const real = [...passes].filter((pass) => pass.startsWith(`${entry.task} ${entry.commit} `));
      expect(real, `${entry.task} passed a check on ${entry.commit}`).not.toEqual([]);
      for (const [, check] of claimed) expect(real).toContain(`${entry.task} ${entry.commit} ${check}`);
    }
    if (entry.type !== 'task.judged') continue;
    expect(judged.has(entry.task), `${entry.task} is judged twice`).toBe(false);
    judged.add(entry.task);
  }
}

function tasksWaitTheirTurn(world: World) {
  const records = new Map(world.entries('task.created').map(({ record }) => [record.id, record]));
  const done = new Set<string>();
  const queued = new Set<string>();
  const sharedWriters = new Set<string>();
  for (const entry of world.journal) {
    if (entry.type === 'task.ended' || entry.type === 'task.handed') sharedWriters.delete(entry.task);
    if (entry.type === 'task.handed') records.set(entry.task, { ...records.get(entry.task), access: entry.access });
    if (entry.type === 'task.ended' && entry.state === 'done') done.add(entry.task);
    if (entry.type === 'task.landed' && entry.outcome) done.add(entry.task);
    if (entry.type === 'task.reopened') done.delete(entry.task);
    if (entry.type === 'task.superseded')
      for (const [id, record] of records)
        if (queued.has(id))
          records.set(id, { ...record, dependsOn: record.dependsOn.map((on) => (on === entry.task ? entry.by : on)) });
    if (entry.type === 'task.created') queued.add(entry.record.id);
    if (entry.type === 'task.reopened' && entry.state === 'queued') queued.add(entry.task);
    if (entry.type === 'task.started' || entry.type === 'task.ended') queued.delete(entry.task);
    const task = entry.type === 'task.started' && records.get(entry.task);
    if (!task) continue;
    expect(
      task.dependsOn.filter((id) => !done.has(id)),
      `${task.id} starts early`,
    ).toEqual([]);
    if (task.access === 'write' && !task.origin) sharedWriters.add(task.id);
    expect(sharedWriters.size, 'writers in the shared folder').toBeLessThan(2);
  }
}

/** Unless they ended it themselves, or their own task is over. */
function dispatchersHear(world: World) {
  const records = new Map(world.entries('task.created').map(({ record }) => [record.id, record]));
  for (const { task: id, at, result } of world.entries('task.ended')) {
    const { dispatcher, parent, review } = records.get(id) ?? expect.unreachable();
    if (review || dispatcher === 'nexus') continue;
    const command = world.journal.filter((entry) => entry.at === at);
    const heard = command.some(
      (entry) =>
        (entry.type === 'mail.queued' &&
          entry.message.to === dispatcher &&
          new RegExp(`^(Answer to |The operator .*, so .*)?${id}\\b`).test(entry.message.text)) ||
        (entry.type === 'decision.opened' && entry.decision.task === id),
    );
    const by = dispatcher === 'operator' ? 'the operator' : dispatcher;
    const killed = new RegExp(`was killed by ${by}\\.|^${by} (cancelled|rejected)`, 'im').test(result ?? '');
    // It was told that closing would cancel this.
    const warned =
      result?.startsWith('This task depends on') &&
      world.entries('task.submitted').some((entry) => entry.task === parent && entry.at === at);
    const parentIs = world.journal.findLast(
      (entry) =>
        entry.at <= at && (entry.type === 'task.ended' || entry.type === 'task.reopened') && entry.task === parent,
    );
    const over = parentIs?.type === 'task.ended' && parentIs.state !== 'cancelled';
    expect(heard || killed || warned || over, `${dispatcher} hears that ${id} ended: ${result}`).toBe(true);
  }
}
