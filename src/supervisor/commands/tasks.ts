import { existsSync } from 'node:fs';
import { diff, resolveCommit } from '../../git/history.ts';
import { workingTree } from '../../git/snapshots.ts';
import { evidenceOf, findAgent, findTask, paragraphs, subtasksOf, warningsOf } from '../../kernel/index.ts';
import { OPERATOR } from '../../protocol/agent.ts';
import { Refusal } from '../../protocol/refusal.ts';
import { isOpen, type Task } from '../../protocol/task.ts';
import { visible } from '../../protocol/text.ts';
import { awakeTimeout } from '../../system/awake.ts';
import { lookUpTask } from '../archive.ts';
import { changeBase } from '../landing/lineage.ts';
import type { Team } from '../team.ts';
import { taskView } from '../view.ts';
import type { Handlers } from './handler.ts';
import { taskState } from './project.ts';

/** Claude Code cuts a tool result at 25,000 tokens. */
const DIFF_FOR_AGENTS = 40_000;

export const TASK_COMMANDS: Handlers<'give-up' | 'wait' | 'diff'> = {
  'give-up'({ team }, input, { caller }) {
    const id = team.decide('giveUp', input, caller);
    return {
      data: { id },
      text: `${id} has ended as failed. Your work is kept, and your reason is passed on. End your turn.`,
    };
  },

  async wait({ team }, { id, timeout }, { hungUp }) {
    const done = new AbortController();
    const giveUp = timeout === undefined ? done.signal : awakeTimeout(timeout * 1000, done.signal);
    await team.until(() => !isOpen(findTask(team.state, id) ?? { state: 'done' }), AbortSignal.any([hungUp, giveUp]));
    done.abort();
    const task = await lookUpTask(team, id);
    const next =
      task.state === 'done' && task.commit && task.origin && !task.parent && !task.landed
        ? ` \`landing ${id}\` shows it, and \`land ${id}\` lands it.`
        : '';
    const state = `${id} is ${taskState(taskView(team, task))}.${next}`;
    const text = isOpen(task)
      ? `${id} is still ${task.state} after ${timeout} seconds.`
      : paragraphs(state, evidenceOf(task), warningsOf(task, subtasksOf(team.state, id)), task.result);
    return { data: taskView(team, task), text };
  },

  async diff({ team }, { id }, { caller }) {
    const task = await lookUpTask(team, id);
    if (!task.origin)
      throw new Refusal(
        'shared-folder',
        `${id} works in the project folder itself, with no commit to compare it with.`,
      );
    const patch = await changesOf(team, task);
    const cut = caller !== OPERATOR && patch.length > DIFF_FOR_AGENTS;
    const text = cut
      ? `${patch.slice(0, DIFF_FOR_AGENTS)}\n… cut here. \`git diff ${task.base} ${task.branch} -- FILE\` has the rest.`
      : patch;
    return { data: { id, diff: patch }, text: visible(text.replaceAll('\r\n', '\n')) || `${id} has changed nothing.` };
  },
};

export async function changesOf(team: Team, task: Task): Promise<string> {
  if (!task.branch || !task.base || !task.origin) return '';
  const { from } = await changeBase(team, task, task.base);
  if (task.state === 'done') return task.commit ? diff(team.checkout(), from, task.commit) : '';
  // While it is checked, its worktree also holds what the check writes.
  if (task.submission?.commit) return diff(team.checkout(), from, task.submission.commit);
  const agent = findAgent(team.state, task.agent);
  const path = task.access === 'write' && agent?.task === task.id ? agent.workspace?.path : undefined;
  const to = await (path && existsSync(path)
    ? workingTree(team.checkout(path))
    : (task.tip ?? resolveCommit(team.checkout(), `refs/heads/${task.branch}`)));
  // A branch is pruned only if it held nothing of its own.
  return to ? diff(team.checkout(), from, to) : '';
}
