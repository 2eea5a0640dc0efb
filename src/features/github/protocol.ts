import * as z from 'zod';
import { type Command, taskId } from '../../protocol/commands/command.ts';
import { message, shownPlan, unchecked } from '../../protocol/commands/landing.ts';
import type { FeatureProtocol } from '../../protocol/feature.ts';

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
    .describe('How often to check an issue for the answer to a question.'),
});
export type GitHubConfig = z.infer<typeof GitHubConfig>;

const COMMANDS = {
  pr: {
    help: 'Push a finished goal, and open a pull request for it',
    callers: 'operator',
    key: 'O',
    positional: ['id'],
    input: z.strictObject({ id: taskId, message, unchecked, plan: shownPlan }),
  },
} as const satisfies Record<string, Command>;

export type GitHubData = { pr: { id: string; url: string; branch: string } };

export const GITHUB = {
  heading: 'Landing, clearing up and plain Claude Code',
  commands: COMMANDS,
  events: [],
  subjects: [],
  config: { github: GitHubConfig.optional() },
} satisfies FeatureProtocol;
