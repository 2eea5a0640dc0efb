import type { Piece } from '../../protocol/graph.ts';
import type { Landing } from '../../protocol/landing.ts';
import { evidenceRows, outcomeRows, proofPiece, proofRows } from '../../protocol/landing-text.ts';
import {
  type ChangedFile,
  type Changes,
  type MarginNote,
  noteHeading,
  placeText,
  statusOf,
} from '../../protocol/review.ts';
import { count, visible } from '../../protocol/text.ts';
import { markdown } from '../content/markdown.ts';
import { type Line, span, type Tone } from '../lines.ts';

/** The first page lists this many files. The file list has them all. */
const LISTED_FILES = 40;
const STATUS_TONES: Record<string, Tone> = { A: 'good', D: 'bad', R: 'accent', M: 'warn' };

/** The first page of a review. `landing` is null for a goal that cannot land yet, and until it has been worked out. */
export function overview(changes: Changes, landing: Landing | null, pull: string | null): Line[] {
  const { id, title, summary, proof, reviews, files, notes, sinceReview } = changes;
  const comments = notes.filter(({ comment }) => comment);
  const round = Math.max(0, ...comments.map(({ comment }) => comment?.round ?? 0));
  const ofRound = (wanted: number | null): Line[] =>
    comments.filter(({ comment }) => comment?.round === wanted).flatMap(commentLines);
  const changed = files.filter((file) => statusOf(file) !== ' ');
  const listed = [
    ...changed.slice(0, LISTED_FILES).map((file) => [statusMark(file), span(`${pathText(file)}  `), ...countsOf(file)]),
    ...(changed.length > LISTED_FILES ? [[span(`and ${changed.length - LISTED_FILES} more`, 'dim')]] : []),
  ];
  const fileList = section(
    `${count(changed.length, 'file')} changed${sinceReview ? ' since your review' : ''}`,
    listed.length > 0 ? listed : [[]],
  );
  const parts = [
    [
      [span(`${id} ${title}`, 'strong')],
      ...(proof ? [labelled([proofPiece(proof)])] : []),
      ...(pull ? [[span(pull, 'accent')]] : []),
    ],
    ...(sinceReview ? [fileList] : []),
    section('Your last review', ofRound(round)),
    summary ? markdown(summary) : [],
    (landing ? [...evidenceRows(landing), ...outcomeRows(landing)] : proofRows(proof)).map(labelled),
    ...reviews.map(({ role, verdict, notes: text, commit }) => [
      [
        span(`Review by ${role}: `, 'key'),
        span(verdict ?? '', verdict === 'approve' ? 'good' : 'warn'),
        span(commit === changes.to ? '' : ', of an earlier version', 'warn'),
      ],
      ...markdown(text),
    ]),
    section('Your comments, not sent yet', ofRound(null)),
    ...(sinceReview ? [] : [fileList]),
  ];
  return parts.filter((part) => part.length > 0).flatMap((part) => [[], ...part]);
}

export function statusMark(file: ChangedFile): Line[number] {
  return span(`${statusOf(file)} `, STATUS_TONES[statusOf(file)]);
}

export function pathText({ path, oldPath }: Pick<ChangedFile, 'path' | 'oldPath'>): string {
  return visible(oldPath ? `${oldPath} → ${path}` : path).replaceAll('\n', '\\n');
}

export function countsOf({ added, removed, folded }: ChangedFile): Line {
  if (folded === 'binary') return [span('binary', 'dim')];
  return [
    ...(added ? [span(`+${added}`, 'good')] : []),
    ...(removed ? [span(`${added ? ' ' : ''}-${removed}`, 'bad')] : []),
  ];
}

/** A note's text, and the builder's reply if it is a comment that has been sent. */
export function noteBody({ text, comment }: MarginNote): Line[] {
  const reply = comment?.reply ? markdown(comment.reply)[0] : [span('No reply', 'dim')];
  return [
    ...markdown(text),
    ...(comment?.round ? [[{ ...span('↳ ', 'accent'), gutter: true as const }, ...(reply ?? [])]] : []),
  ];
}

function commentLines(note: MarginNote): Line[] {
  const indent = { ...span('  '), gutter: true as const };
  return [
    [span(placeText(note), 'accent'), span(`  ${noteHeading(note)}`, 'dim')],
    ...noteBody(note).map((line) => [indent, ...line]),
  ];
}

function section(title: string, lines: Line[]): Line[] {
  return lines.length > 0 ? [[span(title, 'key')], ...lines] : [];
}

function labelled(pieces: Piece[]): Line {
  const [label, ...rest] = pieces.map(({ text, tone }) => span(text, tone));
  return label ? [rest.length > 0 ? { ...label, gutter: true } : label, ...rest] : [];
}
