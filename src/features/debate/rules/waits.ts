import { awaited, haltOf, news } from '../../../kernel/index.ts';
import type { Agent } from '../../../protocol/agent.ts';
import type { State } from '../../../protocol/state.ts';
import type { Task } from '../../../protocol/task.ts';
import type { Dispute } from '../records/dispute.ts';

/** The syscall that a debate's duty has yet to make. Until it has, it cannot close. */
export function owedCall({ debates }: State, { id, duty }: Task): string | null {
  const isOwed =
    debates.challenges.some((challenge) => challenge.id === id && !challenge.attack) ||
    debates.disputes.some((dispute) => dispute.arbiter?.task === id && !isRuled(dispute)) ||
    debates.councils.some((council) =>
      council.id === id ? !council.synthesis : council.seats.some(({ task, vote }) => task === id && !vote),
    );
  return isOwed ? (duty?.kind ?? null) : null;
}

/** A ruling that was overturned no longer counts. */
export function isRuled({ rulings, attack }: Dispute): boolean {
  return rulings.length > (attack ? 1 : 0);
}

/** It has had its mail and ended its turn, and is not waiting for anything that it needs in order to answer. */
export function hasPassedOver(state: State, agent: Agent, { sides }: Dispute): boolean {
  if (agent.activity !== 'idle' || agent.paused || agent.background || news(state, agent.name).length > 0) return false;
  if (haltOf(state, agent)) return false;
  const { subtasks, questions } = awaited(state, agent);
  const isEnquiry = (task: Task): boolean => task.access === 'read' && !sides.some((side) => side.agent === task.agent);
  return (
    questions.length === 0 && !subtasks.some(isEnquiry) && !state.decisions.some((one) => one.agent === agent.name)
  );
}
