import { OPERATOR, SUPERVISOR } from '../../protocol/agent.ts';
import type { Task } from '../../protocol/task.ts';
import { headline, shortCommit } from '../../protocol/text.ts';
import { membersText } from '../agents/members.ts';
import type { Change } from '../change.ts';
import { TASK_CAPS } from '../goals/modes.ts';
import { post, tell } from '../mail/post.ts';
import { HOOK_TEXT_LIMIT, unread } from '../mail/queries.ts';
import { hasOutside, withoutOutside } from '../outside/frame.ts';
import { markCopies } from '../outside/recognise.ts';
import { paragraphs } from '../prose.ts';
import { linkedTeams } from '../teams.ts';
import { needsPorts } from '../worktrees/ports.ts';
import { askForMessage } from './commit-message.ts';
import { HOW_TO_CLAIM } from './concerns.ts';
import { amendmentFor, dependenciesOf, inheritedWork, subtasksOf } from './queries.ts';
import { checksOf } from './steps.ts';

/** How a brief begins, and so what shows that a transcript holds it. */
export function briefProof(task: Task): string {
  return `[NEXUS] Task ${task.id} is yours`;
}

/** Hands an agent its task. `typed` is a prompt that it has just been given, which need not be repeated. */
export function brief(change: Change, task: Task, typed: string | null = null): string {
  if (!task.briefed) {
    change.emit({ type: 'task.briefed', task: task.id, briefed: true });
    passOnResults(change, task);
  }
  const from =
    task.dispatcher === OPERATOR
      ? 'the operator'
      : `${task.source === 'dispatch' ? task.dispatcher : 'the supervisor'}${task.parent ? `, as part of goal ${task.goal}` : ''}`;
  return [`${briefProof(task)}, from ${from}.`, ...facts(change, task), '', body(change, task, typed)].join('\n');
}

function facts(change: Change, task: Task): string[] {
  const lines: string[] = [];
  const start = change.task(task.goal).base;
  if (task.site) lines.push('You edit this folder in place. Nothing is committed or merged for you.');
  else if (!task.origin) lines.push('The project has no git history, so every agent works in this one folder.');
  else if (task.access !== 'write' && task.parent && start)
    lines.push(`\`git diff ${shortCommit(start)}\` shows the goal's work so far.`);
  const folder = change.agent(task.agent).workspace?.folder;
  if (folder)
    lines.push(
      `You start in ${JSON.stringify(folder)}, as the operator did. Checks run at the repository's top, and paths in syscalls are from there.`,
    );
  if (needsPorts(change.state, change.context.config, task)) lines.push('Servers: use $PORT and the 9 ports above it.');
  const inherited = task.parent ? [] : inheritedWork(change.state, task).map((work) => work.task.id);
  if (inherited.length > 0) lines.push(`Your files include the work of ${inherited.join(', ')}.`);
  // Its conversation still speaks of files that are no longer there.
  const before = change.state.tasks.findLast((other) => other.agent === task.agent && other.id !== task.id);
  if (before?.branch && before.state !== 'done')
    lines.push(`This task starts without the work of ${before.id}, which is on the branch ${before.branch}.`);
  const checks = checksOf(change.state, task, change.context.config).map(
    (check) =>
      `\`${headline(task.parent && check === task.check ? withoutOutside(markCopies(change.state, check)) : check, 300)}\``,
  );
  if (task.access !== 'read') {
    lines.push(
      checks.length > 0
        ? `Changes will be checked with ${checks.join(' and ')}.`
        : 'The project has no check, so changes will be shown as unverified.',
    );
  }
  const message = askForMessage(task);
  if (message) lines.push(message);
  const { course } = change.task(task.goal);
  if (task.course && task.access === 'plan') {
    const cap = TASK_CAPS[task.course.mode];
    lines.push(
      `The mode is ${task.course.mode}${Number.isFinite(cap) ? `: more than ${cap} tasks need the operator's yes` : ''}.${task.course.mode === 'fast' ? '' : ' After you close, the supervisor has the work reviewed, so dispatch no final review yourself.'}`,
    );
  }
  if (course?.planning && task.access === 'plan' && !task.review)
    lines.push(
      'The operator approves the plan first: dispatch every task, with its files and dependencies, and end your turn. None starts until then.',
    );
  if (task.access === 'plan') lines.push(...membersText(change.state, change.context.config, task.agent));
  const takers = linkedTeams(change.state)
    .filter(({ takesTasks }) => takesTasks)
    .map(({ name }) => name);
  if (takers.length > 0 && task.access === 'plan' && task.origin)
    lines.push(`Linked teams that take a task, given as \`team\` to \`dispatch\`: ${takers.join(', ')}.`);
  const subtasks = subtasksOf(change.state, task.id).slice(-12);
  if (subtasks.length > 0)
    lines.push(
      `You have already dispatched ${subtasks.map(({ id, agent, state }) => `${id} (${agent}, ${state})`).join(', ')}.`,
    );
  return lines;
}

function body(change: Change, task: Task, typed: string | null): string {
  if (typed === task.text) return 'It is what the operator has just typed.';
  const text = task.parent ? markCopies(change.state, wording(change, task)) : wording(change, task);
  const from = task.source === 'dispatch' ? task.dispatcher : SUPERVISOR;
  const inMail = unread(change.state, task.agent).find((message) => message.from === from && message.text === text);
  if (inMail) return `It is what message ${inMail.id} says.`;
  // A gate's task quotes other agents. Neither their words nor outside text may carry the operator's authority.
  if (text.length <= HOOK_TEXT_LIMIT && task.source !== 'gate' && !hasOutside(text)) return text;
  const id = post(change, { from, to: task.agent, type: 'task', text });
  return `Its text waits as message ${id}. Read all of it with \`inbox\` before you start.`;
}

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
    list('The operator has since amended the goal:', amendments),
    task.criteria.length > 0 &&
      ['It is met when:', ...task.criteria.map((item, index) => `${index + 1}. ${item}`), HOW_TO_CLAIM].join('\n'),
    list('Read first:', task.context),
    list('Keep your changes to:', task.files),
    task.output && `It is not done until ${task.output} exists.`,
  );
}

/** What the tasks before it found. As mail, since these are other agents' words. */
function passOnResults(change: Change, task: Task): void {
  const results = dependenciesOf(change.state, task)
    .filter(({ agent }) => agent !== task.agent)
    .map(
      ({ id, agent, role, result }) =>
        `${id}, by ${agent} (${role}), which your task comes after, ended with:\n${result}`,
    );
  if (results.length > 0) tell(change, task.agent, results.join('\n\n'));
}
