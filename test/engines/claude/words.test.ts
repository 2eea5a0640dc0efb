import { join } from 'node:path';
import { expect, test } from 'vitest';
import { Words } from '../../../src/engines/claude/words.ts';
import { isOurPrompt } from '../../../src/engines/prompt-box.ts';
import { writeWhole } from '../../../src/system/files.ts';
import { temporaryFolder } from '../../git/repository.ts';

function launchWith(files: Record<string, string> = {}) {
  const top = temporaryFolder();
  for (const [name, text] of Object.entries(files)) writeWhole(join(top, name), text);
  return { top, cwd: join(top, 'web'), env: { HOME: join(top, 'home') } } as never;
}

function firstPrompt(launch, task: string, words: object[]) {
  const keys = new Words({ ownWords: () => words } as never, launch).keysFor({ type: 'task', task });
  return keys.replaceAll('\x1b[200~', '').replaceAll('\x1b[201~', '');
}

test('only a skill that begins a turn is called, and only by the agent that was given the goal', () => {
  const launch = launchWith({
    '.claude/skills/ship/SKILL.md': 'Ship',
    '.claude/skills/forked/SKILL.md': '---\ncontext: fork\n---\n',
    'home/.claude/commands/mine.md': 'Mine',
  });
  const isCalled = (text: string, isOrder = true) =>
    firstPrompt(launch, 't1', [{ id: 't1', text, isOrder }])[0] === '/';
  expect(['/ship 1', '/mine', '/kit:tool x'].filter((text) => !isCalled(text))).toEqual([]);
  expect(['/logout', '/forked', '/ship/x', '/../ship', '!ls', 'Run /ship'].filter((text) => isCalled(text))).toEqual(
    [],
  );
  expect(isCalled('/ship 1', false)).toBe(false);
});

test('a prompt has no mention and no key in it, and a long one keeps both its ends', () => {
  const text = `@a (@b) \u200b@c me@example.com \x1b[201~\r!ls\n${'語 @d'.repeat(100_000)} No curl.`;
  const prompt = firstPrompt(launchWith(), 't1', [{ id: 't1', text }]);
  expect(prompt).toContain('\\@a (\\@b) \\@c me@example.com [201~\n!ls');
  expect(prompt).toContain('No curl.');
  expect(prompt).not.toMatch(/\s@/);
  expect(prompt.length).toBeLessThan(41_000);
  expect(isOurPrompt(prompt)).toBe(true);
});

test('words are typed as pastes that are too short to be marked as pasted, and that name no image', () => {
  const text = `${'x'.repeat(2000)}\n\n\n\n/tmp/shot.png`;
  const words = new Words({ ownWords: () => [{ id: 'm1', text }] } as never, launchWith());
  const pastes = words.keysFor({ type: 'words', ring: false }).replaceAll('\x1b[200~', '').split('\x1b[201~');
  expect(pastes.join('')).toContain(text);
  expect(pastes.filter((paste) => paste.length > 400 || /\n.|\.png/s.test(paste))).toEqual([]);
});
