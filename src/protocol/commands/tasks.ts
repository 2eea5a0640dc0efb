import * as z from 'zod';
import { ReviewVerdict } from '../course.ts';
import { Mode } from '../routing.ts';
import { type Command, taskId, text, word } from './command.ts';

export const TASKS = {
  wait: {
    help: 'Block until a task ends; exit 0 only if it is done',
    callers: 'operator',
    starts: 'the team',
    query: true,
    positional: ['id'],
    input: z.strictObject({
      id: taskId,
      timeout: z.number().nonnegative().max(2_000_000).optional().describe('Seconds to wait at most'),
    }),
  },
  graph: {
    help: "Show each goal's tasks, what they wait for, and its gates",
    callers: 'operator',
    query: true,
    key: 'T',
    positional: ['id'],
    input: z.strictObject({ id: taskId.optional() }),
  },
  diff: {
    help: "Show a task's or a goal's changes",
    advice: 'Show the changes of a task, such as t3.',
    callers: 'anyone',
    query: true,
    key: 'D',
    positional: ['id'],
    input: z.strictObject({ id: taskId }),
  },
  amend: {
    help: 'Change a goal or a task: its agents are told, and its gates open again',
    callers: 'operator',
    starts: 'the team',
    key: 'E',
    positional: ['id', 'text'],
    input: z.strictObject({ id: taskId, text: text('What is different now') }),
  },
  cancel: {
    help: 'End a task and all beneath it, keeping the work',
    advice: 'End the task `id` that you dispatched, and all beneath it. Its work is kept.',
    callers: 'anyone',
    access: ['plan'],
    key: 'X',
    positional: ['id'],
    input: z.strictObject({ id: taskId }),
  },
  reassign: {
    help: 'Give a failed or cancelled task to a new agent; its dependents follow',
    advice:
      'Give the failed or cancelled task `id` to a new agent, in another `role` if you wish. Its dependents follow.',
    callers: 'anyone',
    starts: 'new work',
    access: ['plan'],
    positional: ['id'],
    input: z.strictObject({ id: taskId, role: word.optional().describe('By default the same role') }),
  },
  mode: {
    help: "Set a goal's mode",
    callers: 'operator',
    key: 'F',
    positional: ['id', 'mode'],
    input: z.strictObject({ id: taskId, mode: Mode.describe('fast, balanced or full') }),
  },
  classify: {
    help: "Name your goal's class, which sets its gates",
    advice:
      "Name your goal's `class`, before you dispatch, if it is not a plain code change or question: recommendation, security, architecture, incident, infrastructure or migration. It tells you the gates.",
    callers: 'agent',
    access: ['plan'],
    positional: ['class'],
    input: z.strictObject({ class: word.describe('The class') }),
  },
  review: {
    help: "Give your verdict in a gate's review",
    advice: 'Give a verdict, if your task asks for one. `builder` is the task to send changes to.',
    callers: 'agent',
    access: ['read', 'plan'],
    positional: ['verdict', 'notes'],
    input: z.strictObject({
      verdict: ReviewVerdict.describe('approve or changes'),
      notes: text('What you found'),
      builder: taskId.optional(),
    }),
  },
  waive: {
    help: "Waive one of a goal's gates, on the record",
    callers: 'operator',
    positional: ['id', 'gate'],
    input: z.strictObject({ id: taskId, gate: word.describe('A gate, as `graph` names it') }),
  },
  'give-up': {
    help: 'End your task as failed',
    advice: 'Fail your task, saying what you tried and what would help.',
    callers: 'agent',
    positional: ['reason'],
    input: z.strictObject({ reason: text('What you tried, what stopped you, and what would help') }),
  },
} as const satisfies Record<string, Command>;
