import { type Agent, OPERATOR, SUPERVISOR } from '../../protocol/agent.ts';
import { CODE_CHANGE } from '../../protocol/routing.ts';
import type { State } from '../../protocol/state.ts';
import { authorOf, type Task } from '../../protocol/task.ts';
import { headline, shortCommit } from '../../protocol/text.ts';
import { membersText } from '../agents/members.ts';
import type { Change } from '../change.ts';
import { gatesFor } from '../goals/gates.ts';
import { TASK_CAPS } from '../goals/modes.ts';
import { statementsText } from '../goals/points.ts';
import { isGoal } from '../goals/settings.ts';
import { HOOK_TEXT_LIMIT, noteOnce, post, unread } from '../mail/post.ts';
import { hasOutside, markCopies, withoutOutside } from '../outside/frame.ts';
import { paragraphs } from '../prose.ts';
import { linkedTeams } from '../teams.ts';
import { needsPorts } from '../worktrees.ts';
import { askForMessage } from './commit-message.ts';
import { HOW_TO_CLAIM } from './concerns.ts';
import { amendmentFor, dependenciesOf, findTask, inheritedWork, openTaskOf, subtasksOf } from './queries.ts';
import { checksOf } from './steps.ts';

/** The first words of a task's brief. Finding them in a transcript proves that the agent received the brief. */
export function briefProof(task: Task): string {
  return `[NEXUS] Task ${task.id} is yours`;
}

/** The text that gives an agent its task. It leaves out `typed`, the prompt that the operator has just sent. */
export function brief(change: Change, task: Task, typed: string | null = null): string {
  if (!task.briefed) {
    change.emit({ type: 'task.briefed', task: task.id, briefed: true });
    passOnResults(change, task);
  }
  const from =
    task.dispatcher === OPERATOR
      ? 'the operator'
      : `${authorOf(task) === SUPERVISOR ? 'the supervisor' : task.dispatcher}${task.parent ? `, as part of goal ${task.goal}` : ''}`;
  return [`${briefProof(task)}, from ${from}.`, ...facts(change, task), '', body(change, task, typed)].join('\n');
}

/** Posts the mail that goes with a task ahead of its brief, so that the mail can be attached to the first prompt. */
export function mailBrief(change: Change, input: { task: string }): void {
  const task = change.task(input.task);
  passOnResults(change, task);
  body(change, task, null);
}

function facts(change: Change, task: Task): string[] {
  const lines: string[] = [];
  const start = change.task(task.goal).base;
  if (task.site) lines.push('You edit this folder in place. Nothing is committed or merged for you.');
  else if (!task.origin) lines.push('The project has no git history, so every agent works in this one folder.');
  else if (task.access !== 'write' && task.parent && start && !task.review)
    lines.push(`\`git diff ${shortCommit(start)}\` shows the goal's work so far.`);
  const folder = change.agent(task.agent).workspace?.folder;
  if (folder)
    lines.push(
      `You start in ${JSON.stringify(folder)}, as the operator did. Checks run in the repository root. Give nexus tools paths from that root.`,
    );
  const { course } = change.task(task.goal);
  if (course?.missing?.length)
    lines.push(
      `Agents found that these are not installed, so do not look for them again: ${course.missing.join(', ')}.`,
    );
  const classLines = classFacts(change, task);
  lines.push(...classLines);
  if (task.course?.question && task.access !== 'plan')
    return [
      ...lines,
      'This reads as a question. Answer it in your last message, which needs no heading. If it asks for a change, do that and close as usual.',
    ];
  if (needsPorts(change.state, change.context.config, task)) lines.push('Servers: use $PORT and the 9 ports above it.');
  const inherited = task.parent ? [] : inheritedWork(change.state, task).map((work) => work.task.id);
  if (inherited.length > 0) lines.push(`Your files include the work of ${inherited.join(', ')}.`);
  // The agent's conversation still mentions files from its previous task, so say where that work went.
  const before = change.state.tasks.findLast((other) => other.agent === task.agent && other.id !== task.id);
  if (before?.branch && before.state !== 'done')
    lines.push(`This task starts without the work of ${before.id}, which is on the branch ${before.branch}.`);
  const checks = checksOf(change.state, task, change.context.config).map(
    (check) =>
      `\`${headline(task.parent && check === task.check ? withoutOutside(markCopies(change.state, check)) : check, 300)}\``,
  );
  if (task.access !== 'read' && !task.course?.question) {
    lines.push(
      checks.length > 0
        ? `Changes will be checked with ${checks.join(' and ')}.`
        : 'The project has no check, so changes will be shown as unverified.',
    );
  }
  const message = task.course?.question
    ? 'This reads as a question, so your answer needs no heading.'
    : askForMessage(task);
  if (message) lines.push(message);
  if (task.course && task.access === 'write' && task.course.mode !== 'fast' && !task.duty)
    lines.push(
      `After you close, the supervisor has the work reviewed.${classLines.length > 0 ? '' : ' If it is about security, architecture, an incident, infrastructure, a migration or a recommendation, call `classify`, which adds the reviews for that.'}`,
    );
  if (task.course && task.access === 'plan') {
    const cap = TASK_CAPS[task.course.mode];
    lines.push(
      `The mode is ${task.course.mode}${Number.isFinite(cap) ? `: more than ${cap} tasks need the operator's yes` : ''}.${task.course.mode === 'fast' ? '' : ' After you close, the supervisor has the work reviewed, so dispatch no final review yourself.'}`,
    );
  }
  if (course?.planning && task.access === 'plan' && !task.review)
    lines.push(
      'The operator approves the plan first: dispatch every task, with its files and dependencies, and `wait`. None starts until then. Do not hand over.',
    );
  if (task.access === 'plan') lines.push(...membersText(change.state, change.context.config, task.agent));
  const takers = linkedTeams(change.state)
    .filter(({ takesTasks }) => takesTasks)
    .map(({ name }) => name);
  if (takers.length > 0 && task.access === 'plan' && task.origin)
    lines.push(`You can \`dispatch\` with \`team\` set to these linked teams: ${takers.join(', ')}.`);
  const subtasks = subtasksOf(change.state, task.id).slice(-12);
  if (subtasks.length > 0)
    lines.push(
      `You have already dispatched ${subtasks.map(({ id, agent, state }) => `${id} (${agent}, ${state})`).join(', ')}.`,
    );
  return lines;
}

/** What `classify` would tell the leader of a goal whose class the operator, a pattern or an earlier leader has named. */
function classFacts({ context }: Change, task: Task): string[] {
  if (!isGoal(task) || !task.course.class || task.course.class === CODE_CHANGE) return [];
  const statements = gatesFor(context, task)
    .filter(({ type, name }) => type === 'stated' && !task.course.waived.includes(name))
    .map(({ name }) => name);
  return [
    `The goal already has the class ${task.course.class}, so do not call \`classify\`.`,
    ...(statements.length > 0 ? [statementsText(statements)] : []),
  ];
}

function body(change: Change, task: Task, typed: string | null): string {
  if (typed === task.text) return 'The task is what the operator typed.';
  const text = task.parent ? markCopies(change.state, wording(change, task)) : wording(change, task);
  const from = authorOf(task);
  const inMail = unread(change.state, task.agent).find(
    (message) => message.from === from && [text, markCopies(change.state, text)].includes(message.text),
  );
  const isIn = (id: string): string => `The task is in message ${id}. Read all of it before you start.`;
  if (inMail) return isIn(inMail.id);
  // The model treats hook text as the operator's words. So send the task as mail if it quotes
  // agents (as a review does) or untrusted text.
  if (text.length <= HOOK_TEXT_LIMIT && task.source !== 'gate' && !hasOutside(text)) return text;
  return isIn(post(change, { from, to: task.agent, type: 'task', text }));
}

export const AMENDMENT_HOLDS = 'Where a criterion disagrees with an amendment, the amendment holds.';

export function wording(change: Change, task: Task): string {
  const list = (title: string, items: string[]): string =>
    items.length > 0 ? `${title}\n${items.map((item) => `- ${item}`).join('\n')}` : '';
  const forSubtasks = change.state.tasks.flatMap(({ id, amendments }) =>
    amendments.map((text) => amendmentFor(id, text)),
  );
  const amendments =
    task.parent && !task.review
      ? [...change.task(task.goal).amendments.filter((text) => !forSubtasks.includes(text)), ...task.amendments]
      : task.amendments;
  return paragraphs(
    task.text,
    list(`${task.dispatcher} has since amended the task:`, task.revisions ?? []),
    list('The operator has since amended the goal:', amendments),
    task.criteria.length > 0 &&
      ['It is met when:', ...task.criteria.map((item, index) => `${index + 1}. ${item}`), HOW_TO_CLAIM].join('\n'),
    task.criteria.length > 0 && amendments.length > 0 && AMENDMENT_HOLDS,
    list('Read first:', task.context),
    list('Keep your changes to:', task.files),
    task.output && `The task must produce ${task.output}.`,
  );
}

/** Sends a task the results of its dependencies. They go by mail, not by hook, because other agents wrote them. */
function passOnResults(change: Change, task: Task): void {
  const results = dependenciesOf(change.state, task)
    .filter(({ agent }) => agent !== task.agent)
    .map(
      ({ id, agent, role, result }) =>
        `${id}, by ${agent} (${role}), which your task comes after, ended with:\n${result}`,
    );
  if (results.length > 0) noteOnce(change, { to: task.agent, text: results.join('\n\n') });
}

// Claude Code's auto mode decides permissions from what user messages allow or forbid. So user
// messages must hold all the operator's text, and none from an agent, an issue or a linked team.

type OwnWords = { id: string; text: string; isOrder?: boolean };

/** The operator's text that the agent has not been given yet. With `all`, also the text of a task that it already has. */
export function ownWords(state: State, agent: Agent, all: boolean): OwnWords[] {
  const task = openTaskOf(state, agent);
  const isDue = task?.state === 'running' && (all || !task.briefed);
  const mail = unread(state, agent.name)
    .filter(({ from, text }) => from === OPERATOR && text !== task?.text)
    .map(({ id, text, ownWords = text }) => ({ id, text: withoutOutside(ownWords) }));
  return [...(isDue ? goalWords(state, agent) : []), ...mail];
}

function goalWords(state: State, agent: Agent): OwnWords[] {
  const task = openTaskOf(state, agent);
  const goal = task && findTask(state, task.goal);
  if (!task || !goal) return [];
  const amendments = goal.amendments.map((text, index) => ({
    id: `${task.id}.${index}`,
    text: `I have since amended the goal: ${withoutOutside(text)}`,
  }));
  // Omit text that the operator did not write. The supervisor writes every `duty` task's text.
  if (goal.dispatcher !== OPERATOR || goal.duty) return amendments;
  const text = withoutOutside(goal.text);
  const own =
    task === goal
      ? { id: task.id, text, isOrder: true }
      : {
          id: task.id,
          text: `Do only that task. It is part of this goal of mine. Respect any limits that it sets:\n${text}`,
        };
  const criteria = { id: `${task.id}.met`, text: ['The goal is met when:', ...goal.criteria].join('\n') };
  return [own, ...(goal.criteria.length > 0 ? [criteria] : []), ...amendments];
}
