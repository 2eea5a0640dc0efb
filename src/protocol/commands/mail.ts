import * as z from 'zod';
import { Autonomy } from '../autonomy.ts';
import { DocumentKind } from '../board.ts';
import { MessageType } from '../mail.ts';
import { byteLength } from '../text.ts';
import { agentOrAll, type Command, nameOf, none, onlyGoal, quote, text, word } from './command.ts';

export const MAIL = {
  send: {
    help: 'Send mail',
    advice:
      'Mail an agent, `all` or `operator`. `replyTo` is the id you answer. Put text from outside the team, such as a web page, in `quote`.',
    loaded: true,
    callers: 'anyone',
    starts: 'the team',
    key: 'm',
    positional: ['to', 'text'],
    input: z.strictObject({
      to: agentOrAll,
      text: text('The message, up to 256 KB'),
      quote,
      type: MessageType.optional().describe('By default info, or answer when it replies'),
      replyTo: word.optional().describe('The id of the message to reply to'),
    }),
  },
  inbox: {
    help: 'Read your unread mail',
    advice: 'Read the mail that a [NEXUS] note says is waiting.',
    loaded: true,
    callers: 'anyone',
    operatorOnly: ['id'],
    input: z.strictObject({ id: word.optional().describe('Only this message') }),
  },
  mail: {
    help: 'List messages and their receipts',
    callers: 'operator',
    query: true,
    input: z.strictObject({
      thread: word.optional().describe('Show the whole thread of this message'),
      goal: onlyGoal,
      before: z
        .string()
        .regex(/^m[1-9]\d*$/, "must be a message's id, such as m12")
        .optional()
        .describe('List the 500 messages before this one, and not the latest 500'),
    }),
  },
  post: {
    help: "Put a document on the team's board",
    advice: 'Post a Markdown document to the board.',
    callers: 'anyone',
    positional: ['title', 'text'],
    input: z.strictObject({
      title: word.describe('One line'),
      text: text('Markdown, up to 256 KB'),
      kind: DocumentKind.optional().describe('By default report'),
    }),
  },
  board: {
    help: "List the documents on the team's board, or read one",
    advice: "List the board's documents, or read one by `id`.",
    callers: 'anyone',
    query: true,
    key: 'b',
    positional: ['id'],
    input: z.strictObject({
      id: word.optional().describe("A document's id, such as b2"),
      page: z.int().positive().optional().describe('The page to show of a long document'),
    }),
  },
  persist: {
    help: 'Keep a value for the whole team, across tasks and restarts. A key alone reads it, and no key lists them',
    advice: 'Set team-wide `key` to `value`. No `value` reads; no `key` lists.',
    callers: 'anyone',
    positional: ['key', 'value'],
    input: z.strictObject({
      key: word.optional().describe('The key'),
      value: z
        .string()
        .refine((value) => byteLength(value) <= 4096, 'is above the limit of 4 KB; `post` it on the board')
        .optional()
        .describe('Up to 4 KB'),
      remove: z.boolean().optional().describe('Forget the key'),
    }),
  },
} as const satisfies Record<string, Command>;

export const DECISIONS = {
  ask: {
    help: 'Ask the operator a question',
    advice: 'Ask the operator a self-contained question that only they can decide.',
    loaded: true,
    callers: 'agent',
    positional: ['question'],
    input: z.strictObject({
      question: text('The question, complete enough to answer without reading your terminal'),
      options: z.array(word).max(9).optional().describe('Answers to pick from'),
    }),
  },
  decisions: {
    help: 'List the decisions that wait for you',
    callers: 'operator',
    query: true,
    input: z.strictObject({
      follow: z.boolean().optional().describe('Print each decision as it opens or closes, until interrupted'),
      all: z.boolean().optional().describe('Include your other teams on this machine, and linked ones'),
    }),
  },
  answer: {
    help: 'Answer a decision',
    callers: 'operator',
    starts: 'the team',
    positional: ['id', 'choice'],
    input: z.strictObject({
      id: nameOf('decision', "A decision's id, such as d2, or d2@shop for another team's"),
      choice: text('yes, no, an option or free text. A permission also takes goal and project'),
      rule: text(
        'With goal or project: the Claude Code permission rule to allow, such as Bash(make test *)',
      ).optional(),
    }),
  },
  autonomy: {
    help: 'Choose what agents may do without asking you, or show your choice',
    callers: 'operator',
    key: 'Y',
    positional: ['level'],
    input: z.strictObject({ level: Autonomy.optional().describe('ask, auto or sandbox') }),
  },
  grants: { help: 'List remembered permissions', callers: 'operator', query: true, input: none },
  'grants revoke': {
    help: 'Forget a remembered permission',
    callers: 'operator',
    positional: ['id'],
    input: z.strictObject({ id: nameOf('grant', "A grant's id, such as g1") }),
  },
} as const satisfies Record<string, Command>;
