import { spawnSync } from 'node:child_process';
import { readdirSync } from 'node:fs';
import { expect, onTestFinished, test, vi } from 'vitest';
import { BELL_FILE, bellPaths, createDoorbell, Doorbell } from '../../../src/engines/claude/doorbell.ts';
import { Hooks } from '../../../src/engines/claude/hooks.ts';
import { Payload } from '../../../src/engines/claude/payload.ts';
import { packagePath } from '../../../src/system/package.ts';
import { emptyFolder } from '../../store/folder.ts';

test('each ring deletes the oldest spare and adds one, and a new launch starts afresh', () => {
  const folder = emptyFolder();
  const spares = () => readdirSync(bellPaths(folder)[1]).sort();
  createDoorbell(folder);
  const bell = new Doorbell(folder);
  for (let ring = 0; ring < 5; ring++) bell.ring();
  expect(spares()).toEqual(['5', '6', '7', '8']);
  createDoorbell(folder);
  expect(spares()).toEqual(['0', '1', '2', '3']);
});

test.each([
  ['unlink', '/a1/nexus-doorbells/0', 2],
  ['change', '/a1/nexus-doorbell', 2],
  ['add', '/a1/nexus-doorbells/4', 0],
  ['change', '/project/.envrc', 0],
])('the hook for %s of %s exits with %i', (event, file_path, code) => {
  const input = JSON.stringify({ hook_event_name: 'FileChanged', file_path, event });
  expect(spawnSync('/bin/sh', [packagePath('hooks/doorbell.sh'), BELL_FILE], { input }).status).toBe(code);
});

test('a ring that was queued behind a blocked one is not taken for a turn, though mail has come since', async () => {
  vi.useFakeTimers({ toFake: ['Date'] });
  onTestFinished(() => void vi.useRealTimers());
  let hasMail = false;
  const host = { hasMail: () => hasMail, ownWords: () => [], turnStarted: async () => 'Mail waits.' };
  const hooks = new Hooks(host as never, { folder: '/a1', env: {}, task: null } as never);
  const prompt = '<task-notification>[NEXUS] doorbell';
  const payload = { hook_event_name: 'UserPromptSubmit', session_id: 's', transcript_path: '/t', cwd: '/', prompt };
  const ring = () => hooks.answer(Payload.parse(payload), new AbortController().signal);
  expect(await ring()).toMatchObject({ decision: 'block' });
  hasMail = true;
  vi.advanceTimersByTime(50);
  expect(await ring()).toMatchObject({ decision: 'block' });
  vi.advanceTimersByTime(hooks.deafMs);
  expect(await ring()).toMatchObject({ hookSpecificOutput: { additionalContext: 'Mail waits.' } });
});
