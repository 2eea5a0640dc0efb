import type { Entry } from '../../protocol/events.ts';
import { MAX_TEXT_BYTES } from '../../protocol/limits.ts';
import { Refusal } from '../../protocol/refusal.ts';
import { type LineComment, placeText } from '../../protocol/review.ts';
import type { State } from '../../protocol/state.ts';
import type { Task } from '../../protocol/task.ts';
import { byteLength, headline } from '../../protocol/text.ts';
import type { Change } from '../change.ts';
import { find } from '../lists.ts';
import { paragraphs, quoted } from '../prose.ts';
import { goalOf } from './settings.ts';

export function pendingComments({ comments = [] }: Task): LineComment[] {
  return comments.filter(({ round }) => round === null);
}

type Draft = Omit<LineComment, 'id' | 'round' | 'reply'>;

/** Adds a comment to the operator's pending review of a goal. Returns its id. */
export function comment(change: Change, input: { id: string; comment: Draft; replace?: string }): string {
  const goal = goalOf(change.state, input.id);
  if (goal.landed || goal.state === 'cancelled')
    throw new Refusal(
      'cannot-amend',
      `${goal.id} is ${goal.landed ? 'landed' : goal.state}, so nobody would get a comment.`,
    );
  const id = input.replace ?? `c${Math.max(0, ...(goal.comments ?? []).map((each) => Number(each.id.slice(1)))) + 1}`;
  if (input.replace) uncomment(change, { id: goal.id, comment: input.replace });
  const added = { ...input.comment, id, round: null, reply: null };
  if (byteLength(commentsText([...pendingComments(change.task(goal.id)), added])) > MAX_TEXT_BYTES)
    throw new Refusal(
      'too-large',
      `Your review would be above the limit of 256 KB. \`amend ${goal.id}\` sends what it has.`,
    );
  change.emit({ type: 'comment.added', task: goal.id, comment: added });
  return id;
}

export function uncomment(change: Change, input: { id: string; comment: string }): void {
  const goal = goalOf(change.state, input.id);
  if (!pendingComments(goal).some(({ id }) => id === input.comment))
    throw new Refusal(
      'comment-not-found',
      `${goal.id} has no pending comment "${headline(input.comment, 20)}". \`changes ${goal.id}\` lists the comments.`,
    );
  change.emit({ type: 'comment.removed', task: goal.id, id: input.comment });
}

/** The operator's own words. The code is left out, since an agent wrote it. */
export function commentsText(comments: LineComment[]): string {
  return comments.map((each) => `${each.id}, on ${placeText(each)}: ${each.text}`).join('\n');
}

/** What a builder gets beside the operator's words: the code that each comment is about, and how to reply. */
export function commentedCode(comments: LineComment[]): string {
  if (comments.length === 0) return '';
  return paragraphs(
    'The operator commented on these lines:',
    ...comments.map((each) => `${each.id}, ${placeText(each)}\n${quoted(each.code)}`),
    `In your result, reply to each comment on a line of its own, as \`${comments[0]?.id}: what you did, or why not\`.`,
  );
}

/** Matches `c1: text`, also as a list item, in bold, or with the comment's place in brackets. */
const REPLY =
  /^[ \t>*_`+-]*(?:\d+[.)] [*_`]*)?(c\d+(?:(?:,? and |, ?)c\d+)*)[*_`]*(?: *\([^)\n]*\)|, on [^\n]*?(?=: ))?[*_`]* ?[:–—][*_`]* *(\S.*(?:\n {2,}(?![ \d.)*_`+-]*c\d)\S.*)*)/gim;

export function applyToComments(state: State, entry: Entry): void {
  const taskOf = (id: string | undefined): Task | undefined => find(state.tasks, (task) => task.id === id);
  switch (entry.type) {
    case 'comment.added':
    case 'comment.removed': {
      const goal = taskOf(entry.task);
      const comments = goal?.comments ?? [];
      if (goal)
        goal.comments =
          'comment' in entry ? [...comments, entry.comment] : comments.filter(({ id }) => id !== entry.id);
      break;
    }
    case 'review.sent': {
      const goal = taskOf(entry.task);
      const round = Math.max(0, ...(goal?.comments ?? []).map((each) => each.round ?? 0)) + 1;
      for (const each of goal?.comments ?? []) if (entry.ids.includes(each.id)) each.round = round;
      if (goal && entry.seen) goal.sentBack = entry.seen;
      break;
    }
    case 'task.closed': {
      const task = taskOf(entry.task);
      const sent = task?.review ? [] : (taskOf(task?.goal)?.comments?.filter(({ round }) => round !== null) ?? []);
      for (const [, ids = '', reply = ''] of sent.length > 0 ? entry.closing.summary.matchAll(REPLY) : [])
        for (const each of sent)
          if (ids.toLowerCase().split(/\W+/).includes(each.id)) each.reply = headline(reply, 2000);
      break;
    }
  }
}
