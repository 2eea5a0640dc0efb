import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { EMPTY_STATE } from '../../src/protocol/state.ts';
import { Checkpoint } from '../../src/store/checkpoint.ts';
import { Journal } from '../../src/store/journal.ts';
import { refusal } from '../refusal.ts';
import { emptyFolder } from './folder.ts';

test('a checkpoint comes back as it was saved, unless the journal has lost what it covers', () => {
  const folder = emptyFolder();
  const journal = new Journal(folder);
  journal.append([{ seq: 1, at: 1, type: 'agent.ready', agent: 'ann' }]);
  const saved = { offset: journal.size, state: { ...EMPTY_STATE, seq: 1 } };
  new Checkpoint(folder).save(saved);
  expect(new Checkpoint(folder).load(journal)).toEqual(saved);
  writeFileSync(journal.path, '');
  expect(() => new Checkpoint(folder).load(new Journal(folder))).toThrow(refusal('journal-shortened'));
});

test.for([
  '',
  '{"v":1,"off',
  '\0\0\0',
  'null',
  '{"v":1,"offset":0,"state":{}}',
  JSON.stringify({ v: 1, offset: 0, state: { ...EMPTY_STATE, seq: 5 } }),
])('one that cannot be used is rebuilt from the start: %j', (text) => {
  const folder = emptyFolder();
  writeFileSync(join(folder, 'checkpoint.json'), text);
  expect(new Checkpoint(folder).load(new Journal(folder))).toEqual({ offset: 0, state: EMPTY_STATE });
});
