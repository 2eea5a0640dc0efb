import { describeObjects } from '../../git/blobs.ts';
import { blobsAt, hunksBetween, readBlob } from '../../git/file-changes.ts';
import { type Amendment, concernsOf, findTask, pendingComments, proofOf } from '../../kernel/index.ts';
import { SUPERVISOR } from '../../protocol/agent.ts';
import { type NamedTest, testTitle } from '../../protocol/proof.ts';
import {
  type ChangedFile,
  type CitedNote,
  followLines,
  type Hunk,
  linesIn,
  type MarginNote,
  type Span,
} from '../../protocol/review.ts';
import type { Task } from '../../protocol/task.ts';
import type { Team } from '../team.ts';
import { spanOf } from './span.ts';

/** The most notes of each kind that get a place in the margin. The goal's summary has them all. */
const MAX_NOTES = 200;
/** Matches `src/a.ts:12`, `a.ts:12-14`, `a.ts#L12` and "`a.ts`, line 12". A path with spaces must be in backticks. */
const CITATION =
  /(?:`([^`\n:]{1,300}\.\w+)|([\p{L}\p{N}_@+[\]./-]{1,300}))`?(?::L?|#L|,? \(?(?:at )?lines? )(\d{1,7})(?: ?[-–] ?L?(\d{1,7}))?/gu;

/** The last verdict of each role that has reviewed a goal. */
export function lastReviews(tasks: Task[]): Task[] {
  return [...new Map(tasks.filter(({ review }) => review?.verdict).map((task) => [task.role, task])).values()];
}

/** Places what is known about a goal's lines in the version `span.to`. Adds the unchanged files that have a note. */
export async function marginOf(
  team: Team,
  goal: Task,
  tasks: Task[],
  span: Span,
  files: ChangedFile[],
): Promise<MarginNote[]> {
  const project = team.checkout();
  const cited = await citedNotes(team, goal, tasks, files);
  const comments = (goal.comments ?? []).map(({ id, round, reply, file, line, endLine, old, text, blob }) => ({
    note: { kind: 'comment', author: 'you', file, line, endLine, old, text, comment: { id, round, reply } } as const,
    blob,
  }));
  const blobs = await blobsAt(
    project,
    cited.map(({ version, file }) => ({ version: version ?? span.to, file })),
  );
  const sources = [
    ...comments,
    ...cited.flatMap(({ version: _, ...note }, index) => {
      const blob = blobs[index];
      return blob ? [{ note, blob }] : [];
    }),
  ];
  if (sources.length === 0) return [];

  const known = new Map(
    files.flatMap((file) => [
      [file.oldPath ?? file.path, file],
      [file.path, file],
    ]),
  );
  const others = [...new Set(sources.map(({ note }) => note.file))].filter((file) => !known.has(file));
  const [present, unchanged] = await Promise.all([
    describeObjects(project, [...new Set(comments.map(({ blob }) => blob))]),
    blobsAt(
      project,
      others.map((file) => ({ version: span.to, file })),
    ),
  ]);
  for (const [index, path] of others.entries()) {
    const file = { path, before: unchanged[index] ?? null, after: unchanged[index] ?? null, added: 0, removed: 0 };
    files.push(file);
    known.set(path, file);
  }

  const diffs = new Map<string, Hunk[]>();
  const notes: MarginNote[] = [];
  for (const { note, blob } of sources) {
    const { path: file = note.file, before, after } = known.get(note.file) ?? {};
    const isLost = note.kind === 'comment' && !present.has(blob);
    if (blob === after || note.line === 0) notes.push({ ...note, file, old: false, fate: 'unchanged' });
    else if (note.old && blob === before) notes.push({ ...note, file, fate: 'unchanged' });
    else if (!after || isLost) notes.push({ ...note, file, old: false, line: 0, endLine: 0, fate: 'changed' });
    else {
      const hunks = diffs.get(blob + after) ?? (await hunksBetween(project, blob, after));
      diffs.set(blob + after, hunks);
      notes.push({ ...note, file, old: false, ...followLines(hunks, note.line, note.endLine) });
    }
  }
  const order = new Map(files.map(({ path }, index) => [path, index]));
  return notes.sort(
    (one, other) => (order.get(one.file) ?? 0) - (order.get(other.file) ?? 0) || one.endLine - other.endLine,
  );
}

/** Where the lines of a task's pending comments now are, in `commit` or else in its latest files. */
export async function movedComments(team: Team, task: Task, commit?: string): Promise<Amendment['moved']> {
  const project = team.checkout();
  const comments = pendingComments(findTask(team.state, task.goal) ?? task).filter(({ old }) => !old);
  const version = comments.length > 0 && (commit ?? (await spanOf(team, task))?.to);
  if (!version) return {};
  const [now, present] = await Promise.all([
    blobsAt(
      project,
      comments.map(({ file }) => ({ version, file })),
    ),
    describeObjects(
      project,
      comments.map(({ blob }) => blob),
    ),
  ]);
  const moved: Amendment['moved'] = {};
  for (const [index, { id, blob, line, endLine }] of comments.entries()) {
    const after = now[index];
    if (after && after !== blob && present.has(blob))
      moved[id] = followLines(await hunksBetween(project, blob, after), line, endLine);
  }
  return moved;
}

async function citedNotes(team: Team, goal: Task, tasks: Task[], files: ChangedFile[]): Promise<CitedNote[]> {
  const { commit = null, survivors = [], broken = [] } = proofOf(goal) ?? {};
  const paths = files.map(({ path }) => path);
  const ours = { author: SUPERVISOR, version: commit };
  const concerns = concernsOf(
    goal,
    tasks.filter(({ parent }) => parent === goal.id),
  );
  const kinds: CitedNote[][] = [
    lastReviews(tasks).flatMap(({ role, review }) =>
      citationsIn(review?.notes ?? '', paths, { kind: 'review', author: role, version: review?.commit ?? null }),
    ),
    tasks.flatMap(({ agent, closing, commit: version }) =>
      citationsIn(closing?.signals.flag ?? '', paths, { kind: 'flag', author: agent, version }),
    ),
    concerns.flatMap((text) =>
      paths
        .filter((file) => text.includes(` ${file}`))
        .map((file) => ({ ...ours, kind: 'flag', file, line: 0, endLine: 0, text })),
    ),
    survivors.map(({ file, line, was, became }) => ({
      ...ours,
      kind: 'fault',
      file,
      line,
      endLine: line,
      text: `No test failed when \`${was}\` was changed to \`${became}\`.`,
    })),
    await brokenNotes(team, broken.slice(0, MAX_NOTES), commit),
    team.features.flatMap(({ notes }) => notes?.(team, tasks) ?? []),
  ];
  return kinds.flatMap((notes) => notes.slice(0, MAX_NOTES));
}

/** Makes a note of each paragraph or list item of `text` that cites a line. A unique end of a changed path is enough. */
export function citationsIn(
  text: string,
  paths: string[],
  source: Pick<CitedNote, 'kind' | 'author' | 'version'>,
): CitedNote[] {
  return text.split(/\n\s*\n(?!```)|\n(?=\s?(?:[-*] |\d+[.)] |`?\S+:\d))/).flatMap((part) => {
    const places = new Map<string, CitedNote>();
    for (const [, quoted, bare, first, last = first] of part.matchAll(CITATION)) {
      const name = (quoted ?? bare ?? '').replace(/^\[|^\.\//, '');
      const ends = paths.filter((path) => path.endsWith(`/${name}`) || name.endsWith(`/${path}`));
      const file = paths.includes(name) || ends.length !== 1 ? name : (ends[0] ?? name);
      const [line, endLine] = [Number(first), Math.max(Number(first), Number(last))];
      if (!places.has(file))
        places.set(file, { ...source, file, line, endLine, text: part.trim().replace(/^([-*]|\d+[.)]) /, '') });
    }
    return [...places.values()];
  });
}

/** Test runners give no line, so a test is found by its title. */
async function brokenNotes(team: Team, broken: NamedTest[], version: string | null): Promise<CitedNote[]> {
  const files = [...new Set(broken.map(({ file }) => file))].filter(Boolean);
  if (!version) return [];
  const blobs = await blobsAt(
    team.checkout(),
    files.map((file) => ({ version, file })),
  );
  const notes: CitedNote[] = [];
  for (const [index, file] of files.entries()) {
    const lines = linesIn((await readBlob(team.checkout(), blobs[index] ?? null)).toString());
    for (const { name } of broken.filter((test) => test.file === file)) {
      const line = lines.findIndex((text) => text.includes(testTitle(name))) + 1;
      const text = `"${name}", as it was before the change, fails on the new code.`;
      notes.push({ kind: 'test', author: SUPERVISOR, version, file, line, endLine: line, text });
    }
  }
  return notes;
}
