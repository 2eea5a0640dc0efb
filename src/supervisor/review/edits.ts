// The operator's own changes to a goal, made while they review it.
import { existsSync, mkdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { basename, dirname, join } from 'node:path';
import { applyChange, commitTree } from '../../git/commits.ts';
import { blobsAt, diffFile, listChanges, readBlob } from '../../git/file-changes.ts';
import { type Checkout, git } from '../../git/git.ts';
import { commitId } from '../../git/history.ts';
import { withIndexCopy } from '../../git/index-copy.ts';
import { treeOfCommit } from '../../git/objects.ts';
import { rawPath } from '../../git/paths.ts';
import { overlay } from '../../git/staging.ts';
import { commitMessage, findAgent, requireEditable } from '../../kernel/index.ts';
import { OPERATOR } from '../../protocol/agent.ts';
import type { Answer, Data } from '../../protocol/answers.ts';
import type { Input } from '../../protocol/commands.ts';
import { Refusal } from '../../protocol/refusal.ts';
import { type ChangedFile, readPlace, type Span } from '../../protocol/review.ts';
import type { Task } from '../../protocol/task.ts';
import { headline, visible } from '../../protocol/text.ts';
import { sha256 } from '../../system/digest.ts';
import { readIfPresent, writeWhole } from '../../system/files.ts';
import { lookUpTask } from '../archive.ts';
import { changingGoal, placeGoal } from '../landing/finished-goal.ts';
import type { Runtime } from '../runtime.ts';
import { commitWork } from '../screening/hold-back.ts';
import type { Team } from '../team.ts';
import { spanOf } from './span.ts';

export async function drop(
  runtime: Runtime,
  { id, lines: place, sinceReview, blob }: Input<'drop'>,
): Promise<Answer<Data['drop']>> {
  const { team } = runtime;
  const project = team.checkout();
  const changes = async (goal: Task, commit?: string): Promise<Span & { files: ChangedFile[] }> => {
    const span = await spanOf(team, goal, sinceReview);
    if (!span) throw new Refusal('file-not-found', `${id} has changed nothing.`);
    return { ...span, files: await listChanges(project, { from: span.from, to: commit ?? span.to }, true) };
  };
  const written = readPlace(place);
  // A file's own name may end like a line number.
  const isName =
    written.lines && (await changes(await editableGoal(team, id))).files.some((each) => each.path === place);
  const { file: path, lines } = isName ? { file: place, lines: null } : written;
  const what = `${lines ? `the hunk at ${visible(path)}:${lines[0]}` : `the change to ${visible(path)}`}`;
  const text = await changeGoal(runtime, id, `dropped ${what}`, async (goal, commit) => {
    const { from, files } = await changes(goal, commit);
    const file = files.find((each) => each.path === path);
    if (!file)
      throw new Refusal(
        'file-not-found',
        `${id} does not change ${headline(path, 200)}. \`changes ${id}\` lists its files.`,
      );
    if (blob && blob !== (file.after ?? file.before))
      throw new Refusal('goal-changed', `${visible(path)} has changed since you read it, so nothing was dropped.`);
    const paths = [...new Set([path, file.oldPath ?? path])];
    const content = lines && (await withoutHunks(project, file, lines));
    // The one hunk of a new file, a deleted file or a link is the whole of it.
    const isWhole = !file.before || !file.after || file.remark?.includes('link');
    const tree =
      content && !isWhole
        ? await withFile(project, commit, path, content)
        : await overlay(project, commit, from, paths.map(rawPath));
    const changed = await listChanges(project, { from: commit, to: tree }, false);
    const other = changed
      .flatMap((each) => [each.path, each.oldPath ?? each.path])
      .find((each) => !paths.includes(each));
    if (other) throw new Refusal('conflict', `That would undo ${visible(other)} too. Drop that file first.`);
    if (changed.length === 0)
      throw new Refusal(
        'cannot-edit',
        `${visible(path)} cannot be dropped: its name is not UTF-8. Ask for it with \`amend ${id}\`.`,
      );
    return tree;
  });
  return { data: { id, file: path }, text: `Dropped ${what}. ${text}` };
}

/** Undoes the hunks within a range of the new lines. A hunk that only deletes stands at the line before it. */
async function withoutHunks(
  project: Checkout,
  { path, before, after, folded }: ChangedFile,
  [first, last]: [number, number],
): Promise<Buffer> {
  const hunks = folded === 'submodule' ? [] : (await diffFile(project, before, after)).hunks;
  if (hunks.length === 0)
    throw new Refusal('line-not-found', `${visible(path)} has no changed lines. Leave out the line to drop the file.`);
  const at = (slack: number): typeof hunks =>
    hunks.filter(([, , start, count]) =>
      count > 0 ? start < last && start + count >= first : start <= last && start + slack >= first,
    );
  const chosen = at(0).length > 0 ? at(0) : at(1);
  if (chosen.length === 0) {
    const starts = hunks.slice(0, 20).map(([, , start]) => start + 1);
    throw new Refusal(
      'line-not-found',
      `${visible(path)} has no change at line ${first}. Its hunks start at ${starts.join(', ')}.`,
    );
  }
  // One character for each byte keeps any encoding and line ending as it is.
  const linesOf = async (id: string | null): Promise<string[]> =>
    (await readBlob(project, id)).toString('latin1').split(/(?<=\n)/);
  const [old, now] = await Promise.all([linesOf(before), linesOf(after)]);
  for (const [oldStart, oldCount, start, count] of chosen.toReversed())
    now.splice(start, count, old.slice(oldStart, oldStart + oldCount).join(''));
  return Buffer.from(now.join(''), 'latin1');
}

/** The copy stays until it has been saved, so an edit that cannot be added is not lost. */
export async function edit(
  runtime: Runtime,
  { id, file: given, save, discard }: Input<'edit'>,
): Promise<Answer<Data['edit']>> {
  const { team } = runtime;
  const project = team.checkout();
  const { file } = readPlace(given);
  const goal = await editableGoal(team, id);
  const folder = join(team.project.state, 'edits', `${goal.id}-${sha256(file).slice(0, 12)}`);
  const [path, note] = [join(folder, 'copy', basename(file)), join(folder, 'commit')];
  if (discard) {
    rmSync(folder, { recursive: true, force: true });
    return { data: { id, path }, text: `Your copy of ${visible(file)} is deleted.` };
  }
  const copied = existsSync(path) ? readIfPresent(note) : null;
  const edited = copied && (await withFile(project, copied, file, readFileSync(path)));
  const hasEdits = copied && edited !== (await treeOfCommit(project, copied));
  if (!save) {
    if (!hasEdits) await copyOut(project, await commitId(project, `refs/heads/${goal.branch}`), file, path, note);
    return {
      data: { id, path },
      text: `${hasEdits ? 'Your copy has earlier edits, which --discard deletes. ' : ''}Edit ${path}, then run: edit ${id} ${visible(file)} --save`,
    };
  }
  if (!copied || !edited)
    throw new Refusal('file-not-found', `There is no copy to save. \`edit ${id} ${visible(file)}\` makes one.`);
  const what = `edited ${visible(file)}`;
  const text = !hasEdits
    ? 'The file is unchanged.'
    : await changeGoal(runtime, id, what, async (_, onto) => {
        const { tree, conflicts } = await applyChange(project, { from: copied, to: edited, onto });
        if (conflicts.length === 0) return tree;
        throw new Refusal(
          'conflict',
          `${id} has since changed the same lines, so your edits stay in ${path}. \`edit --discard\` starts again.`,
        );
      });
  rmSync(folder, { recursive: true });
  return { data: { id, path }, text: hasEdits ? `Saved ${visible(file)}. ${text}` : text };
}

async function copyOut(project: Checkout, version: string, file: string, path: string, note: string): Promise<void> {
  const [blob] = await blobsAt(project, [{ version, file }]);
  if (!blob) throw new Refusal('file-not-found', `The goal has no file ${headline(file, 200)}.`);
  if ((await modeOf(project, version, file)) === '120000')
    throw new Refusal('cannot-edit', `${visible(file)} is a symbolic link. Edit the file that it points to.`);
  mkdirSync(dirname(path), { recursive: true });
  writeFileSync(path, await readBlob(project, blob));
  writeWhole(note, version);
}

/** The tree of `commit` with other content in one of its files. */
async function withFile(project: Checkout, commit: string, path: string, content: Buffer): Promise<string> {
  const blob = await git(project, ['hash-object', '-w', '--no-filters', '--stdin'], { input: content });
  const mode = await modeOf(project, commit, path);
  return withIndexCopy(project, async (index) => {
    await git(project, ['read-tree', commit], { index });
    await git(project, ['update-index', '--cacheinfo', mode, blob, path], { index });
    return git(project, ['write-tree'], { index });
  });
}

async function modeOf(project: Checkout, commit: string, path: string): Promise<string> {
  return (await git(project, ['ls-tree', commit, '--', path])).slice(0, 6);
}

async function editableGoal(team: Team, id: string): Promise<Task> {
  const goal = await lookUpTask(team, id);
  if (goal.parent) throw new Refusal('not-a-goal', `${id} is a subtask. Change its goal, ${goal.goal}.`);
  requireEditable(team.state, goal);
  return goal;
}

/** Commits the tree that `treeFrom` makes of a goal's files, and submits the goal again. */
async function changeGoal(
  runtime: Runtime,
  id: string,
  what: string,
  treeFrom: (goal: Task, commit: string) => Promise<string>,
): Promise<string> {
  const { team } = runtime;
  await changingGoal(runtime, await editableGoal(team, id), async () => {
    const goal = await editableGoal(team, id);
    const { origin, base, branch } = goal;
    if (!origin || !base || !branch) throw new Error(`${id} has no branch.`);
    const path = goal.access === 'write' && findAgent(team.state, goal.agent)?.workspace?.path;
    const parent =
      goal.commit ??
      goal.submission?.commit ??
      (path
        ? (await commitWork(team, team.checkout(path), { goal: id, branch, base }, commitMessage(goal))).commit
        : (goal.tip ?? base));
    const commit = await commitTree(team.checkout(), await treeFrom(goal, parent), [parent], `The operator ${what}`);
    const change = { id, what, footing: { origin, base, commit, conflicts: [] } };
    team.rehearse('edited', change, OPERATOR);
    await placeGoal(team, goal, commit);
    team.decide('edited', change, OPERATOR);
  });
  return `${id} is being checked again.`;
}
