import * as z from 'zod';
import { MAX_TEXT_BYTES } from '../limits.ts';
import type { Access } from '../role.ts';
import { byteLength } from '../text.ts';

export type Command = {
  help: string;
  /** The description for models, in place of `help`. A model sees only parameter names and types, so this explains them. */
  advice?: string;
  /** The description for planners, in place of `advice`. */
  plannersAdvice?: string;
  /** A command that an agent may call is also a syscall. A specialist is an agent whose role has no file. */
  callers: 'operator' | 'agent' | 'specialist' | 'anyone';
  /** The access levels that may call this as a syscall. By default all may. */
  access?: readonly Access[];
  /** The command is offered only to agents whose kind of duty lists it. */
  onDuty?: true;
  /** The command is offered to agents only while the team is linked to another. */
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
  /** The command's input is stored permanently, so anything that looks like a secret is redacted from the log too. */
  redacted?: true;
  /** With either value, the command restarts a team that is down. `new work` is also refused on a full disk. */
  starts?: 'the team' | 'new work';
  /** The command changes nothing, so the operator's calls to it are not logged. */
  query?: true;
  /** The command runs in the CLI's own process, not in the supervisor. */
  local?: true;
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

/** The kind of thing that a parameter names, from which the shell's completion and the palette suggest values. */
type Named = 'agent' | 'agent-or-all' | 'task' | 'decision' | 'grant' | 'team';
const NAMES = z.registry<{ kind: Named }>();

export function kindNamedBy(schema: z.core.$ZodType): Named | undefined {
  return schema instanceof z.ZodOptional || schema instanceof z.ZodArray
    ? kindNamedBy(schema.unwrap())
    : NAMES.get(schema)?.kind;
}

export const word = z.string().trim().min(1, 'must not be empty').max(200);
export function nameOf(kind: Named, description: string): z.ZodString {
  return word.describe(description).register(NAMES, { kind });
}

export const agent = nameOf('agent', "An agent's name");
export const agentOrAll = nameOf('agent-or-all', "An agent's name, or all");
export const taskId = nameOf('task', "A task's id, such as t3");
export const name = word.optional().describe('A name for the agent: letters, digits, - and _');
export const skills = z.array(word).max(8).optional().describe('Skills to follow in this task');
export const quote = text('Text from outside, such as a web page, to attach as untrusted data').optional();
export const none = z.strictObject({});

/** A path or a glob beneath the project, spelt as git spells it. */
export const ProjectPath = z
  .string()
  .trim()
  .max(500)
  .overwrite((path) => path.replace(/^(\.\/+)+|\/+$/g, ''))
  .refine(
    (path) => path !== '' && !/^[/~]|[\0\n]/.test(path) && !path.split('/').includes('..'),
    "must be a path from the project's top folder, such as src/api.ts",
  );
