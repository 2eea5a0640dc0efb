import picomatch from 'picomatch';
import type { State } from '../../protocol/state.ts';
import type { Task } from '../../protocol/task.ts';
import type { Change } from '../change.ts';
import { derived } from '../lists.ts';
import { tellLater } from '../mail/post.ts';
import { openTasks } from './queries.ts';

/** Only this many changed files of a task are tracked for overlaps, since a formatter can change thousands. */
const MAX_TOUCHED = 500;

/** How many compiled globs are cached, since compiling is slow. This is more than a full team's tasks use. */
const MAX_MATCHERS = 4000;
const matchers = new Map<string, picomatch.Matcher>();

export function activeWriters(state: State): Task[] {
  return openTasks(state).filter((task) => task.access === 'write' && task.state !== 'queued');
}

export function overlaps(task: Task, other: Task): boolean {
  return anyOverlap(task.files, other.files) || countCovered(task.files, other.touched) > 0;
}

/** For each task that overlaps another, the lines that it changed in each shared file, such as `10-14, 80`. */
export type ChangedLines = Record<string, Record<string, string>>;

/** Records the files that a writer has changed so far, and tells two writers once about each file that they share. */
export function touched(change: Change, input: { task: string; files: string[]; lines?: ChangedLines }): void {
  const { task, files, shared } = newOverlaps(change.state, input);
  if (!task || files.length === 0) return;
  change.emit({ type: 'task.touched', task: task.id, files });
  for (const [other, both] of shared)
    for (const [one, two] of [
      [task, other],
      [other, task],
    ] as const) {
      // Mail would not reach an agent whose work is already being checked.
      if (one.state !== 'running') continue;
      const placed = both.slice(0, 20).map((file) => {
        const lines = input.lines?.[two.id]?.[file];
        return lines ? `${file} (lines ${lines})` : file;
      });
      tellLater(
        change,
        one.agent,
        `${two.agent} (${two.id}) is working on ${placed.join(', ')}${both.length > 20 ? ' and more' : ''} too. If you need the same lines, agree by mail who changes them. Otherwise do nothing: the supervisor merges both. A final report that you have given still stands.`,
      );
    }
}

type Overlaps = { task: Task | undefined; files: string[]; shared: [Task, string[]][] };

/** The files that a writer has newly changed, and the other writers that share some of them. */
export function newOverlaps(state: State, input: { task: string; files: string[] }): Overlaps {
  const task = activeWriters(state).find(({ id }) => id === input.task);
  if (!task) return { task, files: [], shared: [] };
  const files = input.files.filter((file) => !task.touched.includes(file)).slice(0, MAX_TOUCHED - task.touched.length);
  const shared = activeWriters(state).flatMap((other): Overlaps['shared'] => {
    // Skip a file that this task declared and the other task changed: both agents already know.
    const both = files.filter((file) => (other.touched.includes(file) ? !claims(task, file) : claims(other, file)));
    return other !== task && both.length > 0 ? [[other, both]] : [];
  });
  return { task, files, shared };
}

/** Whether a path or glob covers a file. A literal match is tried first, since real file names often contain brackets. */
export function covers(pattern: string, file: string): boolean {
  return `${file}/`.startsWith(`${pattern}/`) || matcherOf(pattern)(file);
}

export const countCovered = remembered(
  (patterns, files) => files.filter((file) => patterns.some((pattern) => covers(pattern, file))).length,
);

const anyOverlap = remembered((own, theirs) => own.some((one) => theirs.some((two) => mayOverlap(one, two))));

/** Memoises a function of two lists by their identity. These comparisons run after every command. */
function remembered<Value extends number | boolean>(compute: (one: string[], two: string[]) => Value): typeof compute {
  const against = derived((one: string[]) => derived((two: string[]) => compute(one, two)));
  return (one, two) => against(one)(two);
}

function matcherOf(pattern: string): picomatch.Matcher {
  if (matchers.size > MAX_MATCHERS) matchers.clear();
  const matcher = matchers.get(pattern) ?? picomatch([pattern, `${pattern}/**`], { dot: true, nonegate: true });
  matchers.set(pattern, matcher);
  return matcher;
}

function claims(task: Task, file: string): boolean {
  return task.files.some((pattern) => covers(pattern, file));
}

/** Whether two globs could match the same file. True unless their folders or extensions rule it out. */
export function mayOverlap(one: string, two: string): boolean {
  if (covers(one, two) || covers(two, one)) return true;
  const [a, b] = [shapeOf(one), shapeOf(two)];
  if (!a.isGlob && !b.isGlob) return false;
  const nested = a.folder.startsWith(b.folder) || b.folder.startsWith(a.folder);
  // The glob does not match the path itself, so they overlap only if it can match files below it.
  const isClear = (path: Shape, glob: Shape): boolean =>
    !path.isGlob && (path.ending !== null || glob.depth <= path.depth);
  return (
    nested && !isClear(a, b) && !isClear(b, a) && (a.ending === null || b.ending === null || a.ending === b.ending)
  );
}

type Shape = { isGlob: boolean; folder: string; depth: number; ending: string | null };

function shapeOf(pattern: string): Shape {
  const { base, isGlob } = picomatch.scan(pattern);
  const depth = pattern.includes('**') ? Number.POSITIVE_INFINITY : pattern.split('/').length;
  return { isGlob, folder: base && `${base}/`, depth, ending: /(?<=[^/])\.\w+$/.exec(pattern)?.[0] ?? null };
}
