import type { Agent } from '../../protocol/agent.ts';
import type { Decision } from '../../protocol/decision.ts';
import { type OpenMessage, splitAddress } from '../../protocol/mail.ts';
import type { State } from '../../protocol/state.ts';
import type { Breaker, Vitals } from '../../protocol/supervision.ts';
import { count, headline } from '../../protocol/text.ts';
import { haltOf } from '../agents/halt.ts';
import { findAgent } from '../agents/names.ts';
import type { Change, Context } from '../change.ts';
import { openDecision, withdraw, withdrawForAgent } from '../decisions/open.ts';
import type { Timer } from '../extensions.ts';
import { news } from '../mail/notices.ts';
import { isWaitedOn, postAnswer, sortedMail, tell } from '../mail/post.ts';
import { bounceQuestion, questionList } from '../mail/questions.ts';
import { openTaskOf } from '../tasks/queries.ts';
import { awaited, taskAhead } from '../tasks/waits.ts';
import { endBackoff, withdrawLogin } from './backoff.ts';
import { vitalsOf } from './vitals.ts';

/** Warns an agent that seems stuck, so that it can recover. `breaker` names the detector that fired. */
export function warn(change: Change, agent: string, breaker: Breaker, text: string): void {
  change.emit({ type: 'breaker.tripped', agent, breaker, told: 'agent' });
  tell(change, agent, text);
}

/** Asks the operator about an agent that is still stuck. An agent that is looping is also paused, to save money. */
export function escalate(change: Change, agent: string, breaker: Breaker, text: string, detail: string): void {
  change.emit({ type: 'breaker.tripped', agent, breaker, told: 'operator' });
  withdrawForAgent(change, agent, 'breaker');
  const loops = breaker === 'replies' || breaker === 'repeats';
  if (loops) change.emit({ type: 'rest.began', agent, cause: 'breaker', until: null });
  openDecision(change, {
    subject: { type: 'breaker' },
    agent,
    text: `${text}${loops ? ', and is paused' : ''}. Let it continue, tell it what to do, or kill it.`,
    detail,
    options: ['continue'],
  });
}

export function breakerAnswered(change: Change, agent: string, choice: string): void {
  const isSilent = (vitalsOf(change.state, agent)?.silence ?? 0) > 1;
  endBackoff(change, agent);
  if (choice !== 'continue') postAnswer(change, agent, choice);
  // A silent agent that waits for a background job needs no mail, since the job's end wakes it.
  else if (change.agent(agent).activity === 'idle' && !isSilent) postAnswer(change, agent, 'Carry on.');
}

function withdrawBreakers(change: Change): void {
  withdraw(change, ({ agent, subject }) => {
    if (subject.type !== 'breaker' || subject.questions || !agent) return false;
    const vitals = vitalsOf(change.state, agent);
    const isStuck = vitals?.deadlock === 2 && change.agent(agent).activity !== 'working';
    return vitals?.rest?.cause !== 'breaker' && (vitals?.silence ?? 0) < 2 && !isStuck;
  });
}

/** Warns, and later pauses, an agent that keeps exchanging mail with another without progress. */
function detectMailLoops(change: Change): void {
  const limit = change.context.config.breakers.replies;
  for (const { from, to, text } of change.events.flatMap((each) => (each.type === 'mail.queued' ? each.message : []))) {
    const vitals = vitalsOf(change.state, from);
    const loop = vitals?.rallies.find((each) => each.to === to);
    if (!loop || vitals?.rest) continue;
    // A loop needs both agents to keep replying, so use the lower of their reply counts. A remote team's count is
    // unknown, so use only the local agent's count of direct replies to that team.
    const theirs = Math.max(0, ...(vitalsOf(change.state, to)?.rallies ?? []).map((each) => each.replies));
    const replies = splitAddress(to) ? loop.replies : Math.min(loop.replies, 1 + theirs);
    const repliedInVain = `replied to ${to} ${loop.replies} times, with no new file changed and no task begun or ended`;
    if (replies >= 2 * limit)
      escalate(change, from, 'replies', `${from} has ${repliedInVain}`, `Its last message:\n${text}`);
    else if (replies >= limit && !loop.told)
      warn(
        change,
        from,
        'replies',
        `You have ${repliedInVain}. Stop replying to that agent: decide and act, or \`ask\` the operator.`,
      );
  }
}

/** Warns, and later pauses, an agent whose command keeps failing in the same way with no edit between runs. */
export function commandRepeated(
  change: Change,
  { agent, command, failure, times }: { agent: string; command: string; failure: string; times: number },
): void {
  const limit = change.context.config.breakers.repeats;
  if (vitalsOf(change.state, agent)?.rest !== null || times % limit !== 0) return;
  const repeatedAFailure = `run \`${headline(command, 100)}\` ${times} times, and it failed in the same way each time`;
  if (times % (2 * limit) === 0) escalate(change, agent, 'repeats', `${agent} has ${repeatedAFailure}`, failure);
  else
    warn(
      change,
      agent,
      'repeats',
      `You have ${repeatedAFailure}. Do not run that command again unchanged: find the cause, look for a known fix with \`intuit\`, \`ask\` the operator, or \`give-up\`.`,
    );
}

type Waits = Map<string, string[]>;

/** Warns agents that wait on each other in a cycle. Every such cycle includes an open question. */
function detectDeadlocks(change: Change): void {
  const { state } = change;
  if (sortedMail(state.mail).questions.length === 0) return;
  const circle = deadlocked(state);
  const story = [...circle].map(([name, others]) => `${name} waits on ${others.join(' and ')}`).join(', ');
  const awake = [...circle.keys()].flatMap((name) => vitalsOf(state, name) ?? []);
  const untold = awake.filter(({ deadlock }) => deadlock === 0);
  const advice = 'Use `send` to answer any question put to you, or stop waiting and carry on.';
  for (const { agent } of untold) warn(change, agent, 'deadlock', `Deadlock: ${story}. ${advice}`);
  if (untold.length === 0 && awake[0])
    escalate(change, awake[0].agent, 'deadlock', `Agents still wait on each other: ${story}`, '');
}

/** The agents in a wait cycle that nothing else will wake, each with the agents that it waits on. */
function deadlocked(state: State): Waits {
  const waits: Waits = new Map(state.agents.map((agent) => [agent.name, waitsOn(state, agent)]));
  prune(waits, (_name, others) => others.length === 0 || others.some((other) => !waits.has(other)));
  prune(waits, (name) => ![...waits.values()].some((others) => others.includes(name)));
  return waits;
}

function prune(waits: Waits, goes: (name: string, others: string[]) => boolean): void {
  for (let before = -1; before !== waits.size; ) {
    before = waits.size;
    for (const [name, others] of waits) if (goes(name, others)) waits.delete(name);
  }
}

/** The agents that this agent waits on. Empty if anything other than an agent could wake it. */
function waitsOn(state: State, agent: Agent): string[] {
  if (agent.stopped !== null || agent.activity === 'working' || agent.background || agent.paused) return [];
  const task = openTaskOf(state, agent);
  if (task?.state === 'queued') return [taskAhead(state, task)?.agent ?? []].flat();
  if (agent.activity !== 'idle' || agent.restart || (task && (task.state !== 'running' || !task.briefed))) return [];
  if (news(state, agent.name).length > 0 || haltOf(state, agent)) return [];
  if (state.decisions.some((decision) => decision.agent === agent.name)) return [];
  const { subtasks, questions } = awaited(state, agent);
  return [...new Set([...subtasks.map((subtask) => subtask.agent), ...questions.map(({ to }) => to)])];
}

export function supervise(change: Change): void {
  detectMailLoops(change);
  withdrawBreakers(change);
  withdrawUnanswered(change);
  withdrawLogin(change);
  detectDeadlocks(change);
}

/** Claude Code's default longest run time for a shell command. */
const USUAL_MINUTES = 10;

export const SILENCE: Timer = {
  isTimeLimit: true,
  due: (state, context) => Math.min(...state.vitals.map((vitals) => silentAt(state, context, vitals))),
  fire(change) {
    const { state, context } = change;
    const minutes = silenceMinutes(context.config);
    for (const { agent, silence } of state.vitals.filter((vitals) => silentAt(state, context, vitals) <= context.at)) {
      const advice = 'If a command or a background job hangs, end it and find another way. Otherwise carry on.';
      const time = count(minutes * 2 ** silence, 'minute');
      if (silence === 0) warn(change, agent, 'silence', `You have been silent for ${time}. ${advice}`);
      else
        escalate(
          change,
          agent,
          'silence',
          `${agent} has been silent for ${time}`,
          `A command, a background job or a model request may be hanging. The agent's pane shows which, and \`interrupt ${agent}\` ends its turn.`,
        );
    }
  },
};

/** Minutes of silence before a warning. The default is long enough for an agent to run tests. */
export function silenceMinutes({ breakers, checkTimeoutSeconds }: Context['config']): number {
  return breakers.silenceMinutes ?? Math.max(USUAL_MINUTES, Math.ceil(checkTimeoutSeconds / 60));
}

/** Whether to time an agent's silence. Time spent paused or waiting for the operator is exempt. */
export function isWatched(state: State, agent: Agent): boolean {
  if (!agent.process || agent.argv || agent.paused || state.down || haltOf(state, agent)) return false;
  return !state.decisions.some((decision) => decision.agent === agent.name);
}

/** When the agent will count as silent, if it is working or waits only for its background job. */
function silentAt(state: State, { config }: Context, vitals: Vitals): number {
  const never = Number.POSITIVE_INFINITY;
  const agent = findAgent(state, vitals.agent);
  if (!agent || vitals.parked || !isWatched(state, agent)) return never;
  if (agent.activity !== 'working') {
    if (!agent.background || openTaskOf(state, agent)?.state !== 'running') return never;
    const { subtasks, questions } = awaited(state, agent);
    if (subtasks.length + questions.length > 0) return never;
  }
  // The allowed silence doubles each time that the operator lets the agent continue.
  return vitals.heardAt + silenceMinutes(config) * 60_000 * 2 ** Math.max(0, vitals.silence - 1);
}

/** Asks the operator about an agent that ignores questions. Meanwhile the agent idles and its task stays open. */
export function holdClosing(change: Change, agent: string, questions: OpenMessage[], lastMessage: string): void {
  reportUnanswered(change, agent, questions, {
    text: `${agent} cannot close ${change.agent(agent).task}: it has not answered ${questionList(questions)}. Waive the answer, let it try again, or tell it what to do.`,
    detail: `Its last message:\n${lastMessage}`,
  });
}

/** Asks the operator about unanswered questions that block `agent`, whether it owes the answers or waits for them. */
export function reportUnanswered(
  change: Change,
  agent: string,
  questions: OpenMessage[],
  { text, detail }: Pick<Decision, 'text' | 'detail'>,
): void {
  const ids = questions.map(({ id }) => id);
  openDecision(change, {
    subject: { type: 'breaker', questions: ids },
    agent,
    text,
    detail: `\`mail --thread ${ids[0]}\` shows the question. ${detail}`,
    options: ['waive', 'continue'],
  });
}

export function unansweredDecided(change: Change, agent: string, ids: string[], choice: string): void {
  const questions = stillOpen(change.state, ids);
  const owed = questions.filter(({ to }) => to === agent);
  if (choice === 'waive') {
    for (const question of questions) bounceQuestion(change, question, 'The operator waived its answer.');
    if (owed.length > 0) release(change, agent, ids);
  } else if (choice !== 'continue') postAnswer(change, agent, choice);
  else if (owed.length > 0) postAnswer(change, agent, `Answer ${questionList(owed)} with \`send\`.`);
}

/** Withdraws a decision about unanswered questions once its agent works again or nobody waits for the answers. */
function withdrawUnanswered(change: Change): void {
  for (const { id, agent, subject } of change.state.decisions) {
    if (!agent || subject.type !== 'breaker' || !subject.questions) continue;
    const isWorking = change.agent(agent).activity === 'working';
    if (!isWorking && stillOpen(change.state, subject.questions).length > 0) continue;
    withdraw(change, (decision) => decision.id === id);
    // Nobody needs the answers now, so wake the idle agent, or it would never finish its task.
    if (!isWorking && news(change.state, agent).length === 0) release(change, agent, subject.questions);
  }
}

function release(change: Change, agent: string, ids: string[]): void {
  tell(
    change,
    agent,
    `You no longer need to answer ${ids.join(', ')}. If your task is finished, give your final report.`,
  );
}

function stillOpen(state: State, ids: string[]): OpenMessage[] {
  return state.mail.filter((message) => ids.includes(message.id) && isWaitedOn(state, message));
}
