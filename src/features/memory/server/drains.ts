import { Refusal } from '../../../protocol/refusal.ts';
import { table } from '../../../protocol/table.ts';
import { headline, visible } from '../../../protocol/text.ts';
import type { Handlers } from '../../../supervisor/commands/handler.ts';
import type { Team } from '../../../supervisor/team.ts';
import type { EditRow, PromptEdit, Signal } from '../records.ts';
import { trustOf } from '../rules/edits.ts';
import { applyEdit, editableRole, revertEdit, vetEdit } from './prompt-edit.ts';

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
        'An edit needs new, reason and signals. To delete text, put some words beside it in old and new.',
      );
    const clean = (text: string): string => team.secrets.forCommitting(text).trim();
    const edit = { role, old: old.trim(), new: clean(written), reason: clean(reason), signals };
    const id = team.decide('editProposed', { ...edit, diff: vetEdit(roster, edit) }, caller);
    return { data: { id }, text: `${id} passes the contracts, and is with the operator. Do not wait for the answer.` };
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
    return { data: { id, path }, text: `Reverted ${id}. Agents that run keep their prompt until \`reload\`.` };
  },
};

/** The operator has said yes. Gives what to tell them. */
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
