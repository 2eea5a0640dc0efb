import { existsSync, readFileSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { commitId, fileAt, listFiles } from '../../../git/history.ts';
import { agentNamed } from '../../../kernel/index.ts';
import type { Entry } from '../../../protocol/events.ts';
import { Refusal } from '../../../protocol/refusal.ts';
import { table } from '../../../protocol/table.ts';
import { headline, shortCommit } from '../../../protocol/text.ts';
import { isIndexed } from '../../../store/journal-index.ts';
import type { Handlers } from '../../../supervisor/commands/handler.ts';
import { workspaceOf } from '../../../supervisor/runners/workspace.ts';
import { keptSnapshot } from '../../../supervisor/screening/hold-back.ts';
import type { Team } from '../../../supervisor/team.ts';
import { isWithin, resolveLinks } from '../../../system/files.ts';
import { type Finding, statusOfFinding } from '../records.ts';
import { finderTask, findingText, foldFinding, type Judged } from '../rules/findings.ts';
import { checkPlace } from '../rules/place.ts';

/** Larger files are refused, because searching a file blocks every other command. */
const MAX_FILE_BYTES = 8 * 1024 * 1024;

export const FINDING_COMMANDS: Handlers<'finding' | 'findings' | 'validate'> = {
  async finding({ team }, input, { caller }) {
    const file = input.file.replace(/:\d+(?:[:-]\d+)?$/, '');
    const { commit, bytes } = await readPlace(team, caller, file);
    const place = checkPlace(bytes && decode(bytes), { ...input, file });
    const filed = await withLedger(team, team.journal.ofKind('finding.'), ({ findings: archived }) =>
      team.decide('fileFinding', { ...input, file, ...place, commit, archived }, caller),
    );
    if (filed.misplaced)
      throw new Refusal(
        'finding-refuted',
        `${filed.id} is refuted${commit ? ` at ${shortCommit(commit)}` : ''}. ${place.fault ?? ''} If you cited the wrong location, file the same claim with the right one to undo this verdict. Otherwise leave the claim out of your result.`,
      );
    return {
      data: { id: filed.id },
      text: `${filed.id} is filed, ${statusOfFinding(filed)}, at ${filed.file}:${filed.line}. Carry on. Another agent may check it after you finish, and the verdict will appear above your result.`,
    };
  },

  findings({ team }, { id }) {
    return withLedger(team, team.journal.ofKind('finding.'), ({ findings }) => {
      const chosen = findings.filter((finding) => id === undefined || finding.id === id.toLowerCase());
      const data = chosen.map((finding) => ({ ...finding, status: statusOfFinding(finding) }));
      if (id === undefined) return { data, text: listing(chosen) };
      if (!chosen[0])
        throw new Refusal('finding-not-found', `There is no finding "${headline(id, 20)}". \`findings\` lists them.`);
      return { data, text: inFull(chosen[0]) };
    });
  },

  validate({ team }, input, { caller }) {
    const left = team.decide('validate', input, caller);
    return {
      data: { left },
      text: `Recorded. ${left.length > 0 ? `Still to judge: ${left.join(', ')}.` : 'Now close.'}`,
    };
  },
};

/** Reads a file from the agent's commit, or from a snapshot of its edits. `bytes` is null if the file is missing. */
async function readPlace(
  team: Team,
  caller: string,
  file: string,
): Promise<{ commit: string | null; bytes: Buffer | null }> {
  const agent = agentNamed(team.state, caller);
  const task = finderTask(team.state, agent);
  const worktree = task.origin ? workspaceOf(team, agent) : team.checkout();
  const path = join(worktree.path, file);
  const unchecked = (why: string): Refusal =>
    new Refusal('not-a-source-file', `${file} ${why}, so no finding was filed. Name a source file in the project.`);
  const onDisk = existsSync(path) ? statSync(path) : null;
  if (onDisk && (!onDisk.isFile() || onDisk.size > MAX_FILE_BYTES)) throw unchecked('is a folder, or above 8 MB');
  if (!task.origin) {
    if (!isWithin(resolveLinks(path), resolveLinks(worktree.path))) throw unchecked('leads out of the project');
    return { commit: null, bytes: onDisk && readFileSync(path) };
  }
  const commit = await (task.access === 'write'
    ? keptSnapshot(team, worktree, `Snapshot of ${task.id} for a finding`).then((kept) => kept.commit)
    : commitId(worktree, 'HEAD'));
  const bytes = await fileAt(worktree, commit, file);
  // A miscapitalized or git-ignored path is an honest mistake, so refuse the finding without lowering the role's trust.
  const meant = !bytes && (await listFiles(worktree, commit)).find((each) => each.toLowerCase() === file.toLowerCase());
  if (meant && meant !== file)
    throw new Refusal('wrong-spelling', `No finding was filed: ${file} is spelled ${meant}. Use that path.`);
  if (!bytes && onDisk) throw unchecked('is not in the commit: git ignores it, or it is in a submodule');
  return { commit, bytes };
}

/** Decodes UTF-8 or UTF-16, so that a true quote from a UTF-16 source file is not refuted. */
function decode(bytes: Buffer): string {
  const mark = bytes.subarray(0, 2).toString('hex');
  return new TextDecoder({ fffe: 'utf-16le', feff: 'utf-16be' }[mark] ?? 'utf-8').decode(bytes);
}

function listing(findings: Finding[]): string {
  const rows = findings.map((finding) => [
    finding.id,
    statusOfFinding(finding),
    finding.severity,
    finding.role,
    `${finding.file}:${finding.line}`,
    headline(finding.claim, 60),
  ]);
  return table(['ID', 'VERDICT', 'SEVERITY', 'ROLE', 'PLACE', 'CLAIM'], rows, 'No agent has filed a finding yet.');
}

function inFull(finding: Finding): string {
  const { id, role, task, ruling, repeats } = finding;
  return [
    `${id} is ${statusOfFinding(finding).toUpperCase()}${ruling ? `, by ${ruling.by}. ${ruling.reason}` : '.'}`,
    `${role} filed it in ${task}.${repeats ? ` It repeats ${repeats}, so it does not count.` : ''}`,
    '',
    findingText(finding),
  ].join('\n');
}

export type Ledger = { findings: Finding[]; judged: (Judged & { seq: number; at: number })[] };

/** The entries that hold every verdict on a finding, a task or an outside claim, whatever the letter case of its id. */
export function entriesOn({ journal }: Team, id: string): AsyncIterable<Entry> {
  const wanted = id.toLowerCase();
  return isIndexed(id) ? journal.mentioning((name) => name.toLowerCase() === wanted) : journal.ofKind('finding.judged');
}

/**
 * Calls `use` with the findings and verdicts in `history`, a read of the journal that has not begun, and those added
 * during that read. A command that `use` runs therefore sees every earlier verdict, even if several arrive at once.
 */
export async function withLedger<Value>(
  team: Team,
  history: AsyncIterable<Entry>,
  use: (ledger: Ledger) => Value,
): Promise<Value> {
  const { seq } = team.state;
  const fresh: Entry[] = [];
  const dispose = team.entries.add((entry) => fresh.push(entry));
  const stored: Entry[] = [];
  try {
    for await (const entry of history) if (entry.seq <= seq) stored.push(entry);
  } finally {
    dispose();
  }
  return use(ledgerOf([...stored, ...fresh]));
}

function ledgerOf(entries: Entry[]): Ledger {
  const findings: Finding[] = [];
  const judged = new Map<string, Ledger['judged'][number]>();
  const enter = ({ seq, at }: Entry, row: Judged): void => {
    const key = JSON.stringify([row.role, row.task, row.id]);
    judged.delete(key);
    if (row.ruling) judged.set(key, { ...row, seq, at });
  };
  for (const entry of entries) {
    foldFinding(findings, entry);
    if (entry.type === 'task.judged' && entry.verdict) {
      const { task, role, verdict, reason } = entry;
      enter(entry, { id: task, task, role, repeats: null, ruling: { verdict, by: 'check', reason } });
    } else if (entry.type === 'finding.judged') {
      const { id, task, role, ruling, counts } = entry;
      const repeats = counts ? null : (findings.findLast((finding) => finding.id === id)?.repeats ?? null);
      enter(entry, { id, task, role, ruling, repeats });
    }
  }
  return { findings, judged: [...judged.values()] };
}
