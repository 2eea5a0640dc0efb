import * as z from 'zod';
import { MAX_TEXT_BYTES } from '../limits.ts';
import type { Access } from '../role.ts';
import { byteLength } from '../text.ts';

export type Command = {
  help: string;
  /** What a model is told in place of `help`. It sees only the parameters' names and types, so this explains them. */
  advice?: string;
  /** What a planner is told instead. */
  plannersAdvice?: string;
  /** A command that an agent may call is also a syscall. A specialist is an agent whose role has no file. */
  callers: 'operator' | 'agent' | 'specialist' | 'anyone';
  /** The roles that may call it as a syscall, by their access. By default all. */
  access?: readonly Access[];
  /** Only an agent whose kind of duty names it is offered it. */
  onDuty?: true;
  /** Agents are offered it only while the team is linked to another. */
  linked?: true;
  input: z.ZodObject;
  /** The parameters that the command line takes by position. The rest are options. */
  positional?: readonly string[];
  /** Parameters that the command line takes as the name of a file, whose text it sends. */
  fromFile?: readonly string[];
  /** Parameters that are not offered to agents. */
  operatorOnly?: readonly string[];
  /** Parameters that only planners are shown, to keep the others' requests small. */
  plannersOnly?: readonly string[];
  /** Optional parameters that agents must give. */
  agentsMustGive?: readonly string[];
  /** Its input is kept for good, so whatever has the shape of a secret stays out of the log too. */
  redacted?: true;
  /** Either sets a team that is down working again. New work is also refused on a full disk. */
  starts?: 'the team' | 'new work';
  /** It changes nothing, so the operator's calls are not logged. */
  query?: true;
  /** It runs in the command line's own process. */
  local?: true;
  /** Its default key in the dashboard. */
  key?: string;
};

export function text(description: string): z.ZodString {
  return z
    .string()
    .refine((value) => value.trim() !== '', 'must not be empty')
    .refine(
      (value) => byteLength(value) <= MAX_TEXT_BYTES,
      'is above the limit of 256 KB; put it in a file and give the path',
    )
    .describe(description);
}

export const word = z.string().trim().min(1, 'must not be empty').max(200);
export const agent = word.describe("An agent's name");
export const agentOrAll = word.describe("An agent's name, or all");
export const taskId = word.describe("A task's id, such as t3");
export const name = word.optional().describe('A name for the agent: letters, digits, - and _');
export const skills = z.array(word).max(8).optional().describe('Skills to follow in this task');
export const quote = text('Text from outside, such as a web page, to attach as untrusted data').optional();
export const none = z.strictObject({});
