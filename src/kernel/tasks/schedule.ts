import { type Agent, OPERATOR } from '../../protocol/agent.ts';
import type { State } from '../../protocol/state.ts';
import { isOpen, type Task } from '../../protocol/task.ts';
import { haltOf, isParked } from '../agents/halt.ts';
import { agentNamed } from '../agents/names.ts';
import { closedWindow } from '../budget/windows.ts';
import type { Change } from '../change.ts';
import { news } from '../mail/notices.ts';
import { awaitedQuestions, sortedMail, tell } from '../mail/post.ts';
import { bounceQuestion } from '../mail/questions.ts';
import { findTask, openTasks, placeOfTask, subtasksOf } from './queries.ts';
import { awaitsPattern, holdOf, taskAhead, waitsOnOthers } from './waits.ts';

/**
 * Decides which agents may work now. An agent needs one of `maxWorking` slots, and releases it while waiting. So
 * waiting agents never fill the slots, and agents that wake together cannot exceed the limit.
 */
export function schedule(change: Change): void {
  for (const task of change.state.tasks.filter(({ slot }) => slot)) {
    if (!wantsSlot(change.state, task)) change.emit({ type: 'task.slot', task: task.id, held: false });
  }
  const asked = new Set(sortedMail(change.state.mail).questions.map(({ to }) => to));
  for (const task of openTasks(change.state).filter(({ agent }) => asked.has(agent)))
    if (task.state === 'queued' || awaitsJudges(change.state, task)) bounceQuestions(change, task);
  for (let task = next(change); task; task = next(change)) {
    if (task.state === 'queued') start(change, task);
    if (wantsSlot(change.state, change.task(task.id))) change.emit({ type: 'task.slot', task: task.id, held: true });
  }
}

function start(change: Change, task: Task): void {
  change.emit({ type: 'task.started', task: task.id });
  // A reopened task's agent may have ended its turn while the task was still queued, so wake it.
  const isIdle = change.agent(task.agent).activity !== 'working' && news(change.state, task.agent).length === 0;
  if (task.briefed && isIdle && !task.course?.fixing)
    tell(change, task.agent, `Task ${task.id} is no longer queued. Carry on with it.`);
}

/** The next task to get a slot: by priority, then the goal with the fewest slots, then the oldest. */
function next(change: Change): Task | undefined {
  const { state, context } = change;
  const slotless = openTasks(state).filter(
    (task) => task.state === 'queued' || (task.state === 'running' && !task.slot),
  );
  if (slotless.length === 0) return undefined;
  const isReady = (task: Task): boolean => (task.state === 'queued' ? canStart(state, task) : wantsSlot(state, task));
  // An agent that the operator or a background job woke is already working, so it gets a slot even above the limit.
  const working = new Set(
    state.agents.filter((agent) => agent.activity === 'working' && !isParked(state, agent)).map(({ task }) => task),
  );
  const underWay = slotless.find((task) => working.has(task.id) && isReady(task));
  const holders = state.tasks.filter(({ slot }) => slot);
  if (underWay) return underWay;
  // Each place has slots of its own.
  const held = holders.map((holder) => placeOfTask(state, holder)?.name);
  const hasSlot = (task: Task): boolean => {
    const place = placeOfTask(state, task);
    return held.filter((name) => name === place?.name).length < (place?.maxAgents ?? context.config.maxWorking);
  };
  const share = ({ goal }: Task): number => holders.filter((holder) => holder.goal === goal).length;
  return slotless
    .filter((task) => hasSlot(task) && isReady(task))
    .sort((a, b) => b.priority - a.priority || share(a) - share(b))[0];
}

function canStart(state: State, task: Task): boolean {
  // A killed writer can still write to a shared folder until its process has exited.
  const lingers = ({ access, workspace, stopped, process }: Agent): boolean =>
    access === 'write' &&
    workspace?.shared === true &&
    workspace.site === task.site &&
    stopped !== null &&
    process !== null;
  if (task.access === 'write' && task.origin === null && state.agents.some(lingers)) return false;
  if (closedWindow(state) || haltOf(state, agentNamed(state, task.agent))) return false;
  // A subtask starts from its goal's branch, which is made when the goal starts.
  return findTask(state, task.parent)?.base !== null && !holdOf(state, task) && !taskAhead(state, task);
}

function wantsSlot(state: State, task: Task): boolean {
  if (task.state !== 'running') return false;
  const agent = agentNamed(state, task.agent);
  if (agent.stopped !== null || agent.link || haltOf(state, agent)) return false;
  if (agent.activity === 'working') return true;
  // An agent with a background job keeps its slot, unless it also waits for someone else. The job
  // may be a server that never ends.
  if (agent.background && !waitsOnOthers(state, agent)) return true;
  return !agent.paused && !awaitsPattern(state, task) && (!task.briefed || news(state, agent.name).length > 0);
}

function awaitsJudges(state: State, task: Task): boolean {
  return task.state === 'reviewing' || (task.state === 'checking' && subtasksOf(state, task.id).some(isOpen));
}

/** Returns questions to their senders if this task's agent cannot answer yet, since waiting could deadlock. */
function bounceQuestions(change: Change, task: Task): void {
  const questions = awaitedQuestions(change.state, task.agent).filter(({ from }) => from !== OPERATOR);
  if (questions.length === 0) return;
  // A subtask can be created before its goal starts, so also look at what the parent waits for.
  const ahead = [task, findTask(change.state, task.parent)]
    .map((each) => each?.state === 'queued' && taskAhead(change.state, each))
    .find(Boolean);
  const reason = ahead
    ? `does not start until ${ahead.id} has ended`
    : task.state !== 'queued'
      ? 'has submitted its work'
      : holdOf(change.state, task) && 'waits for the operator to let it start';
  if (reason)
    for (const question of questions) bounceQuestion(change, question, `${task.agent} ${reason}, so it cannot answer.`);
}
