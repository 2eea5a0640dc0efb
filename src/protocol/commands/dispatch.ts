import * as z from 'zod';
import { MAX_AGENTS, MAX_UNASKED_COPIES } from '../limits.ts';
import { ProjectPath } from '../paths.ts';
import { Access, EngineName, ModelName } from '../role.ts';
import { Mode } from '../routing.ts';
import { agent, type Command, name, none, quote, skills, taskId, text, word } from './command.ts';

export const DISPATCH = {
  base: { help: 'Show the commit that a new goal would start from', callers: 'operator', query: true, input: none },
  dispatch: {
    help: 'Give the team a goal',
    advice:
      'Start a reader (`role`, such as deep-reviewer) on a snapshot of your work. It knows only `task`. `to` continues a finished agent.',
    plannersAdvice:
      'Hand work to a new agent in `role` (by default elite-engineer), with its own worktree. It knows only `task`: give the outcome and the context, and a `title` of a few words. ' +
      'The result comes as mail, and checked work is merged for you. ' +
      'A `domain` in place of `role` picks by trust, a writer unless you give `access`. `to` names a finished agent to continue instead. A new `role` with a `description` and an `access` makes a specialist. ' +
      '`criteria` are what the result must meet; `context`, files to read first; `files`, the paths or globs that it will change (writers that overlap take turns); `output`, a file that must exist at the end; a higher `priority` starts sooner. ' +
      '`dependsOn` takes ids of your tasks that must be done first. `check` is an extra shell command to pass, which the operator must approve.',
    callers: 'anyone',
    starts: 'new work',
    key: 'd',
    positional: ['task'],
    operatorOnly: ['snapshot', 'engine', 'mode', 'budgetUsd', 'plan', 'pattern', 'class', 'issue'],
    plannersOnly: [
      'title',
      'domain',
      'description',
      'access',
      'model',
      'dependsOn',
      'criteria',
      'context',
      'files',
      'output',
      'priority',
      'check',
      'team',
    ],
    agentsMustGive: ['task'],
    input: z.strictObject({
      task: text('The outcome wanted, how to tell that it is met, and the context needed').optional(),
      title: z.string().trim().min(1).max(200).optional().describe('A few words that name it in lists'),
      quote,
      issue: z
        .string()
        .regex(/^(#?[1-9]\d{0,9}|new|none)$/, "expected an issue's number, new or none")
        .optional()
        .describe("A GitHub issue's number to take the goal from, new to open one, or none"),
      role: word.optional().describe('Who does it. By default a goal goes to cto and a subtask to elite-engineer'),
      domain: word.optional().describe('In place of a role: a domain, whose most trusted role gets the task'),
      name,
      to: agent.optional().describe("A finished agent's name, to continue its conversation in place of a new agent"),
      team: word.optional().describe('A linked team that is to do it. Its work comes back through your own check'),
      skills,
      description: text('With a new name as the role: what this specialist knows and when to use it').optional(),
      access: Access.optional().describe("A new specialist's access, or that of the role wanted for a domain"),
      model: ModelName.optional().describe("Replaces the role's model"),
      engine: EngineName.optional().describe(
        'claude, codex, gemini or a profile of yours, for its agent and all beneath it',
      ),
      criteria: z
        .array(z.string().trim().min(1).max(500))
        .max(20)
        .optional()
        .describe('Acceptance criteria, which its reviewers get too'),
      context: z.array(ProjectPath).max(20).optional().describe('Files to read first. Each must exist'),
      files: z
        .array(ProjectPath)
        .max(50)
        .optional()
        .describe('Paths or globs that it will change. Writers that overlap take turns'),
      output: ProjectPath.optional().describe('A file that must exist before it is done'),
      priority: z
        .int()
        .min(-9)
        .max(9)
        .optional()
        .describe("From -9 to 9; higher starts sooner. By default 0, or its parent's"),
      mode: Mode.optional().describe('How much care it gets'),
      budgetUsd: z.number().positive().optional().describe("Its cap in dollars, in place of the config's"),
      plan: z
        .boolean()
        .optional()
        .describe('Show you the plan before any worker starts. The default in full mode, where --no-plan turns it off'),
      pattern: word.optional().describe("A playbook's name or letter, to lay the tasks out by"),
      class: word.optional().describe('Its class, which sets its gates. By default the boss names it'),
      dependsOn: z.array(taskId).max(64).optional().describe('Tasks that must be done before it starts'),
      check: text("A shell command that this task must pass, beside the project's check").optional(),
      snapshot: z.boolean().optional().describe('Start from a snapshot of your uncommitted work'),
    }),
  },
  scale: {
    help: 'Start several copies of a role, each with its share of the work',
    advice: `Dispatch a copy of \`role\` for each of \`shares\`, the text of its own part; \`task\` is what all are told. Writers must not share files. More than ${MAX_UNASKED_COPIES} wait for the operator's yes.`,
    callers: 'anyone',
    starts: 'new work',
    access: ['plan'],
    positional: ['role', 'shares'],
    input: z.strictObject({
      role: word.describe('Their role'),
      shares: z
        .array(text("One copy's part"))
        .min(1)
        .max(MAX_AGENTS)
        .describe("Each copy's own part. Writers' parts must not share files"),
      task: text('What all of them are told').optional(),
      name,
      skills,
    }),
  },
  patterns: { help: 'List the patterns', callers: 'operator', query: true, input: none },
} as const satisfies Record<string, Command>;
