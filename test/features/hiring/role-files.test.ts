import { existsSync, mkdtempSync, readFileSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { expect, onTestFinished, test } from 'vitest';
import { recruit, removeRecruit, writeRecruit } from '../../../src/features/hiring/server/runner.ts';
import { checkContracts } from '../../../src/roster/contracts.ts';
import { loadRoster } from '../../../src/roster/roster.ts';
import { checkRouting } from '../../../src/roster/routing.ts';
import { writeWhole } from '../../../src/system/files.ts';
import { refusal } from '../../refusal.ts';

const PROMPT = Array.from({ length: 25 }, (_, index) => `Check borrow ${index}.`).join('\n');

function drafted(input = {}, used: string[] = []) {
  const root = mkdtempSync(join(tmpdir(), 'nexus-recruit-'));
  onTestFinished(() => rmSync(root, { recursive: true }));
  const written = { description: 'Reviews Rust.', domains: ['Async'], prompt: PROMPT, memory: '- It is no_std.' };
  const made = recruit(
    { domain: 'rust', access: 'read', trial: 'Why?', expected: 'So.', ...written, ...input },
    { roster: loadRoster(root, {}), used, projectRoot: root },
  );
  return { root, ...made };
}

test('wherever a crash cuts a registration, the project is sound and the rest can be written', () => {
  const { root, draft } = drafted();
  for (const written of [1, 2, 3]) {
    writeRecruit({ ...draft, files: draft.files.slice(0, written) }, root);
    const roster = loadRoster(root, {});
    expect([...checkContracts(roster), ...checkRouting(root, roster.roles)]).toEqual([]);
  }
  expect(loadRoster(root, {}).roles.find(({ name }) => name === 'rust-expert')?.domains).toEqual(['rust', 'async']);
});

test("a file of the operator's is neither overwritten nor taken back", () => {
  const { root, draft } = drafted();
  const paths = draft.files.map(({ path }) => join(root, path));
  writeWhole(paths[2], 'Mine.');
  expect(() => writeRecruit(draft, root)).toThrow(refusal('file-exists'));
  removeRecruit(draft, root);
  expect(paths.map((path) => existsSync(path))).toEqual([false, false, true]);
  expect(readFileSync(paths[2], 'utf8')).toBe('Mine.');
});

test('a writer reviews nothing, a used name is passed over, and a model sets no hooks', () => {
  const { draft } = drafted({ access: 'write', prompt: `---\nhooks: {}\n---\n${PROMPT}` }, ['rust-engineer']);
  expect(draft.files.map(({ path }) => path)).toEqual([
    '.nexus/agent-memory/roles/rust-engineer-2/MEMORY.md',
    '.nexus/agents/rust-engineer-2.md',
  ]);
  expect(draft.files[1].text).not.toContain('hooks');
});
