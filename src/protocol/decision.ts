import * as z from 'zod';
import { FEATURE_PROTOCOLS } from '../features/protocol.ts';
import { McpServer } from './agent.ts';
import { Autonomy } from './autonomy.ts';
import { Budget } from './budget.ts';
import { event } from './event.ts';
import { headline, visible } from './text.ts';

/**
 * A setting that needs approval. Approving a number also approves every lower, stricter number. A string value is a
 * hash of the setting, and must match exactly.
 */
const Setting = z.object({ key: z.string(), value: z.union([z.number(), z.string()]) });

export const SettingAnswer = Setting.extend({ approved: z.boolean() });
export type SettingAnswer = z.infer<typeof SettingAnswer>;

/** A setting that needs approval because it widens permissions, raises spending, publishes or skips a review. */
export type Loosening = z.infer<typeof Setting> & {
  /** The description that the operator sees when asked to approve the setting. */
  line: string;
  /** No agent with this role may start until the operator has approved or declined the setting. */
  holdsRole?: string;
};

/** One request to approve several project settings, shell commands and role permissions. */
export const LooseningSubject = z.object({
  type: z.literal('loosening'),
  settings: z.array(Setting),
  commands: z.array(z.string()),
  fingerprints: z.array(z.string()),
  others: z.array(z.object({ name: z.string(), text: z.string() })),
});
export type LooseningSubject = z.infer<typeof LooseningSubject>;

/** Whether the operator approved this value of a setting. Undefined if they have not answered. */
export function answerOn(answers: SettingAnswer[], { key, value }: Loosening): boolean | undefined {
  const answer = answers.find((each) => each.key === key);
  if (answer?.value === value) return answer.approved;
  return (
    (answer?.approved && typeof answer.value === 'number' && typeof value === 'number' && value < answer.value) ||
    undefined
  );
}

/** What a permission prompt asks for. It is normalised so that one approval can apply to any agent in any worktree. */
export const Rule = z.object({ tool: z.string(), subject: z.string() });
export type Rule = z.infer<typeof Rule>;

export const Grant = z.object({
  id: z.string(),
  rule: Rule,
  /** Claude Code permission rules that the grant also allows. Claude Code does their matching. */
  patterns: z.array(z.string()).optional(),
  /** The goal that this remembered permission is limited to. Null for the whole project. */
  goal: z.string().nullable(),
});
export type Grant = z.infer<typeof Grant>;

/** What a grant allows, or what remembering a permission would allow. */
export function allowedBy({ rule, patterns }: Pick<Grant, 'rule' | 'patterns'>): string {
  return patterns ? patterns.join(', ') : `only this: ${rule.tool} ${headline(visible(rule.subject), 200)}`;
}

export const Scale = z.object({
  role: z.string(),
  shares: z.array(z.string()),
  task: z.string().optional(),
  name: z.string().optional(),
  skills: z.array(z.string()).optional(),
});
export type Scale = z.infer<typeof Scale>;

/** What the operator must approve: a plan, exceeding the task cap, or replacing a killed agent. */
export const Hold = z.enum(['plan', 'cap', 'replacement']);
export type Hold = z.infer<typeof Hold>;

/** What a decision is about, which determines what its answer does. */
export const Subject = z.discriminatedUnion('type', [
  /** `patterns` are the rules that Claude Code suggests for allowing such calls. */
  z.object({ type: z.literal('permission'), rule: Rule, patterns: z.array(z.string()).optional() }),
  /** A request to let sandboxed agents reach package registries. */
  z.object({ type: z.literal('registries'), hosts: z.array(z.string()) }),
  /** A request to run checks and setups outside the sandbox. */
  z.object({ type: z.literal('unconfined') }),
  /** A place cannot start a pod, or be reached. */
  z.object({ type: z.literal('place'), name: z.string() }),
  /** A request to copy ignored files to a place. `key` identifies both among the approvals. */
  z.object({ type: z.literal('copy'), key: z.string() }),
  z.object({ type: z.literal('dialog') }),
  z.object({ type: z.literal('ask') }),
  /** A request to approve a check command from the config or from a task. */
  z.object({ type: z.literal('command'), command: z.string() }),
  /** Suggested check and setup commands, guessed from the project's build files. */
  z.object({ type: z.literal('suggestion'), command: z.string(), setup: z.string().optional() }),
  /** A failed worktree setup. `key` identifies the command and its lock files. */
  z.object({ type: z.literal('setup'), key: z.string(), command: z.string().nullable() }),
  /** A request to approve agent CLI settings, from an agent's edit or from a role's file. */
  z.object({ type: z.literal('settings'), fingerprint: z.string() }),
  LooseningSubject,
  z.object({ type: z.literal('server'), server: McpServer }),
  z.object({ type: z.literal('scale'), scale: Scale }),
  /** An offer to save a one-off agent's prompt as a role. The decision's `detail` has the text. */
  z.object({ type: z.literal('role'), name: z.string() }),
  z.object({ type: z.literal('hold'), hold: Hold }),
  /** A goal's required reviews or checks (gates) that cannot pass without the operator. */
  z.object({ type: z.literal('gate'), gates: z.array(z.string()) }),
  /** A goal that depends on a failed or cancelled goal. */
  z.object({ type: z.literal('stranded') }),
  z.object({ type: z.literal('landing') }),
  z.object({ type: z.literal('budget'), ...Budget.shape }),
  z.object({ type: z.literal('window'), name: z.string() }),
  z.object({ type: z.literal('login') }),
  /** An agent seems stuck. `questions` has the ids of unanswered mail, if that is the cause. */
  z.object({ type: z.literal('breaker'), questions: z.array(z.string()).optional() }),
  z.object({ type: z.literal('waiver') }),
  /** A dialog that the operator must answer in the agent's own pane. */
  z.object({ type: z.literal('pane') }),
  /** An agent's turn ended, and only the operator can make it continue. */
  z.object({ type: z.literal('reply') }),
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
  /** The choices. Any other answer to a permission request is a reason for denying it. See also `takesText`. */
  options: z.array(z.string()),
  /** The id of the GitHub comment that posts this question on the goal's issue. */
  comment: z.int().optional(),
});
export type Decision = z.infer<typeof Decision>;

/** Whether the operator may answer in free text. That is allowed when an agent will read the answer. */
export function isOpenQuestion({ subject }: Decision): boolean {
  return ['ask', 'dialog', 'reply', 'breaker'].includes(subject.type);
}

/** A decision in full, with the commands that answer it. */
export function decisionText(decision: Decision): string {
  const { id, kind, subject, agent, text, detail, options } = decision;
  const remembered = subject.type === 'permission' && `If remembered, it allows ${allowedBy(subject)}`;
  const body = visible([text, detail.trimEnd(), remembered].filter(Boolean).join('\n')).replace(/^/gm, '  ');
  const takesText = isOpenQuestion(decision) || (subject.type === 'hold' && subject.hold === 'plan');
  const choices = [...options, ...(remembered ? ['REASON'] : takesText ? ['TEXT'] : [])];
  const attach = subject.type === 'pane' ? `\n  → nexus-tui attach ${agent}` : '';
  return `${id}  ${kind}${agent ? `  ${agent}` : ''}\n${body}${attach}\n  → nexus-tui answer ${id} ${visible(choices.join(' | '))}`;
}

const id = z.string();

export const DecisionEvent = z.discriminatedUnion('type', [
  event('decision.opened', { decision: Decision }),
  event('decision.answered', { id, choice: z.string() }),
  event('decision.posted', { id, comment: z.int() }),
  event('decision.withdrawn', { id }),
  event('autonomy.chosen', { autonomy: Autonomy }),
  event('grant.added', { grant: Grant }),
  event('grant.revoked', { id }),
  /** The operator approved or declined `text`: a shell command, or a hash of agent CLI settings. */
  event('approval.given', { text: z.string(), approved: z.boolean() }),
  event('approval.lapsed', { text: z.string() }),
  event('setting.answered', SettingAnswer.shape),
  event('setting.reopened', { key: z.string() }),
]);

export type DecisionData = {
  ask: { id: string };
  decisions: Decision[];
  answer: { id: string };
  autonomy: { autonomy: Autonomy | null };
  grants: Grant[];
  'grants revoke': { id: string };
};
