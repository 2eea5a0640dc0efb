import * as z from 'zod';

/** The GitHub issue that a goal is for. Its address says which host and repository, whatever the remotes say later. */
export const Issue = z.object({ number: z.int(), url: z.string(), title: z.string() });
export type Issue = z.infer<typeof Issue>;

/** `github` in `.nexus/config.json`. */
export const GitHubConfig = z.strictObject({
  remote: z
    .string()
    .regex(/^\w[\w.-]*$/, "expected a remote's name, such as origin")
    .default('origin')
    .describe('The git remote that `pr` pushes to.'),
  openIssues: z.boolean().default(false).describe('Opens an issue for each goal that you dispatch without one.'),
  questions: z.boolean().default(false).describe("Posts agents' questions on their goal's issue."),
  pollSeconds: z.number().min(1).max(3600).default(30).describe('How often to look for the answer to one.'),
});
export type GitHubConfig = z.infer<typeof GitHubConfig>;
