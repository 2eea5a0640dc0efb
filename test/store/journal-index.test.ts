import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import type { Entry } from '../../src/protocol/events.ts';
import { Journal } from '../../src/store/journal.ts';
import { emptyFolder } from './folder.ts';

const REASON = `"agent":"ann" ${'é'.repeat(500)}`;

/** About six blocks, in which ann is named by the first entry, one in the middle and the last. */
async function indexed() {
  const folder = emptyFolder();
  const journal = new Journal(folder);
  const entry = (seq: number): Entry => ({
    seq,
    at: seq,
    type: 'agent.stopped',
    agent: seq % 200 === 1 ? 'ann' : `bob${seq}`,
    reason: REASON,
  });
  journal.append(Array.from({ length: 401 }, (_, index) => entry(index + 1)));
  await journal.updateIndex();
  const edit = (name: string, change: (text: string) => string) =>
    writeFileSync(join(folder, name), change(readFileSync(join(folder, name), 'utf8')));
  return { journal, edit, reopen: () => new Journal(folder) };
}

async function all(entries: AsyncIterable<Entry>) {
  const numbers: number[] = [];
  for await (const { seq } of entries) numbers.push(seq);
  return numbers;
}

test('entries are found by name in either order, and by number', async () => {
  const { journal } = await indexed();
  expect(await all(journal.about('ann'))).toEqual([1, 201, 401]);
  expect(await all(journal.mentioning((name) => name === 'ann', 'newest first'))).toEqual([401, 201, 1]);
  for (const seq of [1, 60, 61, 62, 401]) expect(await journal.entry(seq)).toMatchObject({ seq, reason: REASON });
  expect(await journal.entry(402)).toBeUndefined();
});

test('a block that the index does not list under a name is not read', async () => {
  const { edit, reopen } = await indexed();
  edit('journal.jsonl', (text) => text.replace('"bob100","reason":"', '"ann","reason":"   '));
  expect(await all(reopen().about('ann'))).toEqual([1, 201, 401]);
});

test.for([
  ['journal.jsonl', 'a mended line', (text) => text.replace('"bob100"', '"bob-100"')],
  ['journal.index', 'a torn end', (text) => text.slice(0, -9)],
  ['journal.index', 'a lost row', (text) => text.slice(text.indexOf('\n') + 1)],
  ['journal.index', 'a changed name', (text) => text.replace(' ann ', ' anm ')],
  ['journal.index', 'garbage', () => '\0\0\n'],
] as const)('the index is rebuilt if %s has %s', async ([name, , change]) => {
  const { edit, reopen } = await indexed();
  edit(name, change);
  for (const journal of [reopen(), reopen()]) expect(await all(journal.about('ann'))).toEqual([1, 201, 401]);
});

test('a block that was zeroed when the index was built is found once it is mended', async () => {
  const { edit, reopen } = await indexed();
  const [whole, zeroed] = ['"seq":201,"at":201,"more":true,"type":"agent.stopped","agent":"ann"', '\0'.repeat(67)];
  edit('journal.jsonl', (text) => text.replace(whole, zeroed));
  edit('journal.index', () => '');
  expect(await all(reopen().about('ann'))).toEqual([1, 401]);
  edit('journal.jsonl', (text) => text.replace(zeroed, whole));
  expect(await all(reopen().about('ann'))).toEqual([1, 201, 401]);
});

test('a read can start after an entry, or near a time', async () => {
  const { journal } = await indexed();
  for (const seq of [0, 58, 59, 60, 61, 62, 400, 401])
    expect(await all(journal.ofKindAfter(seq, 'agent.'))).toHaveLength(401 - seq);
  expect(await journal.seqBefore(1)).toBe(0);
  for (const time of [200, 9999]) expect(await journal.seqBefore(time)).toSatisfy((seq) => seq > 100 && seq < time);
});
