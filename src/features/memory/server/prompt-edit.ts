import { existsSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { createTwoFilesPatch, FILE_HEADERS_ONLY } from 'diff';
import { Refusal } from '../../../protocol/refusal.ts';
import type { Role } from '../../../protocol/role.ts';
import { headline } from '../../../protocol/text.ts';
import { checkNewcomer, type Roster } from '../../../roster/contracts.ts';
import { ownFolder } from '../../../roster/folders.ts';
import { builtInNames } from '../../../roster/roles.ts';
import { readText } from '../../../system/files.ts';
import { insideProject } from '../../../system/inside.ts';
import { packagePath } from '../../../system/package.ts';
import type { PromptEdit } from '../records.ts';
import { save } from './writes.ts';

type Swap = Pick<PromptEdit, 'role' | 'old' | 'new'>;
type Editable = Role & { path: string };

export function editableRole({ roles }: Roster, name: string): Editable {
  const role = roles.find((candidate) => candidate.name === name);
  if (!role?.path)
    throw new Refusal('role-not-found', `There is no role named "${headline(name, 40)}" with a file to edit.`);
  if (role.source !== 'built-in' && role.source !== 'project')
    throw new Refusal(
      'users-file',
      `${name} is one of the user's Claude Code files, which are never edited. Say what you would change.`,
    );
  return { ...role, path: role.path };
}

/** The edit as a diff. Refuses one that does not fit the prompt, or that breaks a contract. */
export function vetEdit(roster: Roster, edit: Swap): string {
  const role = editableRole(roster, edit.role);
  if (isMade(role.prompt, edit)) throw new Refusal('no-change', `The prompt of ${role.name} says that already.`);
  const prompt = edited(roster, role, edit);
  const file = `${role.name}.md`;
  return createTwoFilesPatch(file, file, `${role.prompt}\n`, `${prompt}\n`, undefined, undefined, {
    context: 3,
    headerOptions: FILE_HEADERS_ONLY,
  });
}

/** The prompt may have changed since the edit was vetted, so it is vetted again. Safe to repeat after a crash. */
export function applyEdit(roster: Roster, edit: Swap, projectRoot: string): string {
  const role = editableRole(roster, edit.role);
  return isMade(role.prompt, edit) ? role.path : writePrompt(role, edited(roster, role, edit), projectRoot);
}

/** Undoes this edit alone: what has been changed elsewhere in the prompt stays. */
export function revertEdit(roster: Roster, edit: Swap, projectRoot: string): string {
  const role = editableRole(roster, edit.role);
  if (edit.old ? !isMade(role.prompt, edit) && role.prompt.includes(edit.old) : role.source === 'built-in')
    return role.path;
  const written = edit.old ? edit.new : `\n\n${edit.new}`;
  if (occurrences(role.prompt, written) !== 1)
    throw new Refusal(
      'prompt-changed',
      `That part of ${role.path} has changed since. Revert the later edit first, or edit it by hand.`,
    );
  return writePrompt(role, replaced(role.prompt, written, edit.old), projectRoot);
}

function edited(roster: Roster, role: Editable, edit: Swap): string {
  const found = edit.old ? occurrences(role.prompt, edit.old) : 1;
  if (found !== 1)
    throw new Refusal(
      'text-not-unique',
      `The text to replace is in the prompt of ${role.name} ${found} times; expected once, exactly as it is there.`,
    );
  const prompt = edit.old ? replaced(role.prompt, edit.old, edit.new) : `${role.prompt}\n\n${edit.new}`;
  if (occurrences(prompt, edit.new) !== 1)
    throw new Refusal(
      'text-not-unique',
      'The new text would be in the prompt twice, so it could not be reverted. Take in a word beside it.',
    );
  // A project's copy of a built-in role is held to the contracts of the original.
  const held = { ...role, generated: role.generated || builtInNames().includes(role.name) };
  const before = checkNewcomer(held, roster);
  const breaches = checkNewcomer({ ...held, prompt }, roster).filter(
    ({ contract, problem }) =>
      !before.some(
        (old) => old.problem === problem || (old.contract === contract && /^(size|substance)$/.test(contract)),
      ),
  );
  if (breaches.length > 0)
    throw new Refusal(
      'breaks-contracts',
      `The edit breaks the contracts. ${breaches.map(({ problem }) => problem).join(' ')}`,
    );
  return prompt;
}

/** Only the text beneath the front matter changes, so an edit can give a role no access and no power. */
function writePrompt(role: Editable, prompt: string, projectRoot: string): string {
  const source = readText(role.path);
  const start = source.lastIndexOf(role.prompt);
  if (start === -1)
    throw new Refusal(
      'prompt-changed',
      `${role.path} holds control characters, or has just changed. Mend it, and try again.`,
    );
  const text = source.slice(0, start) + prompt + source.slice(start + role.prompt.length);
  const path =
    role.source === 'built-in'
      ? insideProject(projectRoot, join(ownFolder(projectRoot), `${role.name}.md`))
      : role.path;
  if (path !== role.path && existsSync(path)) throw new Refusal('name-taken', `${path} holds another role. Rename it.`);
  // A copy that no longer differs would only hide upgrades.
  if (builtInNames().includes(role.name) && text === readText(packagePath('agents', `${role.name}.md`))) rmSync(path);
  else save(path, text);
  return path;
}

function isMade(prompt: string, edit: Swap): boolean {
  return prompt.includes(edit.new) && (edit.new.includes(edit.old) || !prompt.includes(edit.old));
}

function occurrences(text: string, part: string): number {
  return text.split(part).length - 1;
}

function replaced(text: string, old: string, replacement: string): string {
  return text.split(old).join(replacement);
}
