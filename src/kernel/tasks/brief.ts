import { OPERATOR } from '../../protocol/agent.ts';
import type { Task } from '../../protocol/task.ts';
import { headline, shortCommit } from '../../protocol/text.ts';
import type { Change } from '../change.ts';
import { post } from '../mail/post.ts';
import { HOOK_TEXT_LIMIT, unread } from '../mail/queries.ts';
import { inheritedWork, subtasksOf } from './queries.ts';
import { checksOf } from './steps.ts';

/** How a brief begins, and so what shows that a transcript holds it. */
export function briefProof(task: Task): string {
  return `[NEXUS] Task ${task.id} is yours`;
}

/** Hands an agent its task. `typed` is a prompt that it has just been given, which need not be repeated. */
export function brief(change: Change, task: Task, typed: string | null = null): string {
  if (!task.briefed) change.emit({ type: 'task.briefed', task: task.id, briefed: true });
  const from = task.dispatcher === OPERATOR ? 'the operator' : `${task.dispatcher}, as part of goal ${task.goal}`;
  return [`${briefProof(task)}, from ${from}.`, ...facts(change, task), '', body(change, task, typed)].join('\n');
}

function facts(change: Change, task: Task): string[] {
  const lines: string[] = [];
  const start = change.task(task.goal).base;
  if (!task.origin) lines.push('The project has no git history, so every agent works in this one folder.');
  else if (task.access !== 'write' && task.parent && start)
    lines.push(`\`git diff ${shortCommit(start)}\` shows the goal's work so far.`);
  const inherited = task.parent ? [] : inheritedWork(change.state, task).map((work) => work.task.id);
  if (inherited.length > 0) lines.push(`Your files include the work of ${inherited.join(', ')}.`);
  // Its conversation still speaks of files that are no longer there.
  const before = change.state.tasks.findLast((other) => other.agent === task.agent && other.id !== task.id);
  if (before?.branch && before.state !== 'done')
    lines.push(`This task starts without the work of ${before.id}, which is on the branch ${before.branch}.`);
  const checks = checksOf(task, change.context.config).map((check) => `\`${headline(check, 300)}\``);
  if (task.access !== 'read') {
    lines.push(
      checks.length > 0
        ? `Changes will be checked with ${checks.join(' and ')}.`
        : 'The project has no check, so changes will be shown as unverified.',
    );
  }
  const subtasks = subtasksOf(change.state, task.id).slice(-12);
  if (subtasks.length > 0)
    lines.push(
      `You have already dispatched ${subtasks.map(({ id, agent, state }) => `${id} (${agent}, ${state})`).join(', ')}.`,
    );
  return lines;
}

function body(change: Change, task: Task, typed: string | null): string {
  if (typed === task.text) return 'It is what the operator has just typed.';
  const inMail = unread(change.state, task.agent).find(
    ({ from, text }) => from === task.dispatcher && text === task.text,
  );
  if (inMail) return `It is what message ${inMail.id} says.`;
  if (task.text.length <= HOOK_TEXT_LIMIT) return task.text;
  const id = post(change, { from: task.dispatcher, to: task.agent, type: 'task', text: task.text });
  return `It is too long to attach, and waits as message ${id}. Read all of it with \`inbox\` before you start.`;
}
