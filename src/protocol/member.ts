import * as z from 'zod';
import { RESERVED_NAMES } from './agent.ts';
import { RoleName } from './role.ts';
import { byteLength } from './text.ts';

/** Long-lived agents (members) may fill half the agent limit, leaving room for their helpers. */
const MAX_MEMBERS = 32;

/** A member's job description (charter) is kept short, since every model request includes it. */
const MAX_CHARTER_BYTES = 2048;

/** Drops a trailing slash, since folder paths are compared as strings. */
const Folder = z
  .string()
  .trim()
  .min(1)
  .max(4096)
  .overwrite((path) => path.replace(/(?<=[^/])\/+$/, ''));

export const MemberConfig = z
  .strictObject({
    role: RoleName.describe("The member's role."),
    charter: z
      .string()
      .trim()
      .min(1)
      .refine(
        (text) => byteLength(text) <= MAX_CHARTER_BYTES,
        'is above the limit of 2 KB; point to a file for the rest',
      )
      .describe('What this long-lived agent is responsible for.'),
    folder: Folder.optional().describe(
      'A folder that the agent edits in place. If unset, the agent gets a git worktree.',
    ),
    extraFolders: z.array(Folder).max(32).default([]).describe('More folders that the agent may edit.'),
    check: z.string().trim().min(1).optional().describe('A shell command that checks the work. It runs in `folder`.'),
  })
  .refine(({ folder, extraFolders, check }) => folder !== undefined || (extraFolders.length === 0 && !check), {
    message: 'has no folder, which extraFolders and check need',
  });
export type MemberConfig = z.infer<typeof MemberConfig>;

export const MembersConfig = z
  .record(z.string(), MemberConfig)
  .superRefine((members, context) => {
    const names = Object.keys(members);
    if (names.length > MAX_MEMBERS) context.addIssue(`names more than ${MAX_MEMBERS}, which is the limit`);
    for (const name of names) {
      const isValid = /^[a-z0-9][a-z0-9_-]{0,31}$/.test(name) && !RESERVED_NAMES.includes(name);
      const message = 'cannot be a name; expected up to 32 lower-case letters, digits, - and _ that are not reserved';
      if (!isValid) context.addIssue({ code: 'custom', path: [name], message });
    }
    // Members that share a folder must have the same settings, since the operator approves them only once per folder.
    const terms = ({ check, extraFolders }: MemberConfig): string => JSON.stringify([check, extraFolders]);
    for (const [name, member] of Object.entries(members)) {
      const [first, keeper] = Object.entries(members).find(([, { folder }]) => folder === member.folder) ?? [];
      const message = `shares its folder with ${first}, so it must have the same check and extraFolders`;
      if (keeper && terms(keeper) !== terms(member)) context.addIssue({ code: 'custom', path: [name], message });
    }
  })
  .default({})
  .describe('Long-lived agents, by name.');

export function memberInFolder(
  { members }: { members: Record<string, MemberConfig> },
  folder: string,
): MemberConfig | undefined {
  return Object.values(members).find((member) => member.folder === folder);
}
