import { type Agent, SUPERVISOR } from '../../protocol/agent.ts';
import { type Autonomy, type Permissions, readRules } from '../../protocol/autonomy.ts';
import type { Input } from '../../protocol/commands.ts';
import type { Decision, Grant, Rule } from '../../protocol/decision.ts';
import { Refusal } from '../../protocol/refusal.ts';
import type { State } from '../../protocol/state.ts';
import { RESTARTED } from '../agents/process.ts';
import { restart } from '../agents/restart.ts';
import { isUnasked } from '../budget/meters.ts';
import type { Change } from '../change.ts';
import { findTask, openTaskOf, openTasks, placeOfAgent } from '../tasks/queries.ts';
import { approve } from './approvals.ts';
import { approvalOf, openDecision } from './open.ts';

export const PERMISSION_RULES = {
  askUnconfined,
  chooseAutonomy,
  confineAgain,
  offerRegistries,
  permissionAsked,
  permissionCovered,
  permissionsOutdated,
  revoke,
};

/** The keys of the operator's answers among the approvals. A host's name follows the second. */
const UNCONFINED = 'checks outside the sandbox';
const REGISTRY = 'registry in the sandbox: ';

function chooseAutonomy(change: Change, { autonomy }: { autonomy: Autonomy }): void {
  if (change.state.autonomy !== autonomy) change.emit({ type: 'autonomy.chosen', autonomy });
}

/** The autonomy of the goal that an agent works on, or last worked on. */
export function autonomyOf(state: State, agent: Agent): Autonomy {
  const goal = findTask(state, findTask(state, agent.task)?.goal ?? null);
  return (goal ? goal.course?.autonomy : state.autonomy) ?? 'ask';
}

export function permissionsOf(state: State, agent: Agent): Permissions {
  const autonomy = autonomyOf(state, agent);
  const goal = findTask(state, agent.task)?.goal;
  const grants = state.grants.filter((grant) => grant.goal === null || grant.goal === goal);
  const hosts = state.approvals.flatMap(({ text, approved }) =>
    approved && autonomy === 'sandbox' && text.startsWith(REGISTRY) ? text.slice(REGISTRY.length) : [],
  );
  return {
    autonomy,
    rules: [...new Set(grants.flatMap(({ patterns = [] }) => patterns))],
    hosts,
    place: placeOfAgent(state, agent)?.name,
  };
}

/** Restarts an agent at once, since a running process cannot lose a rule or change its sandbox. */
function permissionsOutdated(change: Change, input: { agent: string }): void {
  const agent = change.agent(input.agent);
  const isBusy = agent.activity === 'working' || agent.background;
  restart(change, agent, { now: true, notes: isBusy ? [{ from: SUPERVISOR, text: RESTARTED }] : [] });
}

/**
 * Asks the operator for a permission. Returns the decision's id, null if a saved grant already allows the
 * call, or false for work that the operator did not ask for, which must not interrupt them. If Claude Code's auto mode
 * has `refused` the call, the agent does not wait.
 */
function permissionAsked(
  change: Change,
  input: { agent: string; rule: Rule; patterns?: string[]; text: string; detail: string; refused?: boolean },
): string | null | false {
  const { rule, patterns, refused, ...shown } = input;
  const task = openTaskOf(change.state, change.agent(input.agent));
  if (change.state.grants.some((grant) => covers(grant, rule, task?.goal))) return null;
  if (isUnasked(task, findTask(change.state, task?.goal ?? null))) return false;
  const options = task ? ['yes', 'goal', 'project', 'no'] : ['yes', 'project', 'no'];
  const holder = refused ? { agent: null, task: task?.id ?? null } : {};
  const subject = { type: 'permission', rule, ...(patterns && { patterns }) } as const;
  return openDecision(change, { subject, ...shown, ...holder, options });
}

/** Allows a waiting call that a rule granted since then covers. */
function permissionCovered(change: Change, { id }: { id: string }): void {
  if (change.state.decisions.some((decision) => decision.id === id))
    change.emit({ type: 'decision.answered', id, choice: 'yes' });
}

/** The decision with the operator's own rules in place of what it offered to remember. */
export function withRules(decision: Decision, choice: string, text: string): Decision {
  if (decision.subject.type !== 'permission' || !['goal', 'project'].includes(choice))
    throw new Refusal('conflicting-options', 'A rule goes only with the answer goal or project, to a permission.');
  const patterns = readRules(text);
  // No call has this `rule`, so the present call is allowed only once if the patterns do not cover it.
  return {
    ...decision,
    subject: { type: 'permission', rule: { tool: 'rule', subject: patterns.join(', ') }, patterns },
  };
}

/** Stores a permission as a grant, and approves every other open prompt for the same call. */
export function remember(
  change: Change,
  decision: Decision,
  { rule, patterns }: Pick<Grant, 'rule' | 'patterns'>,
  scope: 'goal' | 'project',
): void {
  const goal = goalOf(change.state, decision);
  if (scope === 'goal' && !goal)
    throw new Refusal(
      'no-goal',
      `${decision.agent} has no goal to grant this permission for. Answer yes (once), project (always) or no.`,
    );
  const id = `g${change.state.counters.grant + 1}`;
  const grant = { id, rule, ...(patterns && { patterns }), goal: scope === 'goal' ? (goal ?? null) : null };
  change.emit({ type: 'grant.added', grant });
  for (const other of change.state.decisions) {
    if (other.subject.type === 'permission' && covers(grant, other.subject.rule, goalOf(change.state, other)))
      permissionCovered(change, other);
  }
}

function revoke(change: Change, { id }: Input<'grants revoke'>): void {
  if (!change.state.grants.some((grant) => grant.id === id))
    throw new Refusal('grant-not-found', `There is no grant "${id}". \`grants\` lists them.`);
  change.emit({ type: 'grant.revoked', id });
}

function covers(grant: Grant, rule: Rule, goal: string | undefined): boolean {
  return (
    grant.rule.tool === rule.tool && grant.rule.subject === rule.subject && (grant.goal === null || grant.goal === goal)
  );
}

function goalOf(state: State, decision: Decision): string | undefined {
  return findTask(state, decision.task)?.goal;
}

/** Asks once about each host. Nothing waits for the answer. */
function offerRegistries(change: Change, input: { hosts: string[] }): void {
  const hosts = input.hosts.filter((host) => approvalOf(change.state, REGISTRY + host) === undefined);
  if (hosts.length === 0 || change.state.decisions.some(({ subject }) => subject.type === 'registries')) return;
  openDecision(change, {
    subject: { type: 'registries', hosts },
    text: `Let agents in the sandbox reach ${hosts.join(', ')}?`,
    detail:
      'The project gets its packages there. Without this, agents have the packages that the setup installs, and you are asked in their panes about each host.',
  });
}

export function registriesAnswered(change: Change, hosts: string[], approved: boolean): void {
  for (const host of hosts) approve(change, { text: REGISTRY + host, approved });
}

/** Whether the operator lets checks and setups run outside the sandbox. Undefined if they have not answered. */
export function mayRunUnconfined(state: State): boolean | undefined {
  return approvalOf(state, UNCONFINED);
}

function askUnconfined(change: Change, { reason, output }: { reason: string; output: string }): void {
  const { state } = change;
  if (mayRunUnconfined(state) !== undefined || state.decisions.some(({ subject }) => subject.type === 'unconfined'))
    return;
  openDecision(change, {
    subject: { type: 'unconfined' },
    text: `${reason} Run this project's checks and setups unconfined? Code that agents wrote could then change your files and read your credentials.`,
    detail: `You are asked once. \`nexus-tui tryout --confine\` forgets your answer.\n\n${output}`.trim(),
  });
}

export function unconfinedAnswered(change: Change, approved: boolean): void {
  approve(change, { text: UNCONFINED, approved });
  // Work that failed its check in the sandbox is checked again, and is not blamed for that failure.
  for (const { id, state, submission } of approved ? openTasks(change.state) : []) {
    if (state === 'checking' && submission?.results.some(({ passed }) => !passed))
      change.emit({ type: 'task.submitted', task: id, submission: change.state.seq + 1 });
  }
}

function confineAgain(change: Change, _input: null): void {
  if (mayRunUnconfined(change.state) !== undefined) change.emit({ type: 'approval.lapsed', text: UNCONFINED });
}
