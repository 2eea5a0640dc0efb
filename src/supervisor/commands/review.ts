import { describeObjects } from '../../git/blobs.ts';
import { blobsAt, filesChanging, listChanges, readBlob } from '../../git/file-changes.ts';
import { type Checkout, git } from '../../git/git.ts';
import { containsCommit } from '../../git/history.ts';
import { buildersOf, goalOf, proofOf, titleOf } from '../../kernel/index.ts';
import type { Input } from '../../protocol/commands.ts';
import { Refusal } from '../../protocol/refusal.ts';
import {
  type ChangedFile,
  type Changes,
  fileText,
  type LineComment,
  linesIn,
  noteHeading,
  placeText,
  readPlace,
} from '../../protocol/review.ts';
import type { Task } from '../../protocol/task.ts';
import { headline, visible } from '../../protocol/text.ts';
import { lookUpTask, tasksOfGoal } from '../archive.ts';
import { drop, edit } from '../review/edits.ts';
import { lastReviews, marginOf } from '../review/margin.ts';
import { requireOwnFiles, spanOf } from '../review/span.ts';
import type { Team } from '../team.ts';
import type { Handlers } from './handler.ts';

/** Counting lines reads every file. With more than this, a dashboard shows the list first. */
const COUNTED_AT_ONCE = { files: 300, bytes: 4 * 1024 * 1024 };
/** How much of the commented code is quoted. The builder has the file. */
const QUOTED = { lines: 40, characters: 400 };

export const REVIEW_COMMANDS: Handlers<'changes' | 'comment' | 'uncomment' | 'drop' | 'edit'> = {
  async changes({ team }, input) {
    const data = await changesIn(team, input);
    const notes = data.notes.map(
      (note) => `${placeText(note)}: ${noteHeading(note)}\n${indented(note.text, note.comment?.reply)}`,
    );
    const files = data.files.filter(({ before, after, oldPath, remark }) => before !== after || oldPath || remark);
    const text = [
      files.map(fileText).join('\n') || `${input.id} has changed nothing${input.search ? ' that has this text' : ''}.`,
      ...notes,
    ].join('\n\n');
    return { data, text };
  },

  async comment({ team }, input, { caller }) {
    const task = await lookUpTask(team, input.id);
    const comment = await placeComment(team, task, input);
    const id = team.decide('comment', { id: task.id, comment, replace: input.replace }, caller);
    return { data: { id }, text: `${id} is on ${placeText(comment)}. \`amend ${task.goal}\` sends your comments.` };
  },

  uncomment({ team }, input, { caller }) {
    team.decide('uncomment', input, caller);
    return { data: { id: input.comment }, text: `Deleted ${input.comment}.` };
  },

  drop,
  edit,
};

async function changesIn(team: Team, { id, sinceReview = false, search, full }: Input<'changes'>): Promise<Changes> {
  const project = team.checkout();
  const task = await lookUpTask(team, id);
  requireOwnFiles(task);
  const [goal, tasks, span] = await Promise.all([
    lookUpTask(team, task.goal),
    tasksOfGoal(team, task.goal),
    spanOf(team, task, sinceReview),
  ]);
  let files = span ? await listChanges(project, span, false) : [];
  const isPartial = !full && (await isLarge(project, files));
  if (span && !isPartial) files = await listChanges(project, span, true);
  const notes = span && !search ? await marginOf(team, goal, tasks, span, files) : [];
  if (span && search) {
    const found = new Set(await filesChanging(project, span, search));
    files = files.filter(({ path }) => found.has(path) || path.toLowerCase().includes(search.toLowerCase()));
  }
  const reviews = task.parent ? [] : lastReviews(tasks);
  return {
    ...(span ?? { from: '', to: '' }),
    id,
    goal: goal.id,
    title: titleOf(task, 200),
    summary: task.result ?? task.closing?.summary ?? '',
    proof: proofOf(task) ?? null,
    reviews: reviews.flatMap(({ role, review }) =>
      review ? { role, verdict: review.verdict, notes: review.notes, commit: review.commit } : [],
    ),
    wasSentBack: task.sentBack !== undefined,
    sinceReview,
    isPartial,
    files,
    notes,
  };
}

async function isLarge(project: Checkout, files: ChangedFile[]): Promise<boolean> {
  if (files.length > COUNTED_AT_ONCE.files) return true;
  const sizes = await describeObjects(
    project,
    files.flatMap(({ before, after }) => after ?? before ?? []),
  );
  return [...sizes.values()].reduce((sum, { bytes }) => sum + bytes, 0) > COUNTED_AT_ONCE.bytes;
}

function indented(text: string, reply: string | null | undefined): string {
  return visible(reply ? `${text}\nReply: ${reply}` : text).replace(/^/gm, '  ');
}

async function placeComment(
  team: Team,
  task: Task,
  input: Input<'comment'>,
): Promise<Omit<LineComment, 'id' | 'round' | 'reply'>> {
  const project = team.checkout();
  requireOwnFiles(task);
  const { file, lines } = readPlace(input.lines);
  if (!lines)
    throw new Refusal(
      'invalid-input',
      `Give the line too, as in ${headline(file, 200)}:12 or ${headline(file, 200)}:12-15.`,
    );
  const span = await spanOf(team, task);
  const renamed = span && input.old ? (await listChanges(project, span, true)).find(({ path }) => path === file) : null;
  const [after, before] = span
    ? await blobsAt(project, [
        { version: span.to, file },
        { version: span.from, file: renamed?.oldPath ?? file },
      ])
    : [];
  // A deleted file has only its old lines.
  const old = input.old ?? (!after && !input.blob);
  const blob = input.blob ?? (old ? before : after);
  if (!span || !blob)
    throw new Refusal(
      'file-not-found',
      `${task.id} has no file ${headline(file, 200)}. Give its path from the repository's top, as \`changes ${task.id}\` does.`,
    );
  const bytes = await readBlob(project, blob);
  if (bytes.subarray(0, 8000).includes(0))
    throw new Refusal('line-not-found', `${visible(file)} is binary, so it has no lines.`);
  const all = linesIn(bytes.toString());
  const [line, endLine] = lines;
  if (line < 1 || endLine > all.length) {
    const range = all.length > 0 ? `has lines 1-${all.length}` : 'is empty';
    throw new Refusal('line-not-found', `${visible(file)} ${range}, so there is no line ${line < 1 ? line : endLine}.`);
  }
  const code = all.slice(line - 1, Math.min(endLine, line - 1 + QUOTED.lines)).map((text) => {
    const shown = visible(text.replace(/\r$/, '').slice(0, QUOTED.characters));
    return text.length > QUOTED.characters + 1 ? `${shown}…` : shown;
  });
  if (endLine - line >= QUOTED.lines) code.push('…');
  const builder = task.parent
    ? task.id
    : await builderOf(team, task, file, blob === after ? { commit: span.to, line } : null);
  return { file, line, endLine, old, blob, code: code.join('\n'), text: input.text, builder };
}

/** The subtask that wrote a line, or else the last that changed its file. */
async function builderOf(
  team: Team,
  goal: Task,
  file: string,
  at: { commit: string; line: number } | null,
): Promise<string | null> {
  const project = team.checkout();
  const builders = buildersOf(team.state, goalOf(team.state, goal.id)).filter(({ touched }) => touched.includes(file));
  if (at && builders.length > 1 && goal.access !== 'write') {
    const blame = await git(project, [
      'blame',
      '--porcelain',
      '--no-textconv',
      '--ignore-revs-file=',
      `-L${at.line},${at.line}`,
      at.commit,
      '--',
      file,
    ]);
    const [commit = ''] = blame.split(' ', 1);
    for (const { id, base, commit: end } of builders)
      if ((await containsCommit(project, end, commit)) && !(await containsCommit(project, base, commit))) return id;
  }
  return builders.at(-1)?.id ?? null;
}
