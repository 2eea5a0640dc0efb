import '../../install-features.ts';
import { cpSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { apply } from '../../../src/kernel/apply.ts';
import { EMPTY_STATE, State } from '../../../src/protocol/state.ts';
import { isOpen } from '../../../src/protocol/task.ts';
import { Journal } from '../../../src/store/journal.ts';
import { packagePath } from '../../../src/system/package.ts';
import { emptyFolder } from '../../store/folder.ts';

/** The state after a stored journal. A schema drops a field that it no longer knows, so each entry is held to its line. */
async function open(format: number) {
  const folder = emptyFolder();
  cpSync(packagePath(`test/fixtures/format-${format}/journal.jsonl`), join(folder, 'journal.jsonl'));
  const journal = new Journal(folder);
  const lines = readFileSync(journal.path, 'utf8').trimEnd().split('\n');
  let state = EMPTY_STATE;
  await journal.recover(0, 0, (entry) => {
    const { v, more: _, ...stored } = JSON.parse(lines[state.seq]);
    expect(v).toBe(format);
    expect(entry).toMatchObject(stored);
    state = apply(state, entry);
  });
  return State.parse(state);
}

test('a journal stored in format 1 opens whole: a plan, five merges, a review and a landing', async () => {
  const state = await open(1);
  expect(state.seq).toBe(396);
  expect(state.tasks.map((task) => task.state)).toEqual(Array(9).fill('done'));
  expect(state.tasks[0]).toMatchObject({ verification: 'passed', landed: expect.any(String) });
  expect(state.trust).toEqual([
    { role: 'elite-engineer', confirmed: 5, partial: 0, refuted: 0 },
    { role: 'cto', confirmed: 1, partial: 0, refuted: 0 },
  ]);
});

test('a journal stored in format 2 opens whole, with proposals, jobs, a hire and a link under way', async () => {
  const state = await open(2);
  expect(state.tasks.filter(isOpen)).toHaveLength(21);
  expect(state).toMatchObject({
    seq: 1586,
    counters: { agent: 56, task: 55, message: 106, decision: 37, grant: 2, document: 2 },
    costUsd: 69,
    trust: [{ role: 'elite-engineer', confirmed: 7, refuted: 1 }, { role: 'cto' }, { role: 'deep-reviewer' }],
    decisions: ['settings', 'reply', 'landing', 'scale', 'budget'].map((type) => ({ subject: { type } })),
    docket: {
      proposals: ['approved', 'merged', 'ruling', 'merged', 'ruling', 'ruling'].map((state) => ({ state })),
      tickets: ['running', 'merged', 'dropped', 'running'].map((state) => ({ state })),
    },
    crontab: { records: ['look', 'security', 'sweep'].map((name) => ({ name })) },
    hiring: { hires: [{ phase: 'research' }] },
    links: [{ sent: 14, received: 7 }],
  });
});
