import { readFileSync, symlinkSync, writeFileSync } from 'node:fs';
import { expect, test } from 'vitest';
import type { Entry } from '../../src/protocol/events.ts';
import { Journal } from '../../src/store/journal.ts';
import { refusal } from '../refusal.ts';
import { emptyFolder } from './folder.ts';

const entry = (seq: number, reason = 'é'): Entry => ({ seq, at: seq, type: 'agent.stopped', agent: 'ann', reason });

async function reopen(folder: string, offset = 0, seq = 0) {
  const journal = new Journal(folder);
  const entries: Entry[] = [];
  await journal.recover(offset, seq, (found) => entries.push(found));
  return { journal, entries };
}

async function all(entries: AsyncIterable<Entry>) {
  const numbers: number[] = [];
  for await (const { seq } of entries) numbers.push(seq);
  return numbers;
}

test('wherever a crash cuts a command, it is dropped whole and the rest is kept', async () => {
  const folder = emptyFolder();
  const journal = new Journal(folder);
  journal.append([entry(1)]);
  const kept = journal.size;
  journal.append([entry(2), entry(3)]);
  const bytes = readFileSync(journal.path);
  const between = bytes.indexOf('\n', kept);
  for (const length of [kept + 1, bytes.indexOf('é', kept) + 1, between, between + 1, bytes.length - 1]) {
    writeFileSync(journal.path, bytes.subarray(0, length));
    const reopened = await reopen(folder);
    expect(reopened.entries).toEqual([entry(1)]);
    reopened.journal.append([entry(2, 'anew')]);
    expect((await reopen(folder)).entries).toEqual([entry(1), entry(2, 'anew')]);
  }
});

test('it is read from an offset, by hint or from its tail, with lines longer than a read', async () => {
  const folder = emptyFolder();
  const journal = new Journal(folder);
  journal.append([entry(1, 'wanted')]);
  const offset = journal.size;
  const rest = [entry(2, '模\n\u2028'.repeat(50_000)), entry(3, 'wanted')];
  journal.append(rest);
  expect((await reopen(folder, offset, 1)).entries).toEqual(rest);
  expect(await all(journal.read(['wanted']))).toEqual([1, 3]);
  expect(await all(journal.read([''], 1000))).toEqual([3]);
});

test('it is read by an event type, or by all those of a subject', async () => {
  const journal = new Journal(emptyFolder());
  journal.append([entry(1), { seq: 2, at: 2, type: 'rest.ended', agent: 'ann' }, entry(3, '"type":"rest.ended"')]);
  expect(await all(journal.ofKind('rest.ended'))).toEqual([2]);
  expect(await all(journal.ofKind('agent.', 'task.created'))).toEqual([1, 3]);
});

test.for([
  [/JSON/, 'oops'],
  [/not .*(entry|event)/, '{"v":1,"seq":2,"at":2,"type":"unheard.of"}'],
  [/entry 2\b/, JSON.stringify({ v: 1, ...entry(7) })],
])('damage in the middle is refused with its place, and left as it is: %s', async ([what, line]) => {
  const folder = emptyFolder();
  const journal = new Journal(folder);
  journal.append([entry(1)]);
  const text = `${readFileSync(journal.path)}${line}\n${JSON.stringify({ v: 1, ...entry(3) })}\n`;
  writeFileSync(journal.path, text);
  await expect(reopen(folder)).rejects.toThrow(refusal('journal-damaged', `byte ${journal.size}`, what));
  expect(readFileSync(journal.path, 'utf8')).toBe(text);
});

test('once a sync has failed, not even what is only observed is taken', () => {
  const folder = emptyFolder();
  // It takes every write, and no sync.
  symlinkSync('/dev/null', `${folder}/journal.jsonl`);
  const journal = new Journal(folder);
  const observe = (seq: number) => journal.append([{ seq, at: seq, type: 'turn.started', agent: 'ann' }]);
  observe(1);
  expect(() => journal.sync()).toThrow();
  expect(() => observe(2)).toThrow();
});
