import { existsSync, readFileSync } from 'node:fs';
import { expect, test } from 'vitest';
import { applyEdit, editableRole, revertEdit, vetEdit } from '../../../src/features/memory/server/drains.ts';
import { loadRoster } from '../../../src/roster/roster.ts';
import { refusal } from '../../refusal.ts';
import { file, project } from '../../roster/project.ts';

const role = 'go-expert';

test('edits to a built-in role are reverted in any order, and the last takes the copy with it', () => {
  const { root, env } = project();
  const roster = () => loadRoster(root, env);
  const [line] = editableRole(roster(), role).prompt.split('\n');
  const edits = [
    { role, old: '', new: 'Vet first.' },
    { role, old: line, new: `${line} Costs $& more.` },
    { role, old: '', new: 'Then test.' },
  ];
  expect(vetEdit(roster(), edits[0])).toMatch(/^--- go-expert.md\n.*\n\+Vet first.\n$/s);
  // The second round is what a crash before the journal heard of it would bring.
  const [path] = [...edits, ...edits].map((edit) => applyEdit(roster(), edit, root));
  expect(readFileSync(path, 'utf8')).toMatch(/^---\nname: go-expert.*\$& more\.\n.*\.\n\nVet first.\n\nThen test.\n$/s);
  for (const edit of edits) revertEdit(roster(), edit, root);
  expect(existsSync(path)).toBe(false);
});

test("an edit that breaks a contract, fits nowhere or is to the user's Claude Code files is refused", () => {
  const { root, env } = project({ '.claude/agents/mine.md': file() });
  const vet = (edit: object) => () => vetEdit(loadRoster(root, env), { role, old: '', new: 'Vet.', ...edit });
  expect(vet({ new: 'More. '.repeat(300) })).toThrow(refusal('breaks-contracts'));
  expect(vet({ new: '### MEMORY HANDOFF' })).toThrow(refusal('breaks-contracts'));
  expect(vet({ old: 'access: read', new: 'access: write' })).toThrow(refusal('text-not-unique', '0'));
  expect(vet({ role: 'mine' })).toThrow(refusal('users-file'));
});

test("a revert keeps the operator's own changes, and refuses where they have rewritten the edit", () => {
  const { root, env, write } = project({ '.nexus/agents/tuner.md': file('', 'Do it well.').replaceAll('\n', '\r\n') });
  const edit = { role: 'tuner', old: 'well', new: 'twice' };
  const path = applyEdit(loadRoster(root, env), edit, root);
  expect(readFileSync(path, 'utf8')).toContain('Do it twice.\r\n');
  write('.nexus/agents/tuner.md', file('', 'Do it thrice.'));
  expect(() => revertEdit(loadRoster(root, env), edit, root)).toThrow(refusal('prompt-changed'));
  write('.nexus/agents/tuner.md', file('', 'Do it twice. Mine.'));
  revertEdit(loadRoster(root, env), edit, root);
  expect(readFileSync(path, 'utf8')).toBe(file('', 'Do it well. Mine.'));
});
