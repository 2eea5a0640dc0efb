import { appendFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { isResumable } from '../../src/engines/claude/engine.ts';
import { Transcript } from '../../src/engines/transcript.ts';
import { emptyFolder } from '../store/folder.ts';

test('a text is found once its line is whole, however JSON spells it and wherever a read ends', async () => {
  const transcript = new Transcript(join(emptyFolder(), 'session.jsonl'));
  const proof = 'say "模"\nend of m1';
  expect(await transcript.find([proof])).toEqual([]);
  appendFileSync(transcript.path, JSON.stringify({ text: 'x'.repeat(2 ** 20 - 15) + proof }));
  expect(await transcript.find([proof])).toEqual([]);
  appendFileSync(transcript.path, '\n');
  expect(await transcript.find(['absent', proof])).toEqual([proof]);
  expect(await transcript.find([proof])).toEqual([]);
});

test('a conversation can be resumed only if it has a turn', async () => {
  const path = join(emptyFolder(), 'session.jsonl');
  expect(await isResumable(path)).toBe(false);
  appendFileSync(path, '{"type":"custom-title"}\n');
  expect(await isResumable(path)).toBe(false);
  appendFileSync(path, '{"type":"user"}\n');
  expect(await isResumable(path)).toBe(true);
});
