import * as z from 'zod';
import { LandMethod } from '../landing.ts';
import { agent, type Command, name, none, taskId, text, word } from './command.ts';

const dryRun = z.boolean().optional().describe('Only show what would be removed');

export const unchecked = z
  .boolean()
  .optional()
  .describe('Skip the check, even if the files differ from those that passed it');

export const shownPlan = word
  .optional()
  .describe('Refuse unless the change still matches this plan id from `landing --json`');

export const message = text('The commit message').optional();

export const LANDING = {
  landing: {
    help: "Show a finished goal's summary, proof, check, reviews, cost and diff",
    callers: 'operator',
    query: true,
    positional: ['id'],
    input: z.strictObject({ id: taskId, method: LandMethod.optional().describe("By default the config's landMethod") }),
  },
  proof: {
    help: "Show what the tests prove about a goal's change",
    callers: 'operator',
    query: true,
    positional: ['id'],
    input: z.strictObject({ id: taskId }),
  },
  try: {
    help: 'Open a shell in a checkout of a finished goal; your edits are added to the goal',
    callers: 'operator',
    starts: 'the team',
    key: '!',
    positional: ['id'],
    input: z.strictObject({
      id: taskId,
      dev: z.boolean().optional().describe("Run the config's dev command in place of a shell"),
      approve: z.boolean().optional().describe('Approve the dev command'),
    }),
  },
  land: {
    help: 'Bring a finished goal into your branch',
    callers: 'operator',
    key: 'L',
    positional: ['id'],
    input: z.strictObject({
      id: taskId,
      method: LandMethod.optional().describe("By default the config's landMethod"),
      message,
      edit: z.boolean().optional().describe('Edit the message first'),
      unchecked,
      plan: shownPlan,
    }),
  },
  unland: {
    help: 'Revert a landed goal with a new commit, and reopen it',
    callers: 'operator',
    starts: 'the team',
    positional: ['id', 'comment'],
    input: z.strictObject({
      id: taskId,
      comment: text('What is wrong. Giving this sends the goal back to work').optional(),
      message,
      unchecked,
    }),
  },
  'let-in': {
    help: 'Add a file that was held back to a goal',
    callers: 'operator',
    starts: 'the team',
    key: '+',
    positional: ['id', 'file'],
    input: z.strictObject({ id: taskId, file: text("The file's path, as `landing` shows it") }),
  },
  prune: {
    help: 'Show the disk used, and remove the worktrees and branches that hold no unlanded work',
    callers: 'operator',
    input: z.strictObject({
      dryRun,
      ignored: z.boolean().optional().describe('Delete ignored files that may be work'),
    }),
  },
  teardown: {
    help: 'Run the teardown in every worktree, after `down`',
    callers: 'operator',
    input: z.strictObject({
      final: z.boolean().optional().describe('Also cancel the work given to linked teams, as `uninstall` does'),
    }),
  },
  uninstall: {
    help: 'Stop the team and remove its worktrees, refs, git hook and state; unlanded work is kept',
    callers: 'operator',
    local: true,
    input: z.strictObject({ dryRun, discard: z.boolean().optional().describe('Delete unlanded work too') }),
  },
  adopt: {
    help: 'Fork one of your Claude Code conversations into a new agent',
    callers: 'operator',
    starts: 'new work',
    positional: ['id'],
    input: z.strictObject({
      id: word.describe("The conversation's session id, or the start of it"),
      role: word.optional().describe('By default elite-engineer'),
      name,
    }),
  },
  eject: {
    help: "Print the command that continues an agent's conversation in plain Claude Code",
    callers: 'operator',
    query: true,
    positional: ['agent'],
    input: z.strictObject({ agent }),
  },
  'skills install': {
    help: 'Install the skill that lets your own Claude Code hand goals to a team',
    callers: 'operator',
    local: true,
    input: none,
  },
} as const satisfies Record<string, Command>;
