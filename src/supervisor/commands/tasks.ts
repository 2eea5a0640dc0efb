import { git } from '../../git/git.ts';
import { changedFiles } from '../../git/history.ts';
import {
  agentNamed,
  awaited,
  evidenceOf,
  findAgent,
  findTask,
  gatesOf,
  goalOf,
  hasWaited,
  openTaskOf,
  paragraphs,
  proofOf,
  statementsText,
  subtasksOf,
  taskWithId,
  titleOf,
  unread,
  warningsOf,
} from '../../kernel/index.ts';
import { type Agent, OPERATOR } from '../../protocol/agent.ts';
import { graphLines } from '../../protocol/graph.ts';
import { proofText } from '../../protocol/proof.ts';
import { Refusal } from '../../protocol/refusal.ts';
import { BOSS_ROLE, WORKER_ROLE } from '../../protocol/role.ts';
import { table } from '../../protocol/table.ts';
import { isOpen } from '../../protocol/task.ts';
import { headline, shortCommit } from '../../protocol/text.ts';
import type { TaskView } from '../../protocol/view.ts';
import { awakeTimeout } from '../../system/awake.ts';
import { lookUpTask } from '../archive.ts';
import { forbiddenChange } from '../guard.ts';
import { amendTask } from '../landing/finished-goal.ts';
import { requireOwnFiles } from '../review/span.ts';
import { workspaceOf } from '../runners/workspace.ts';
import type { Runtime } from '../runtime.ts';
import { commitWork } from '../screening/hold-back.ts';
import type { Team } from '../team.ts';
import { taskView } from '../view.ts';
import { changesOf, DIFF_FOR_AGENTS, diffText } from './diff.ts';
import type { Caller, Handlers } from './handler.ts';
import { readMail } from './mail.ts';
import { taskState } from './project.ts';
import { requireStartable } from './start.ts';

export const TASK_COMMANDS: Handlers<'give-up' | 'hand-over' | 'wait' | 'diff'> = {
  'give-up'({ team }, input, { caller }) {
    const id = team.decide('giveUp', input, caller);
    return {
      data: { id },
      text: `${id} has ended as failed. Your work is kept, and your reason is passed on. End your turn.`,
    };
  },

  async 'hand-over'({ team, jobs }, input, { caller }) {
    team.rehearse('handOver', { ...input, commit: null }, caller);
    const agent = agentNamed(team.state, caller);
    const role = input.role ?? (agent.access === 'plan' ? WORKER_ROLE : BOSS_ROLE);
    await requireStartable(team, role, [], { engine: agent.engine, model: agent.model ?? undefined });
    const name = await jobs.take(agent.key, async () =>
      team.decide('handOver', { ...input, commit: await workSoFar(team, agent) }, caller),
    );
    return { data: { agent: name }, text: `${name} now leads the goal, and your part is over. End your turn.` };
  },

  async wait(runtime, { id, timeout }, asker) {
    if (asker.caller !== OPERATOR) return { data: null, text: await waitAsAgent(runtime, asker) };
    const [{ team }, { hungUp }] = [runtime, asker];
    const done = new AbortController();
    const giveUp = timeout === undefined ? done.signal : awakeTimeout(timeout * 1000, done.signal);
    await team.until(() => !isOpen(findTask(team.state, id) ?? { state: 'done' }), AbortSignal.any([hungUp, giveUp]));
    done.abort();
    const task = await lookUpTask(team, id);
    const next =
      task.state === 'done' && task.commit && task.origin && !task.parent && !task.landed
        ? ` \`landing ${id}\` shows it, and \`land ${id}\` lands it.`
        : '';
    const proof = proofOf(task);
    const state = `${id} is ${taskState(taskView(team, task))}.${next}`;
    const text = isOpen(task)
      ? `${id} is still ${task.state} after ${timeout} seconds.`
      : paragraphs(
          state,
          proof && proofText(proof),
          evidenceOf(task),
          taskView(team, task).pull,
          warningsOf(task, subtasksOf(team.state, id)),
          task.result,
        );
    return { data: taskView(team, task), text };
  },

  async diff({ team }, { id, sinceReview }, { caller }) {
    const task = await lookUpTask(team, id);
    requireOwnFiles(task);
    const patch = await changesOf(team, task, sinceReview);
    const reviewer = findAgent(team.state, caller);
    const review = reviewer && openTaskOf(team.state, reviewer);
    if (review?.review && review.goal === id) team.decide('diffSent', { task: review.id });
    const limit = caller === OPERATOR ? Infinity : DIFF_FOR_AGENTS;
    const text = sinceReview && !patch ? `${id} is as it was when you sent it back.` : diffText(task, patch, limit);
    return { data: { id, diff: patch }, text };
  },
};

/** Blocks until something would wake the caller, and returns its mail. */
async function waitAsAgent(runtime: Runtime, asker: Caller): Promise<string> {
  const { team, running } = runtime;
  const { caller, hungUp } = asker;
  const agent = (): Agent => agentNamed(team.state, caller);
  if (!running.get(caller)?.attacher)
    return 'To wait, end your turn with one line and no final report. Mail will wake you.';
  team.decide('beginWait', null, caller);
  await team.until(() => hasWaited(team.state, agent()), hungUp);
  // After an interrupt nobody reads this result, so the mail must stay unread.
  if (hungUp.aborted || (!agent().waiting && agent().activity !== 'working')) return 'The wait was interrupted.';
  const isTyped = !agent().waiting;
  team.decide('working', { agent: caller });
  const hasWords = isTyped || unread(team.state, caller).some(({ from }) => from === OPERATOR);
  const page = await readMail(runtime, {}, asker);
  const { subtasks } = awaited(team.state, agent());
  const open = subtasks.map(({ id, agent: name }) => `${id} (${name})`).join(', ');
  const otherwise = hasWords
    ? 'You have a message, which follows this result.'
    : 'You have no subtask or question to wait for. To wait for a background job, end your turn.';
  return paragraphs(page.data.length > 0 ? page.text : otherwise, open && `Still open: ${open}.`);
}

/** Commits a worker's files to its goal's branch, and frees that branch for the boss that it calls in. */
async function workSoFar(team: Team, agent: Agent): Promise<string | null> {
  const task = openTaskOf(team.state, agent);
  if (task?.access !== 'write' || !task.branch || !task.base) return null;
  const { goal, branch, base } = task;
  const worktree = workspaceOf(team, agent);
  const { commit, held } = await commitWork(team, worktree, { goal, branch, base }, `Begin: ${titleOf(task, 60)}`);
  const fault = await forbiddenChange(worktree, task, commit, await changedFiles(worktree, base, commit));
  if (fault) throw new Refusal('cannot-hand-over', fault);
  team.decide('held', { goal, ...held });
  await git(worktree, ['update-ref', '--no-deref', 'HEAD', commit]);
  return commit;
}

function gatesText(team: Team, id: string): string {
  const gates = gatesOf(team.state, team.rules, goalOf(team.state, id));
  const named = (type: string): string[] => gates.filter((gate) => gate.type === type).map(({ name }) => name);
  const [statements, reviews] = [named('stated'), named('review').join(', ')];
  return [
    statements.length > 0 && statementsText(statements),
    `After you finish the task, the supervisor runs ${reviews ? `reviews by ${reviews}, and any others` : 'the reviews'} that the changed files require. Do not dispatch those yourself.`,
  ]
    .filter(Boolean)
    .join(' ');
}

/** The graph's width is fixed, since the supervisor cannot see the caller's terminal. */
const WIDTH = 80;

function graphText(tasks: TaskView[]): string {
  const goalText = (goal: TaskView): string =>
    graphLines(goal, tasks, WIDTH)
      .map((line) =>
        line
          .map(({ text }) => text)
          .join('')
          .trimEnd(),
      )
      .join('\n');
  const goals = tasks.filter(({ parent }) => parent === null);
  return goals.map(goalText).join('\n\n') || 'No goals yet. `dispatch` gives the team one.';
}

/** Words that make a remark a rule for all later work. Most remarks in a review are about that one change. */
const LASTING = /\b(always|never|from now on|in (the )?future|every time|as a rule)\b/i;

export const GOAL_COMMANDS: Handlers<
  'amend' | 'cancel' | 'reassign' | 'mode' | 'classify' | 'review' | 'waive' | 'graph' | 'patterns'
> = {
  async amend(runtime, input, { caller }) {
    const isSentBack = caller === OPERATOR && findTask(runtime.team.state, input.id)?.state === 'done';
    const told = await amendTask(runtime, input, caller);
    if (isSentBack) {
      const offer =
        input.text && LASTING.test(input.text) ? runtime.team.corrected(input.text, `sending ${input.id} back`) : '';
      return { data: { id: input.id, told }, text: `Sent ${input.id} back to ${told.join(', ')}.${offer}` };
    }
    return {
      data: { id: input.id, told },
      text: `Amended ${input.id}${told.length > 0 ? `, and told ${told.join(', ')}` : ''}. Reviews will use the new instructions.`,
    };
  },

  cancel({ team }, input, { caller }) {
    const ids = team.decide('cancel', input, caller);
    const { branch } = taskWithId(team.state, input.id);
    return {
      data: { ids },
      text: `Cancelled ${ids.join(', ')}.${branch ? ` The work is kept: \`diff ${input.id}\` shows it.` : ''}`,
    };
  },

  async reassign({ team }, input, { caller }) {
    const before = taskWithId(team.state, input.id);
    await requireStartable(team, input.role ?? before.role, [], {
      engine: findAgent(team.state, before.agent)?.engine,
    });
    const id = team.decide('reassign', input, caller);
    const { agent, role } = taskWithId(team.state, id);
    return {
      data: { id },
      text: `${input.id} goes to ${agent} (${role}) as ${id}, and the tasks that depended on ${input.id} now depend on ${id}.`,
    };
  },

  mode({ team }, input, { caller }) {
    const id = team.decide('setMode', input, caller);
    return { data: { id, mode: input.mode }, text: `${id} is in ${input.mode} mode.` };
  },

  classify({ team }, input, { caller }) {
    const id = team.decide('classify', input, caller);
    const { course } = goalOf(team.state, id);
    return {
      data: { id, mode: course.mode },
      text: `${id} is of the class ${course.class}, in ${course.mode} mode. ${gatesText(team, id)}`,
    };
  },

  async review({ team, running }, input, { caller }) {
    await running.get(caller)?.attacher?.settled();
    const commit = team.decide('review', input, caller);
    return {
      data: { commit },
      text: `Your verdict on ${shortCommit(commit)} is "${input.verdict}".`,
    };
  },

  waive({ team }, input, { caller }) {
    const id = team.decide('waive', input, caller);
    return { data: { id }, text: `Waived ${input.gate} for ${id}. The waiver is recorded.` };
  },

  graph({ team }, { id }) {
    const goal = id === undefined ? null : goalOf(team.state, id).id;
    const data = team.state.tasks
      .filter((task) => goal === null || task.goal === goal)
      .map((task) => taskView(team, task));
    return { data, text: graphText(data) };
  },

  patterns({ team }) {
    team.reloadRoles();
    const { playbooks, routingFaults } = team.settings;
    const rows = playbooks.map(({ name, aliases, description, steps }) => [
      [name, ...aliases].join(', '),
      steps.map(({ role }) => role).join(', '),
      headline(description, 60),
    ]);
    return {
      data: playbooks,
      text: [table(['PATTERN', 'STEPS', 'FOR'], rows, 'There are no patterns.'), ...routingFaults].join('\n'),
    };
  },
};
