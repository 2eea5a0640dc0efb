import { find, remove, update } from '../../../kernel/index.ts';
import type { Entry } from '../../../protocol/events.ts';
import type { State } from '../../../protocol/state.ts';
import { DEBATE_DUTIES, type Debates, PATIENCE_MINUTES } from '../records/debate.ts';
import type { Dispute } from '../records/dispute.ts';

export function applyToDebates(state: State, entry: Entry): void {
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

/** The agent that a dispute waits for by mail. Where it waits for a duty, that has a deadline of its own. */
export function awaitedIn({ stage, sides, arbiter }: Dispute): string | null {
  if (stage === 'stating') return sides[1].agent;
  return stage === 'ruling' && arbiter?.task === null ? arbiter.agent : null;
}

/** The time starts again whenever the agent does, so that none of it passes while the agent could not work. */
function applyToDeadlines(state: State, entry: Entry): void {
  const at = entry.at + PATIENCE_MINUTES * 60_000;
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
