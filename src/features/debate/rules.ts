import {
  type Change,
  endTask,
  type FeatureRules,
  find,
  findAgent,
  findTask,
  haltOf,
  openTaskOf,
  remove,
  type Timer,
  update,
  waitsForSlot,
  withdraw,
} from '../../kernel/index.ts';
import type { Entry } from '../../protocol/events.ts';
import type { State } from '../../protocol/state.ts';
import type { Task } from '../../protocol/task.ts';
import { DEBATE_DUTIES, type Debates, TIMEOUT_MINUTES } from './records.ts';
import {
  challenge,
  challengeGate,
  conclusionOf,
  dropStaleChallenges,
  endChallenges,
  openChallengeGate,
  presented,
} from './rules/challenges.ts';
import { council, deliverReviews, requireReviews, synthesis, vote } from './rules/councils.ts';
import { arbitrate, awaitedIn, continueWithout, dispute, owedCall, rule } from './rules/disputes.ts';

function applyToDebates(state: State, entry: Entry): void {
  switch (entry.type) {
    case 'challenge.opened':
      state.debates.challenges.push({ ...entry.challenge });
      break;
    case 'challenge.given':
      update(state.debates.challenges, ({ id }) => id === entry.task, { attack: entry.attack });
      break;
    case 'challenge.ended': {
      const { challenges, tallies } = state.debates;
      const { author, attack } = entry.challenge;
      update(challenges, ({ id }) => id === entry.task, { ended: true });
      if (!author || !attack) break;
      const tally = find(tallies, ({ role }) => role === author);
      if (tally) tally[attack.outcome] += 1;
      else tallies.push({ role: author, survived: 0, modified: 0, overturned: 0, [attack.outcome]: 1 });
      break;
    }
    case 'dispute.opened':
      state.debates.lastDispute += 1;
      state.debates.disputed.push(entry.task);
      state.debates.disputes.push({ ...entry.dispute });
      break;
    case 'dispute.moved':
      update(state.debates.disputes, ({ id }) => id === entry.dispute.id, entry.dispute);
      break;
    case 'dispute.ended':
      remove(state.debates.disputes, ({ id }) => id === entry.dispute.id);
      break;
    case 'council.opened':
      state.debates.councils.push({ ...entry.council });
      break;
    case 'council.voted':
      for (const council of state.debates.councils)
        council.seats = council.seats.map((seat) => (seat.task === entry.task ? { ...seat, vote: entry.vote } : seat));
      break;
    case 'council.heard':
    case 'council.concluded':
      update(state.debates.councils, ({ id }) => id === entry.task, entry.council);
      break;
    case 'task.archived':
      remove(state.debates.challenges, ({ id }) => id === entry.record.id);
      remove(state.debates.councils, ({ id }) => id === entry.record.id);
      if (state.debates.disputed.includes(entry.record.id))
        state.debates.disputed = state.debates.disputed.filter((id) => id !== entry.record.id);
      break;
  }
  applyToDeadlines(state, entry);
}

/** A deadline restarts whenever its agent resumes, so that time in which the agent could not work is not counted. */
function applyToDeadlines(state: State, entry: Entry): void {
  const at = entry.at + TIMEOUT_MINUTES * 60_000;
  const set = (id: string, agent: string | null): void => {
    remove(state.debates.deadlines, (deadline) => deadline.id === id);
    if (agent) state.debates.deadlines.push({ id, agent, at });
  };
  const renew = (matches: (deadline: Debates['deadlines'][number]) => boolean): void => {
    for (const deadline of state.debates.deadlines) if (matches(deadline)) deadline.at = at;
  };
  switch (entry.type) {
    case 'task.started': {
      const task = find(state.tasks, ({ id }) => id === entry.task);
      if (task?.duty && DEBATE_DUTIES.includes(task.duty.kind)) set(task.id, task.agent);
      break;
    }
    case 'task.ended':
      set(entry.task, null);
      break;
    case 'dispute.opened':
    case 'dispute.moved':
    case 'dispute.ended':
      set(entry.dispute.id, awaitedIn(entry.dispute));
      break;
    case 'debate.extended':
      renew(({ id }) => id === entry.id);
      break;
    case 'council.heard':
      renew(({ id }) => id === entry.task);
      break;
    case 'agent.launched':
    case 'agent.paused':
      renew(({ agent }) => agent === entry.agent);
      break;
    case 'decision.answered':
    case 'decision.withdrawn': {
      const waited = find(state.decisions, ({ id }) => id === entry.id)?.agent;
      renew(({ agent }) => agent === waited);
      break;
    }
    case 'machine.slept':
      for (const deadline of state.debates.deadlines) deadline.at = Math.min(deadline.at + entry.ms, at);
      break;
    case 'team.down':
      renew(() => true);
      break;
  }
}

const LATE = `gave no answer in ${TIMEOUT_MINUTES} minutes`;

const DEBATE_TIMER: Timer = {
  isTimeLimit: true,
  due: ({ down, debates }) => Math.min(...(down ? [] : debates.deadlines.map(({ at }) => at))),
  fire(change) {
    for (const { id, agent } of change.state.debates.deadlines.filter(({ at }) => at <= change.context.at)) {
      const dispute = change.state.debates.disputes.find((each) => each.id === id);
      // Handling an earlier deadline in this loop may have removed this one.
      if (!change.state.debates.deadlines.some((each) => each.id === id)) continue;
      if (isBlocked(change.state, agent)) change.emit({ type: 'debate.extended', id });
      else if (dispute) continueWithout(change, dispute, `it ${LATE}.`);
      else abandon(change, change.task(id), LATE);
    }
  },
};

/** Ends the debate tasks of dead agents, without waiting for the operator to restart them. */
function abandonDead(change: Change): void {
  for (const { id, agent } of change.state.debates.deadlines) {
    const task = findTask(change.state, id);
    const stopped = findAgent(change.state, agent)?.stopped;
    if (task?.state === 'running' && stopped) abandon(change, task, stopped);
  }
}

/**
 * Ends a debate task early, and keeps any verdict already given. The task is never marked `failed`,
 * because the cause may be an outage and not the agent.
 */
function abandon(change: Change, task: Task, reason: string): void {
  withdraw(change, ({ agent }) => agent === task.agent);
  const why = `${task.agent} ${reason}.`;
  const remedy = ` \`debates ${task.id}\` has the reviews, and \`revive ${task.agent}\` makes the chair try again.`;
  if (!owedCall(change.state, task))
    endTask(change, task.id, { state: 'done', result: presented(change.state, task, why) });
  else endTask(change, task.id, { state: 'cancelled', result: task.duty?.kind === 'synthesis' ? why + remedy : why });
}

/** Whether the agent cannot work, as when it is paused or queued. An interrupted agent is not blocked. */
function isBlocked(state: State, name: string): boolean {
  const agent = findAgent(state, name);
  if (!agent) return false;
  const task = openTaskOf(state, agent);
  return (
    agent.paused ||
    haltOf(state, agent) !== null ||
    state.decisions.some((decision) => decision.agent === name && decision.subject.type !== 'reply') ||
    state.debates.councils.some(({ id, heard }) => id === task?.id && !heard) ||
    (task?.slot === false && (!task.briefed || waitsForSlot(state, agent)))
  );
}

const JUDGE = { delegates: false, parent: 'waits', unattended: false, owes: owedCall } as const;

export const DEBATE_RULES = {
  name: 'debate',
  rules: { challenge, council, dispute, rule, synthesis, vote },
  apply: applyToDebates,
  steps: { beforeConcluding: [abandonDead, dropStaleChallenges, endChallenges, arbitrate, deliverReviews] },
  timers: [DEBATE_TIMER],
  duties: {
    challenge: { ...JUDGE, syscalls: { extra: ['challenge'], withheld: [] } },
    rule: { ...JUDGE, syscalls: { only: ['inbox', 'diff', 'rule', 'give-up'] } },
    // Council members must review independently, so they get no tool that reaches other agents.
    vote: { ...JUDGE, syscalls: { only: ['inbox', 'vote', 'give-up'] }, parent: 'starts after' },
    synthesis: { ...JUDGE, syscalls: { only: ['inbox', 'synthesis', 'give-up'] }, requireRevivable: requireReviews },
  },
  waits: {
    of: ({ debates }, { name }) =>
      debates.disputes.filter(({ sides }) => sides.some(({ agent }) => agent === name)).map(({ id }) => id),
    on: ({ debates }, agent) => debates.disputes.some((each) => awaitedIn(each) === agent),
  },
  gate: { of: challengeGate, open: openChallengeGate },
  results: { text: presented, word: conclusionOf },
} satisfies FeatureRules;
