// The operator's review of a change: its files, the notes in its margin, and their own line comments.
import * as z from 'zod';
import { event } from './event.ts';
import type { Review } from './goal.ts';
import type { Proof } from './proof.ts';
import { Refusal } from './refusal.ts';
import { headline, visible } from './text.ts';

/** A change, as two commits or trees. */
export const Span = z.object({ from: z.string(), to: z.string() });
export type Span = z.infer<typeof Span>;

export const LineComment = z.object({
  id: z.string(),
  file: z.string(),
  line: z.int(),
  endLine: z.int(),
  /** The lines are those of the file before the change. */
  old: z.boolean(),
  /** The version of the file that the line numbers refer to. */
  blob: z.string(),
  code: z.string(),
  text: z.string(),
  /** The subtask that wrote the lines, if it is known. */
  builder: z.string().nullable(),
  /** The review that the comment was sent with, counting from 1. Null while it is pending. */
  round: z.int().nullable(),
  reply: z.string().nullable(),
});
export type LineComment = z.infer<typeof LineComment>;

const task = z.string();

export const ReviewEvent = z.discriminatedUnion('type', [
  event('comment.added', { task, comment: LineComment }),
  event('comment.removed', { task, id: z.string() }),
  /** The operator sent a goal back, with the comments `ids`. `seen` is the change as it was then. */
  event('review.sent', { task, ids: z.array(z.string()), seen: Span.optional() }),
]);

export type ChangedFile = {
  path: string;
  /** The earlier path of a renamed file. */
  oldPath?: string;
  /** Blob ids, or null where the file is absent. They are equal for a file that is listed only for its notes. */
  before: string | null;
  after: string | null;
  /** A change that the lines do not show, such as of the file's mode. */
  remark?: string;
  /** Unset for a binary file, and until the lines have been counted. */
  added?: number;
  removed?: number;
  /** Why the file's lines are not shown at first. */
  folded?: 'binary' | 'generated' | 'lock' | 'submodule';
};

/** A note at a place in the change. Line 0 stands for the whole file. */
export type MarginNote = Pick<LineComment, 'file' | 'line' | 'endLine' | 'text'> & {
  kind: 'comment' | 'review' | 'finding' | 'flag' | 'fault' | 'test';
  author: string;
  old?: boolean;
  /** What has become of the lines since the note was made. */
  fate?: 'unchanged' | 'moved' | 'changed';
  comment?: Pick<LineComment, 'id' | 'round' | 'reply'>;
};

/** A note as its author placed it. `version` is the commit that its lines refer to. */
export type CitedNote = Omit<MarginNote, 'fate'> & { version: string | null };

export type Changes = Span & {
  id: string;
  goal: string;
  title: string;
  summary: string;
  proof: Proof | null;
  reviews: (Pick<Review, 'verdict' | 'notes' | 'commit'> & { role: string })[];
  /** Whether the operator has sent the goal back, and whether `files` has only what changed since. */
  wasSentBack: boolean;
  sinceReview: boolean;
  /** The change is large, so lines are not counted nor renames found. `--full` does both. */
  isPartial: boolean;
  files: ChangedFile[];
  notes: MarginNote[];
};

/** Lines that one text has in place of another's. Starts count from 0, and a count may be 0. */
export type Hunk = [oldStart: number, oldCount: number, newStart: number, newCount: number];

/** Two versions of a file. Both are empty if either is binary. */
export type FileDiff = { before: string; after: string; hunks: Hunk[]; isBinary: boolean };

export type ReviewData = {
  changes: Changes;
  comment: { id: string };
  uncomment: { id: string };
  drop: { id: string; file: string };
  edit: { id: string; path: string };
};

/** Reads `FILE`, `FILE:LINE` or `FILE:LINE-LINE`. The lines are null if none is given. */
export function readPlace(place: string): { file: string; lines: [number, number] | null } {
  const [, file = place, first, last = first] = /^(.+):L?(\d{1,9})(?:-L?(\d{1,9}))?$/s.exec(place) ?? [];
  if (Number(first) > Number(last))
    throw new Refusal(
      'invalid-input',
      `The range in ${headline(place, 200)} runs backwards. Write FILE:${last}-${first}.`,
    );
  return { file: file.replace(/^(\.\/+)+/, ''), lines: first ? [Number(first), Number(last)] : null };
}

export function placeText({ file, line, endLine, old }: Pick<MarginNote, 'file' | 'line' | 'endLine' | 'old'>): string {
  const lines = line === 0 ? '' : `:${line}${endLine > line ? `-${endLine}` : ''}`;
  return `${visible(file)}${lines}${old ? ' (before the change)' : ''}`;
}

/** Splits a text into lines without their line feeds. */
export function linesIn(text: string): string[] {
  const lines = text.split('\n');
  if (lines.at(-1) === '') lines.pop();
  return lines;
}

/** Follows a range of lines, counting from 1, through a change. */
export function followLines(
  hunks: Hunk[],
  line: number,
  endLine: number,
): Pick<MarginNote, 'line' | 'endLine' | 'fate'> {
  const follow = (number: number, isEnd: boolean): number => {
    const hunk = hunks.findLast(([oldStart]) => oldStart < number);
    if (!hunk) return number;
    const [oldStart, oldCount, newStart, newCount] = hunk;
    if (number > oldStart + oldCount) return number - oldStart - oldCount + newStart + newCount;
    const isLast = isEnd && number === oldStart + oldCount && endLine > line;
    return Math.max(1, newStart + (isLast ? newCount : Math.min(number - oldStart, newCount)));
  };
  const isChanged = hunks.some(([start, count]) => start < endLine && start + count >= line);
  const moved = { line: follow(line, false), endLine: follow(endLine, true) };
  return { ...moved, fate: isChanged ? 'changed' : moved.line === line ? 'unchanged' : 'moved' };
}

/** A letter for what happened to a file, as git has it. A space means that it is unchanged. */
export function statusOf({ before, after, oldPath, remark }: ChangedFile): string {
  if (oldPath) return 'R';
  return before === after && !remark ? ' ' : before === null ? 'A' : after === null ? 'D' : 'M';
}

export function fileText(file: ChangedFile): string {
  const { path, oldPath, added, removed, folded, remark } = file;
  const facts = [added !== undefined && `+${added} -${removed}`, folded, remark].filter(Boolean).join(', ');
  return `${statusOf(file)} ${visible(oldPath ? `${oldPath} → ${path}` : path).replaceAll('\n', '\\n')}  ${facts}`.trimEnd();
}

const HEADINGS = {
  review: 'review',
  finding: 'finding',
  flag: 'flag',
  fault: 'missed by the tests',
  test: 'broken old test',
};
const FATES = { unchanged: 'lines unchanged', moved: 'lines moved, not changed', changed: 'lines changed since' };

export function noteHeading({ kind, author, comment, fate = 'unchanged' }: MarginNote): string {
  if (kind === 'comment') return `your comment ${comment?.id} · ${comment?.round ? FATES[fate] : 'not sent yet'}`;
  const name = kind === 'fault' || kind === 'test' ? HEADINGS[kind] : `${HEADINGS[kind]} by ${author}`;
  return fate === 'changed' ? `${name} · ${FATES.changed}` : name;
}
