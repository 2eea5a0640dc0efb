import * as z from 'zod';
import { FEATURE_PROTOCOLS } from '../features/protocol.ts';
import { McpServer } from './agent.ts';
import { Budget } from './budget.ts';
import { event } from './event.ts';
import { LooseningSubject, SettingAnswer } from './loosening.ts';

/** What a permission prompt asks for, in a form that holds for any agent in any worktree. */
export const Rule = z.object({ tool: z.string(), subject: z.string() });
export type Rule = z.infer<typeof Rule>;

export const Grant = z.object({
  id: z.string(),
  rule: Rule,
  /** The goal that it is limited to. Null for the whole project. */
  goal: z.string().nullable(),
});
export type Grant = z.infer<typeof Grant>;

export const Scale = z.object({
  role: z.string(),
  shares: z.array(z.string()),
  task: z.string().optional(),
  name: z.string().optional(),
  skills: z.array(z.string()).optional(),
});
export type Scale = z.infer<typeof Scale>;

/** Why tasks wait for the operator: a plan to approve, the mode's cap, or a worker that the operator killed. */
export const Hold = z.enum(['plan', 'cap', 'replacement']);
export type Hold = z.infer<typeof Hold>;

/** What a decision is about, which settles what its answer does. */
export const Subject = z.discriminatedUnion('type', [
  /** An engine's permission dialog. */
  z.object({ type: z.literal('permission'), rule: Rule }),
  /** An engine's own question dialog. */
  z.object({ type: z.literal('dialog') }),
  /** The `ask` syscall. */
  z.object({ type: z.literal('ask') }),
  /** A check that the config or a task names. */
  z.object({ type: z.literal('command'), command: z.string() }),
  /** A check, and the setup that it needs, guessed from the build files. */
  z.object({ type: z.literal('suggestion'), command: z.string(), setup: z.string().optional() }),
  /** Worktrees that could not be made ready. `key` stands for the command and its lock files. */
  z.object({ type: z.literal('setup'), key: z.string(), command: z.string().nullable() }),
  /** Engine settings that an agent changed in a worktree, or that a role's file brings. */
  z.object({ type: z.literal('settings'), fingerprint: z.string() }),
  /** What the project's `.nexus/` loosens. */
  LooseningSubject,
  z.object({ type: z.literal('server'), server: McpServer }),
  z.object({ type: z.literal('scale'), scale: Scale }),
  /** A specialist's write-up, which is the decision's detail. */
  z.object({ type: z.literal('role'), name: z.string() }),
  z.object({ type: z.literal('hold'), hold: Hold }),
  /** Gates that the team cannot close. */
  z.object({ type: z.literal('gate'), gates: z.array(z.string()) }),
  /** A goal that depends on one that is lost. */
  z.object({ type: z.literal('stranded') }),
  z.object({ type: z.literal('landing') }),
  z.object({ type: z.literal('budget'), ...Budget.shape }),
  /** A subscription's usage window that is nearly full. */
  z.object({ type: z.literal('window'), name: z.string() }),
  /** An account that the API turns away. */
  z.object({ type: z.literal('login') }),
  /** `questions` are the messages whose answers hold its agent up, if that is what tripped it. */
  z.object({ type: z.literal('breaker'), questions: z.array(z.string()).optional() }),
  /** A goal whose check failed. */
  z.object({ type: z.literal('waiver') }),
  /** A dialog that only the agent's own pane can answer. */
  z.object({ type: z.literal('pane') }),
  /** A turn that ended with nobody but the operator to carry it on. */
  z.object({ type: z.literal('reply') }),
  /** An agent that exited or could not start. */
  z.object({ type: z.literal('exit') }),
  ...FEATURE_PROTOCOLS.flatMap<(typeof FEATURE_PROTOCOLS)[number]['subjects'][number]>(({ subjects }) => subjects),
]);
export type Subject = z.infer<typeof Subject>;

export const Decision = z.object({
  id: z.string(),
  at: z.number(),
  kind: z.enum(['permission', 'question', 'approval', 'landing', 'attention']),
  subject: Subject,
  agent: z.string().nullable(),
  task: z.string().nullable(),
  text: z.string(),
  /** A diff, a summary or a last message, shown in full under the text. */
  detail: z.string(),
  /**
   * A permission's are `yes`, `goal`, `project` and `no`, and free text means no, with that reason. A question and a
   * `reply` take free text too. The others take only their options.
   */
  options: z.array(z.string()),
  /** The id of the comment that puts a question on its goal's issue. */
  comment: z.int().optional(),
});
export type Decision = z.infer<typeof Decision>;

const id = z.string();

export const DecisionEvent = z.discriminatedUnion('type', [
  event('decision.opened', { decision: Decision }),
  event('decision.answered', { id, choice: z.string() }),
  event('decision.posted', { id, comment: z.int() }),
  event('decision.withdrawn', { id }),
  event('grant.added', { grant: Grant }),
  event('grant.revoked', { id }),
  /** The operator's word on a check command, or on a fingerprint of engine settings. */
  event('approval.given', { text: z.string(), approved: z.boolean() }),
  event('approval.lapsed', { text: z.string() }),
  event('setting.answered', SettingAnswer.shape),
  event('setting.reopened', { key: z.string() }),
]);

/** What the decisions' commands print with `--json`. */
export type DecisionData = {
  ask: { id: string };
  decisions: Decision[];
  answer: { id: string };
  grants: Grant[];
  'grants revoke': { id: string };
};
