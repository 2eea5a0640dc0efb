import * as z from 'zod';
import { type Command, none, taskId } from '../../protocol/commands/command.ts';
import { message, shownPlan, unchecked } from '../../protocol/commands/landing.ts';
import type { FeatureProtocol } from '../../protocol/feature.ts';
import { Pull, PullEvent } from './records.ts';

export const GitHubConfig = z.strictObject({
  remote: z
    .string()
    .regex(/^\w[\w.-]*$/, "expected a remote's name, such as origin")
    .default('origin')
    .describe('The git remote that `pr` pushes to.'),
  openIssues: z.boolean().default(false).describe('Opens an issue for each goal that you dispatch without one.'),
  questions: z.boolean().default(false).describe("Posts agents' questions on their goal's issue."),
  pollSeconds: z
    .number()
    .min(1)
    .max(3600)
    .default(30)
    .describe('How often to read an open pull request, or an issue that has a question.'),
  fixRounds: z
    .int()
    .min(0)
    .max(3)
    .default(3)
    .describe("How many times a pull request's failures and comments go back to its builder."),
});
export type GitHubConfig = z.infer<typeof GitHubConfig>;

const COMMANDS = {
  pr: {
    help: 'Push a finished goal, and open a pull request for it',
    callers: 'operator',
    key: 'O',
    positional: ['id'],
    input: z.strictObject({
      id: taskId,
      message,
      unchecked,
      plan: shownPlan,
      withUnpushed: z.boolean().optional().describe('Also publish your own unpushed commits that the goal is built on'),
    }),
  },
  pulls: {
    help: 'List the open pull requests, with their checks and reviews',
    callers: 'operator',
    query: true,
    input: none,
  },
} as const satisfies Record<string, Command>;

export type GitHubData = { pr: { id: string; url: string; branch: string }; pulls: Pull[] };

export const GITHUB = {
  heading: 'Landing, clearing up and plain Claude Code',
  commands: COMMANDS,
  events: [PullEvent],
  subjects: [z.object({ type: z.literal('push') })],
  state: { pulls: z.array(Pull).default([]) },
  emptyState: { pulls: [] },
  config: { github: GitHubConfig.optional() },
} satisfies FeatureProtocol;
