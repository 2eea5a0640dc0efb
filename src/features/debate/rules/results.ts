import {
  type Change,
  endTask,
  type Goal,
  goalOf,
  isGoal,
  listed,
  paragraphs,
  subtasksOf,
  withCaveats,
} from '../../../kernel/index.ts';
import type { State } from '../../../protocol/state.ts';
import { isOpen, type Task } from '../../../protocol/task.ts';
import { headline } from '../../../protocol/text.ts';
import type { TaskView } from '../../../protocol/view.ts';
import { challengeGate, currentChallenge, signOfAdvice } from './advice.ts';
import { bothSides } from './attack-text.ts';
import { challengeObstacle, startChallenge } from './challenges.ts';
import { councilText } from './council-text.ts';

/** Of each report that a result draws on. Enough to find a dissent that the result smoothed away. */
const REPORT_CHARACTERS = 4000;

function challengeResult(change: Change, goal: Goal): void {
  const { state } = change;
  const reports = subtasksOf(state, goal.id).filter((task) => task.state === 'done' && task.source !== 'gate');
  startChallenge(change, {
    what: 'result',
    ref: goal.id,
    version: goal.submission?.id,
    author: goal.role,
    claim: withCaveats(state, goal, goal.closing?.summary ?? ''),
    background: paragraphs(
      `It is challenged before the operator sees it, because ${signOfAdvice(state, goal)}.`,
      `## The goal\n${goal.text}`,
      listed('Its acceptance criteria', goal.criteria),
      listed('What the operator told its agents', goal.course.remarks),
      listed('The files that hold it, in your worktree', goal.origin ? (goal.submission?.files ?? []) : []),
      listed(
        'The reports that it draws on',
        reports.map(({ id, role, result }) => `${id} (${role}): ${headline(result ?? '', REPORT_CHARACTERS)}`),
      ),
    ),
    goal,
    asked: true,
  });
}

/** A challenge of a result that is no longer handed in would be money spent for nothing. */
export function dropStaleChallenges(change: Change): void {
  for (const { id, ref } of change.state.debates.challenges.filter(({ what, ended }) => what === 'result' && !ended)) {
    const goal = goalOf(change.state, ref);
    const isWanted =
      currentChallenge(change.state, goal)?.id === id && challengeGate(change.state, goal)?.state === 'reviewing';
    if (!isWanted && isOpen(change.task(id)))
      endTask(change, id, { state: 'cancelled', result: `${ref} no longer waits for this challenge.` });
  }
}

/** A task's result as the operator gets it: with the other side if it was challenged, and a council's as it was counted. */
export function presented(state: State, task: Task, summary: string): string {
  const council = state.debates.councils.find(({ id }) => id === task.id);
  if (council) return councilText(council);
  const challenge = isGoal(task) ? currentChallenge(state, task) : undefined;
  return challenge?.attack ? bothSides(challenge.attack, task.agent, summary) : summary;
}

/** In a word: how a finished task's challenge ended, or its verdict in a council. */
export function conclusionOf(state: State, task: Task): TaskView['conclusion'] {
  if (task.state !== 'done') return null;
  const { challenges, councils } = state.debates;
  const challenge =
    challenges.find(({ id }) => id === task.id) ?? (isGoal(task) ? currentChallenge(state, task) : undefined);
  const council = councils.find(({ id }) => id === task.goal);
  const given =
    council?.id === task.id ? council.synthesis : council?.seats.find((seat) => seat.task === task.id)?.vote;
  return challenge?.attack?.outcome ?? given?.verdict ?? null;
}

/** Starts the challenge of a goal's result, or gives what to ask the operator. */
export function openChallengeGate(change: Change, goal: Goal, retry: boolean): { text: string; detail: string } | null {
  const last = currentChallenge(change.state, goal);
  if (last && !last.ended) return null;
  const obstacle = challengeObstacle(change.state, change.context);
  const detail = last ? (change.task(last.id).result ?? '') : '';
  if (obstacle) return { text: `The result of ${goal.id} needs a challenge, but ${obstacle}.`, detail };
  if (last && !retry) return { text: `The challenge of ${goal.id} ended with no outcome.`, detail };
  challengeResult(change, goal);
  return null;
}
