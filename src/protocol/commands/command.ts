import * as z from 'zod';
import { MAX_TEXT_BYTES } from '../limits.ts';
import type { Access } from '../role.ts';
import { byteLength } from '../text.ts';

export type Command = {
  help: string;
  /** The tool description that models get instead of `help`. It must explain the parameters, whose help is not sent. */
  advice?: string;
  /**
   * Every agent has this tool's definition from the start, so that all share one cached prompt prefix. An agent loads
   * any other tool when it needs it.
   */
  loaded?: true;
  /** Who may run the command. Agents call it as a tool. A specialist is an agent with a one-off role. */
  callers: 'operator' | 'agent' | 'specialist' | 'anyone';
  /** Only agents with one of these access levels may call the command. By default all may. */
  access?: readonly Access[];
  /** An agent gets this command only in a task that the supervisor created, if the task's `DutyKind` lists it. */
  onDuty?: true;
  /** The command is offered to agents only while the team is linked to another. */
  linked?: true;
  input: z.ZodObject;
  positional?: readonly string[];
  /** For these parameters, the CLI takes a file's name and sends the file's text. */
  fromFile?: readonly string[];
  operatorOnly?: readonly string[];
  /** Parameters that are optional for the operator, but required for agents. */
  agentsMustGive?: readonly string[];
  /** Redact likely secrets when the call is logged, since the input is stored permanently. */
  redacted?: true;
  /** If set, the command starts a stopped team. With `new work`, it is also refused when the disk is full. */
  starts?: 'the team' | 'new work';
  /** The command changes nothing, so the operator's calls to it are not logged. */
  query?: true;
  /** The command runs in the CLI's own process, not in the supervisor. */
  local?: true;
  key?: string;
};

export function text(description: string): z.ZodString {
  return textOrEmpty(description)
    .refine((value) => value.trim() !== '', 'must not be empty')
    .describe(description);
}

export function textOrEmpty(description: string): z.ZodString {
  return z
    .string()
    .refine(
      (value) => byteLength(value) <= MAX_TEXT_BYTES,
      'is above the limit of 256 KB; put it in a file and give the path',
    )
    .describe(description);
}

/** What a parameter refers to. Shell completion and the palette use this to suggest values. */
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
export const onlyGoal = nameOf('task', 'Only this goal, such as t3').optional();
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
