import { expect } from 'vitest';
import type { RuleName } from '../../src/kernel/decide.ts';
import { gatesFor } from '../../src/kernel/goals/gates.ts';
import { goalOf } from '../../src/kernel/goals/settings.ts';
import { wakeFor } from '../../src/kernel/mail/notices.ts';
import { isWaitedOn } from '../../src/kernel/mail/post.ts';
import { withoutUnavailable } from '../../src/kernel/roles.ts';
import type { State } from '../../src/protocol/state.ts';
import { isOpen, type Task } from '../../src/protocol/task.ts';
import { must } from './subjects/subject.ts';
import type { World } from './world.ts';

type Invariant = (world: World, before: State, name: RuleName) => void;

/** What must hold whenever a command has been decided. They do without `expect` until one is broken, for speed. */
export const AFTER_EACH_COMMAND: Invariant[] = [
  keepsToTheLimit,
  startsNothingEarly,
  passesEveryGate,
  mergesWhatWasChecked,
  answersBeforeClosing,
];

function entriesSince({ journal }: World, { seq }: State) {
  return journal.slice(seq);
}

/** A slot beyond the limit goes only to a turn that has begun, and the supervisor begins none without one. */
function keepsToTheLimit(world: World, before: State) {
  const held = new Set(before.tasks.filter(({ slot }) => slot).map(({ id }) => id));
  for (const entry of entriesSince(world, before)) {
    if (entry.type === 'task.handed') held.delete(entry.task);
    if (entry.type !== 'task.slot') continue;
    if (!entry.held) held.delete(entry.task);
    else if (held.add(entry.task).size > world.config.maxWorking)
      must(world.agent(world.task(entry.task).agent).activity === 'working', `${entry.task} passes the limit`);
  }
  for (const { id, slot, agent, state } of world.state.tasks) {
    must(!slot || state === 'running', `${id} keeps its slot while ${state}`);
    if (slot || !isOpen({ state })) continue;
    must([null, 'words'].includes(wakeFor(world.state, world.agent(agent))), `${id} is woken with no slot`);
  }
}

function startsNothingEarly(world: World, before: State) {
  for (const entry of entriesSince(world, before)) {
    if (entry.type !== 'task.started') continue;
    const task = world.task(entry.task);
    if (task.review || task.duty) continue;
    const { course } = goalOf(world.state, task.id);
    must(
      course.planning === 'writers'
        ? task.access !== 'write'
        : !course.planning || (!task.parent && task.access === 'plan'),
      `${task.id} starts before its plan is approved`,
    );
    must(!task.replaces || course.bereaved === null, `${task.id} replaces a killed worker unasked`);
    const counts = (other: Task) => other.goal === task.goal && other.parent && other.source === 'dispatch';
    const earlier = world.state.tasks.slice(0, world.state.tasks.indexOf(task));
    const begun = earlier.filter((other) => counts(other) && (other.base !== null || other.state === 'running'));
    const cap = { fast: 3, balanced: 6, full: Number.POSITIVE_INFINITY }[course.mode] + course.extraTasks;
    must(!counts(task) || begun.length < cap, `${task.id} starts over the cap`);
    // Of the few paths that a world uses, these are the ones that meet.
    const area = (path: string) => (/^lib|\.go$/.test(path) ? 'go' : path);
    const beside = world.state.tasks.filter(
      (other) => other !== task && other.access === 'write' && isOpen(other) && other.state !== 'queued',
    );
    const taken = beside.flatMap(({ files, touched, id }) =>
      startedAfter(world, id, entry.seq) ? [] : [...files, ...touched],
    );
    must(
      task.access !== 'write' || !task.files.some((path) => taken.map(area).includes(area(path))),
      `${task.id} starts beside an overlapping writer`,
    );
  }
}

/**
 * A linked team holds its own agent to this, and a question may cross its result on the way. The operator's own edits
 * submit a goal again with no closing.
 */
function answersBeforeClosing(world: World, before: State, name: RuleName) {
  if (name === 'fetched' || name === 'letIn' || name === 'previewSettled') return;
  for (const entry of entriesSince(world, before)) {
    if (entry.type !== 'task.submitted') continue;
    const { agent, course } = before.tasks.find(({ id }) => id === entry.task) ?? {};
    // A goal that its builder has fixed is submitted without its boss.
    if (course?.fixing) continue;
    const owed = before.mail.find((message) => message.to === agent && isWaitedOn(before, message));
    must(!owed, `${entry.task} closes with ${owed?.id} unanswered`);
  }
}

function startedAfter({ journal }: World, id: string, seq: number) {
  return journal.slice(seq).some((entry) => entry.type === 'task.started' && entry.task === id);
}

function passesEveryGate(world: World, before: State) {
  for (const entry of entriesSince(world, before)) {
    if (entry.type !== 'task.ended' || entry.state !== 'done' || world.task(entry.task).parent) continue;
    const goal = goalOf(world.state, entry.task);
    if (goal.duty) continue;
    const { commit, files, seq } =
      world.entries('task.committed').findLast(({ task }) => task === goal.id) ?? expect.unreachable();
    const amended = world.entries('task.amended').findLast(({ task }) => task === goal.id);
    must(seq > (amended?.seq ?? 0), `${goal.id} is done as it was before its amendment`);
    const tasks = world.state.tasks.filter((task) => task.goal === goal.id);
    for (const { name, type } of gatesFor(withoutUnavailable(world.state, world), goal, files).filter(
      ({ name }) => !goal.course.waived.includes(name),
    )) {
      const approves = ({ role, state, review, agent }: Task) =>
        role === name &&
        state === 'done' &&
        review?.verdict === 'approve' &&
        review.commit === commit &&
        !tasks.some((task) => task.agent === agent && task.commit);
      const isChallenged = name === 'challenger' && /^Challenged/m.test(goal.result ?? '');
      must(
        type === 'stated' ? goal.result?.includes(`${name}:`) : isChallenged || tasks.some(approves),
        `${goal.id} is done with ${name} open`,
      );
    }
  }
}

/** The branch moves only to a commit that holds its tip, and that passed or fails as that tip did. */
function mergesWhatWasChecked(world: World, before: State, name: RuleName) {
  for (const { id, tip } of world.state.tasks) {
    const old = before.tasks.find((task) => task.id === id)?.tip;
    if (!old || old === tip || entriesSince(world, before).some(({ type }) => type === 'goal.moved')) continue;
    if (name === 'handOver' && tip === null) continue;
    const merged = before.tasks.find(({ goal, submission }) => goal === id && submission?.merge?.commit === tip);
    must(name === 'merged' && merged?.base === old, `${id} moves to ${tip}, which lacks ${old}`);
  }
  for (const entry of entriesSince(world, before)) {
    if (entry.type !== 'task.merging' || !entry.merge) continue;
    const { id, goal, check, base } = world.task(entry.task);
    for (const command of [check, world.course(goal).commands?.check ?? world.config.check]) {
      if (!command || world.state.approvals.some(({ text, approved }) => text === command && !approved)) continue;
      const wasRed = world.state.baseChecks.some(
        (row) => row.commit === base && row.command === command && !row.passed,
      );
      must(
        world.passes.has(`${id} ${entry.merge.commit} ${command}`) || (wasRed && command !== check),
        `${id} merges unchecked`,
      );
    }
  }
}
