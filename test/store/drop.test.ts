import { closeSync, openSync, readdirSync, readFileSync, utimesSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { claimDropped, dropFolder, readDropped, writeMessage } from '../../src/store/bus.ts';
import { refusal } from '../refusal.ts';
import { emptyFolder } from './folder.ts';

function read(content: string | Buffer) {
  const file = join(emptyFolder(), 'message.md');
  writeFileSync(file, content);
  return readDropped(file);
}

function dropAged(state: string, name: string, seconds: number) {
  const path = join(dropFolder(state), name);
  writeFileSync(path, name);
  utimesSync(path, seconds, seconds);
  return path;
}

test('finished files are claimed oldest first, and stay claimed until they are posted', async () => {
  const state = emptyFolder();
  for (const name of ['10.md', '9.md', '.hidden', 'a.tmp', 'b.md~']) dropAged(state, name, 2);
  dropAged(state, 'z.md', 1);
  const { files, wait } = await claimDropped(state);
  expect(files.map((file) => readFileSync(file, 'utf8'))).toEqual(['z.md', '9.md', '10.md']);
  expect(wait).toBeNull();
  expect(readdirSync(dropFolder(state))).toEqual(['.hidden', 'a.tmp', 'b.md~']);
  expect((await claimDropped(state)).files).toEqual(files);
});

test('a file waits for its writer, but not for a reader', async () => {
  const state = emptyFolder();
  const path = dropAged(state, 'slow.md', 1);
  const [writer, reader] = [openSync(path, 'a'), openSync(path, 'r')];
  expect(await claimDropped(state)).toEqual({ files: [], wait: expect.any(Number) });
  closeSync(writer);
  expect((await claimDropped(state)).files).toHaveLength(1);
  closeSync(reader);
});

test.for([
  '---\nto: ann\nreplyTo: m1\n---\nCafé\n  two\n',
  '\ufeff---\r\nto: ann\r\nreplyTo: m1\r\n---\r\nCafé\r\n  two',
  '\n--- \nTo: "ann"\nReply-To: m1\nType: Answer\nsubject: ignored\n---\n\nCafé\n  two\n\n',
])('a message reads the same however it was saved: %j', (text) => {
  expect(read(text)).toEqual({ to: 'ann', claimed: null, type: 'answer', replyTo: 'm1', text: 'Café\n  two' });
});

test.for([
  ['---\nfrom: ci\n---\nHi.', refusal('invalid-front-matter', '"to"')],
  ['---\nto: ann\ntype: urgent\n---\nHi.', refusal('invalid-front-matter', 'type', 'question')],
  ['---\nto: ann\n---\n \n', refusal('empty-text')],
  [Buffer.from('---\nto: ann\n---\nCafé', 'latin1'), refusal('not-utf8')],
] as const)('a broken one is refused with the cause: %#', ([text, cause]) => {
  expect(() => read(text)).toThrow(cause);
});

test("an inbox's file can be dropped as it is", () => {
  const state = emptyFolder();
  const fields = { to: '007', type: 'question', replyTo: null, text: '---\nto: bob\n---\nWhy?' } as const;
  writeMessage(state, { id: 'm1', at: 0, from: 'true', claimed: null, ...fields });
  expect(readDropped(join(state, 'bus/007/m1.md'))).toEqual({ ...fields, claimed: 'true' });
});
