import * as z from 'zod';
import { type Command, taskId, text, word } from './command.ts';

const blob = z
  .string()
  .regex(/^[\da-f]{40,64}$/, "expected a git object's full id")
  .optional()
  .describe("The version of the file that you read, as its blob's id in `changes --json`");

export const sinceReview = z.boolean().optional().describe('Only what has changed since you last sent the goal back');

export const REVIEW = {
  changes: {
    help: "List a task's changed files, and the notes and comments on their lines",
    callers: 'operator',
    query: true,
    positional: ['id'],
    input: z.strictObject({
      id: taskId,
      sinceReview,
      search: text('Only the files whose path or changed lines have this text').optional(),
      full: z.boolean().optional().describe('Count lines and find renames, however large the change'),
    }),
  },
  comment: {
    help: 'Add a line comment to your review of a goal; `amend` sends the review',
    callers: 'operator',
    positional: ['id', 'lines', 'text'],
    input: z.strictObject({
      id: taskId,
      lines: text('FILE:LINE or FILE:LINE-LINE'),
      text: text('The comment'),
      old: z.boolean().optional().describe('The lines are those of the file before the change'),
      replace: word.optional().describe('A pending comment to replace, such as c2'),
      blob,
    }),
  },
  uncomment: {
    help: 'Delete a comment that you have not sent',
    callers: 'operator',
    positional: ['id', 'comment'],
    input: z.strictObject({ id: taskId, comment: word.describe("The comment's id, such as c2") }),
  },
  drop: {
    help: 'Undo a file or a hunk in a finished goal, which is then checked again',
    callers: 'operator',
    starts: 'the team',
    positional: ['id', 'lines'],
    input: z.strictObject({
      id: taskId,
      lines: text('FILE, or FILE:LINE for the hunk at that line'),
      sinceReview,
      blob,
    }),
  },
  edit: {
    help: "Make a copy of a finished goal's file to edit; with --save, add your edits to the goal",
    callers: 'operator',
    starts: 'the team',
    positional: ['id', 'file'],
    input: z.strictObject({
      id: taskId,
      file: text("The file's path"),
      save: z.boolean().optional().describe('Add the edited copy to the goal, which is then checked again'),
      discard: z.boolean().optional().describe('Delete the copy'),
    }),
  },
} as const satisfies Record<string, Command>;
