import * as z from 'zod';
import { Autonomy } from '../autonomy.ts';
import { ReviewVerdict } from '../goal.ts';
import { MAX_AGENTS, MAX_UNASKED_COPIES } from '../limits.ts';
import { PlaceName } from '../place.ts';
import { Access, EngineName, ModelName } from '../role.ts';
import { Mode } from '../routing.ts';
import { Lead } from '../sizing.ts';
import { agent, type Command, name, nameOf, none, ProjectPath, quote, skills, taskId, text, word } from './command.ts';
import { sinceReview } from './review.ts';

const criteria = z.array(z.string().trim().min(1).max(500)).max(20).optional();

export const DISPATCH = {
  base: { help: 'Show the commit that a new goal would start from', callers: 'operator', query: true, input: none },
  dispatch: {
    help: 'Give the team a goal',
    advice:
      "Give `task` to a new agent in `role`, with its own worktree. It knows only `task` and the operator's goal, so give the outcome and the context. Only planners may dispatch writers or planners. " +
      '`to` continues a finished agent instead. `domain` picks the most trusted role. A new `role` with `description` and `access` makes a specialist. ' +
      '`files` are the globs that it will change, `context` files to read first, `output` a file that must exist, `dependsOn` ids of your tasks. The operator must approve a `check` command.',
    loaded: true,
    callers: 'anyone',
    starts: 'new work',
    key: 'd',
    positional: ['task'],
    operatorOnly: [
      'snapshot',
      'engine',
      'mode',
      'budgetUsd',
      'plan',
      'pattern',
      'class',
      'issue',
      'lead',
      'autonomy',
      'on',
    ],
    agentsMustGive: ['task'],
    input: z.strictObject({
      task: text('The outcome wanted, how to tell that it is met, and the context needed').optional(),
      title: z.string().trim().min(1).max(200).optional().describe('A short title for lists'),
      quote,
      issue: z
        .string()
        .regex(/^(#?[1-9]\d{0,9}|new|none)$/, "expected an issue's number, new or none")
        .optional()
        .describe("A GitHub issue's number to take the goal from, new to open one, or none"),
      role: word
        .optional()
        .describe(
          'The role that does the task. By default elite-engineer, or cto for a goal that is not plainly small',
        ),
      lead: Lead.optional().describe('Whether one agent or a boss leads the goal. By default its size decides'),
      domain: word.optional().describe('Instead of a role: give the task to the most trusted role in this domain'),
      name,
      to: agent.optional().describe("A finished agent's name, to continue its conversation in place of a new agent"),
      team: nameOf('team', 'A linked team to do the task. Its work must still pass your own check').optional(),
      skills,
      description: text('With a new name as the role: what this specialist knows and when to use it').optional(),
      access: Access.optional().describe("A new specialist's access, or that of the role wanted for a domain"),
      model: ModelName.optional().describe("Replaces the role's model"),
      engine: EngineName.optional().describe(
        'claude, codex, gemini or a profile of yours, for the agent and all that it starts',
      ),
      criteria: criteria.describe('Acceptance criteria, which the reviewers also get'),
      context: z.array(ProjectPath).max(20).optional().describe('Files to read first. Each must exist'),
      files: z
        .array(ProjectPath)
        .max(50)
        .optional()
        .describe('Paths or globs that the task will change. Writers that overlap take turns'),
      output: ProjectPath.optional().describe('A file that must exist when the task is done'),
      priority: z
        .int()
        .min(-9)
        .max(9)
        .optional()
        .describe("From -9 to 9; higher starts sooner. By default 0, or the parent task's"),
      mode: Mode.optional().describe('How much review the goal gets'),
      autonomy: Autonomy.optional().describe(
        'What its agents may do unasked. By default your choice, or ask in a script',
      ),
      on: PlaceName.optional().describe('The place in your config where its workers and checks run, or here'),
      budgetUsd: z.number().positive().optional().describe("The goal's cap in dollars, instead of the config's"),
      plan: z
        .boolean()
        .optional()
        .describe('Show you the plan before any worker starts. The default in full mode, where --no-plan turns it off'),
      pattern: word.optional().describe("A playbook's name or letter, to create the subtasks from"),
      class: word.optional().describe("The goal's class, which sets its gates. By default the boss picks it"),
      dependsOn: z.array(taskId).max(64).optional().describe('Tasks that must be done before this one starts'),
      check: text("A shell command that this task must pass, beside the project's check").optional(),
      snapshot: z.boolean().optional().describe('Start from a snapshot of your uncommitted work'),
    }),
  },
  scale: {
    help: 'Start several copies of a role, each with its share of the work',
    advice: `Start one \`role\` agent per item of \`shares\`. Each is told \`task\` and its item. No two may edit the same file. Over ${MAX_UNASKED_COPIES} agents need the operator's approval.`,
    callers: 'anyone',
    starts: 'new work',
    access: ['plan'],
    positional: ['role', 'shares'],
    input: z.strictObject({
      role: word.describe('The role to start copies of'),
      shares: z
        .array(text("One copy's part"))
        .min(1)
        .max(MAX_AGENTS)
        .describe("Each copy's own part. Writers' parts must not share files"),
      task: text('The instructions that all copies get').optional(),
      name,
      skills,
    }),
  },
  patterns: { help: 'List the subtask templates (patterns)', callers: 'operator', query: true, input: none },
} as const satisfies Record<string, Command>;

export const TASKS = {
  wait: {
    help: 'Block until a task ends; exit 0 only if it is done',
    advice:
      'Block until your subtasks have ended or something needs you, and return the results. Call it last, in the same response as `dispatch`, `ask` or a question.',
    loaded: true,
    callers: 'anyone',
    starts: 'the team',
    query: true,
    positional: ['id'],
    operatorOnly: ['id', 'timeout'],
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
    loaded: true,
    callers: 'anyone',
    query: true,
    key: 'D',
    positional: ['id'],
    operatorOnly: ['sinceReview'],
    input: z.strictObject({ id: taskId, sinceReview }),
  },
  amend: {
    help: 'Change a goal or a task, and send your line comments: its agents are told, and its gates open again',
    agentsMustGive: ['text'],
    advice: 'Tell the agent of your open subtask `id` what has changed. `criteria` replaces all its criteria.',
    callers: 'anyone',
    access: ['plan'],
    starts: 'the team',
    key: 'E',
    positional: ['id', 'text'],
    input: z.strictObject({
      id: taskId,
      text: text('The change to make to the task').optional(),
      criteria: criteria.describe("Acceptance criteria that replace all of the task's"),
    }),
  },
  'hand-over': {
    help: 'Pass the goal that you lead to one worker, or to a boss',
    advice:
      "Pass the goal that you lead to a new agent, and end your part in it. A boss does so when one worker (`role`) is enough, and a worker when the work splits. The new agent gets the operator's words, and your `notes` on what you found.",
    loaded: true,
    callers: 'agent',
    input: z.strictObject({
      notes: text('What you have learned or done so far').optional(),
      role: word.optional().describe('By default elite-engineer for a boss, and cto for a worker'),
    }),
  },
  cancel: {
    help: 'Cancel a task and its subtasks, keeping the work',
    advice: 'End the task `id` that you dispatched, and its subtasks. Its work is kept.',
    callers: 'anyone',
    access: ['plan'],
    key: 'X',
    positional: ['id'],
    input: z.strictObject({ id: taskId }),
  },
  reassign: {
    help: 'Give a failed or cancelled task to a new agent; its dependents then wait for the new task',
    advice: 'Retry failed or cancelled task `id` with a new agent (and `role`). Dependent tasks wait for the retry.',
    callers: 'anyone',
    starts: 'new work',
    access: ['plan'],
    positional: ['id'],
    input: z.strictObject({ id: taskId, role: word.optional().describe('By default the same role') }),
  },
  mode: {
    help: 'Set how much review a goal gets',
    callers: 'operator',
    key: 'F',
    positional: ['id', 'mode'],
    input: z.strictObject({ id: taskId, mode: Mode.describe('fast, balanced or full') }),
  },
  classify: {
    help: "Name your goal's class, which sets its required reviews",
    advice:
      'Set the `class` of the goal that you lead: recommendation, security, architecture, incident, infrastructure or migration. Skip for a plain code change or question. Returns the reviews needed.',
    callers: 'agent',
    access: ['plan', 'write'],
    positional: ['class'],
    input: z.strictObject({ class: word.describe('The class') }),
  },
  review: {
    help: 'Give your verdict in a review task',
    advice:
      'Give your verdict in a review task, which ends it. `notes` is your whole report. With `changes`, `builder` may name the task to fix.',
    loaded: true,
    callers: 'agent',
    positional: ['verdict', 'notes'],
    input: z.strictObject({
      verdict: ReviewVerdict.describe('approve or changes'),
      notes: text('What you found'),
      builder: taskId.optional(),
    }),
  },
  waive: {
    help: "Skip a goal's required review or check; the waiver is recorded",
    callers: 'operator',
    positional: ['id', 'gate'],
    input: z.strictObject({ id: taskId, gate: word.describe('A gate, as `graph` names it') }),
  },
  'give-up': {
    help: 'End your task as failed',
    advice: 'Fail your task, saying what you tried and what would help.',
    loaded: true,
    callers: 'agent',
    positional: ['reason'],
    input: z.strictObject({ reason: text('What you tried, what stopped you, and what would help') }),
  },
} as const satisfies Record<string, Command>;
