import { existsSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { createTwoFilesPatch, FILE_HEADERS_ONLY } from 'diff';
import { Refusal } from '../../../protocol/refusal.ts';
import type { Role } from '../../../protocol/role.ts';
import { table } from '../../../protocol/table.ts';
import { headline, visible } from '../../../protocol/text.ts';
import { checkNewRole, type Roster } from '../../../roster/contracts.ts';
import { ownFolder } from '../../../roster/folders.ts';
import { builtInNames } from '../../../roster/roles.ts';
import type { Handlers } from '../../../supervisor/commands/handler.ts';
import type { Team } from '../../../supervisor/team.ts';
import { insideProject, readText } from '../../../system/files.ts';
import { packagePath } from '../../../system/package.ts';
import type { EditRow, PromptEdit, Signal } from '../records.ts';
import { trustOf } from '../rules/learning.ts';
import { save } from './files.ts';

export const DRAIN_COMMANDS: Handlers<'signals' | 'drain' | 'edit-prompt' | 'edits' | 'edits revert'> = {
  signals({ team }) {
    const data = team.state.memory.signals;
    const rows = data.map((each) => [each.id, each.kind, each.task, each.role, stageOf(each), headline(each.text, 70)]);
    return { data, text: table(['ID', 'KIND', 'TASK', 'ROLE', 'STATE', 'TEXT'], rows, 'No signal waits.') };
  },

  drain({ team }, _input, { caller }) {
    team.reloadRoles();
    const ids = team.decide('drain', null, caller);
    return { data: { ids }, text: `Draining, as ${ids.join(' and ')}.` };
  },

  'edit-prompt'({ team }, { role, old = '', new: written, reason, signals }, { caller }) {
    team.reloadRoles();
    const { roster } = team.settings;
    if (written === undefined && !old) return { data: { id: null }, text: editableRole(roster, role).prompt };
    if (written === undefined || !reason || !signals)
      throw new Refusal(
        'incomplete-edit',
        'An edit needs `new`, `reason` and `signals`. To delete text, give it with its neighbouring words as `old`, and only those words as `new`.',
      );
    const clean = (text: string): string => team.secrets.forCommitting(text).trim();
    const edit = { role, old: old.trim(), new: clean(written), reason: clean(reason), signals };
    const id = team.decide('editProposed', { ...edit, diff: vetEdit(roster, edit) }, caller);
    return {
      data: { id },
      text: `Edit ${id} is valid, and awaits the operator's approval. Do not wait for the answer.`,
    };
  },

  async edits({ team }, { id }) {
    if (id !== undefined) {
      const edit = await editWith(team, id);
      const heading = `${edit.id}, to ${edit.role}: ${edit.state}${edit.before ? `. Trust ${trustText(edit)}` : ''}`;
      return { data: [edit], text: visible(`${heading}\n${edit.reason}\n\n${edit.diff.trimEnd()}`) };
    }
    const data = await allEdits(team);
    const rows = data.map((edit) => [edit.id, edit.role, edit.state, trustText(edit), headline(edit.reason, 50)]);
    return { data, text: table(['ID', 'ROLE', 'STATE', 'TRUST', 'REASON'], rows, 'No prompt edit has been proposed.') };
  },

  async 'edits revert'({ team }, { id }, { caller }) {
    const edit = await editWith(team, id);
    if (edit.state !== 'applied')
      throw new Refusal('edit-not-applied', `${edit.id} is ${edit.state}, so there is nothing to revert.`);
    team.reloadRoles();
    const path = team.settings.writeForOperator(() => revertEdit(team.settings.roster, edit, team.project.root));
    team.decide('editReverted', edit, caller);
    return { data: { id, path }, text: `Reverted ${id}. Running agents keep their prompt until \`reload\`.` };
  },
};

export function acceptEdit(team: Team, edit: PromptEdit): string {
  team.reloadRoles();
  const path = team.settings.writeForOperator(() => applyEdit(team.settings.roster, edit, team.project.root));
  return ` It is in ${path}, and \`edits revert ${edit.id}\` undoes it.`;
}

function stageOf({ stage, heldBy }: Signal): string {
  return heldBy ? `in ${heldBy}` : stage;
}

function trustText({ before, after }: EditRow): string {
  if (!before || !after) return '';
  const since = (['confirmed', 'partial', 'refuted'] as const)
    .filter((verdict) => after[verdict] > before[verdict])
    .map((verdict) => `${after[verdict] - before[verdict]} ${verdict}`);
  return `${before.weight.toFixed(2)} before, ${after.weight.toFixed(2)} after (${since.join(', ') || 'no verdict'} since)`;
}

async function editWith(team: Team, id: string): Promise<EditRow> {
  const edit = (await allEdits(team)).find((candidate) => candidate.id === id);
  if (!edit) throw new Refusal('edit-not-found', `There is no edit "${headline(id, 20)}". \`edits\` lists them.`);
  return edit;
}

async function allEdits(team: Team): Promise<EditRow[]> {
  const rows = new Map<string, EditRow>();
  const set = (id: string, fields: Partial<EditRow>): void => void Object.assign(rows.get(id) ?? {}, fields);
  for await (const entry of team.journal.ofKind('edit.')) {
    if (entry.type === 'edit.proposed')
      rows.set(entry.edit.id, { ...entry.edit, diff: entry.diff, state: 'proposed', before: null, after: null });
    else if (entry.type === 'edit.declined') set(entry.id, { state: 'declined' });
    else if (entry.type === 'edit.applied') set(entry.id, { state: 'applied', before: entry.trust });
    else if (entry.type === 'edit.reverted') set(entry.id, { state: 'reverted', after: entry.trust });
  }
  return [...rows.values()].map((row) =>
    row.state === 'applied' ? { ...row, after: trustOf(team.state, row.role) } : row,
  );
}

type Swap = Pick<PromptEdit, 'role' | 'old' | 'new'>;
type Editable = Role & { path: string };

export function editableRole({ roles }: Roster, name: string): Editable {
  const role = roles.find((candidate) => candidate.name === name);
  if (!role?.path)
    throw new Refusal('role-not-found', `There is no role named "${headline(name, 40)}" with a file to edit.`);
  if (role.source !== 'built-in' && role.source !== 'project')
    throw new Refusal(
      'users-file',
      `${name} is one of the user's Claude Code files, which are never edited. Describe the change in your result.`,
    );
  return { ...role, path: role.path };
}

/** Returns the edit as a diff. Throws if it does not match the prompt or makes the role invalid. */
export function vetEdit(roster: Roster, edit: Swap): string {
  const role = editableRole(roster, edit.role);
  if (isApplied(role.prompt, edit))
    throw new Refusal('no-change', `The prompt of ${role.name} already contains this edit.`);
  const prompt = edited(roster, role, edit);
  const file = `${role.name}.md`;
  return createTwoFilesPatch(file, file, `${role.prompt}\n`, `${prompt}\n`, undefined, undefined, {
    context: 3,
    headerOptions: FILE_HEADERS_ONLY,
  });
}

/** Validates the edit again, since the prompt may have changed, and writes it. Safe to repeat after a crash. */
export function applyEdit(roster: Roster, edit: Swap, projectRoot: string): string {
  const role = editableRole(roster, edit.role);
  return isApplied(role.prompt, edit) ? role.path : writePrompt(role, edited(roster, role, edit), projectRoot);
}

export function revertEdit(roster: Roster, edit: Swap, projectRoot: string): string {
  const role = editableRole(roster, edit.role);
  if (edit.old ? !isApplied(role.prompt, edit) && role.prompt.includes(edit.old) : role.source === 'built-in')
    return role.path;
  const written = edit.old ? edit.new : `\n\n${edit.new}`;
  if (occurrences(role.prompt, written) !== 1)
    throw new Refusal(
      'prompt-changed',
      `The edited part of ${role.path} has changed since this edit. Revert the later edit first, or change the file by hand.`,
    );
  return writePrompt(role, replaced(role.prompt, written, edit.old), projectRoot);
}

function edited(roster: Roster, role: Editable, edit: Swap): string {
  const found = edit.old ? occurrences(role.prompt, edit.old) : 1;
  if (found !== 1)
    throw new Refusal(
      'text-not-unique',
      `The text to replace is in the prompt of ${role.name} ${found} times; expected once. Quote a unique passage exactly.`,
    );
  const prompt = edit.old ? replaced(role.prompt, edit.old, edit.new) : `${role.prompt}\n\n${edit.new}`;
  if (occurrences(prompt, edit.new) !== 1)
    throw new Refusal(
      'text-not-unique',
      'The new text would be in the prompt twice, so it could not be reverted. Include a neighbouring word.',
    );
  // Validate a project's copy of a built-in role as strictly as the original.
  const held = { ...role, generated: role.generated || builtInNames().includes(role.name) };
  const before = checkNewRole(held, roster);
  const breaches = checkNewRole({ ...held, prompt }, roster).filter(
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

/** Replaces only the text below the front matter, so that an edit cannot change a role's access or permissions. */
function writePrompt(role: Editable, prompt: string, projectRoot: string): string {
  const source = readText(role.path);
  const start = source.lastIndexOf(role.prompt);
  if (start === -1)
    throw new Refusal(
      'prompt-changed',
      `${role.path} holds control characters, or has just changed. Fix the file, and try again.`,
    );
  const text = source.slice(0, start) + prompt + source.slice(start + role.prompt.length);
  const path =
    role.source === 'built-in'
      ? insideProject(projectRoot, join(ownFolder(projectRoot), `${role.name}.md`))
      : role.path;
  if (path !== role.path && existsSync(path)) throw new Refusal('name-taken', `${path} holds another role. Rename it.`);
  // Delete a copy that equals the built-in role, since it would only hide future upgrades of that role.
  if (builtInNames().includes(role.name) && text === readText(packagePath('agents', `${role.name}.md`))) rmSync(path);
  else save(path, text);
  return path;
}

function isApplied(prompt: string, edit: Swap): boolean {
  return prompt.includes(edit.new) && (edit.new.includes(edit.old) || !prompt.includes(edit.old));
}

function occurrences(text: string, part: string): number {
  return text.split(part).length - 1;
}

function replaced(text: string, old: string, replacement: string): string {
  return text.split(old).join(replacement);
}
