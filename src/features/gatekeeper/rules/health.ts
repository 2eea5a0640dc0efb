import type { Change, NeededCommand } from '../../../kernel/index.ts';
import type { Config } from '../../../protocol/config.ts';
import type { State } from '../../../protocol/state.ts';
import { isUnstarted } from '../records/ticket.ts';

/** The commands that tell the branch's health and need the operator's approval by now, each with where it is from. */
export function healthCommands({ docket }: State, { check, gatekeeper }: Config): NeededCommand[] {
  if (gatekeeper.ci)
    return [
      {
        command: gatekeeper.ci,
        source:
          'It is gatekeeper.ci in .nexus/config.json. On "no" the health is unknown, and `nexus-tui health` asks again.',
        question: `Run \`${gatekeeper.ci}\` to learn whether your branch is healthy? It runs as you, in your checkout.`,
      },
    ];
  const isNeeded = docket.proposals.some(({ state }) => state === 'waiting');
  return check && isNeeded ? [{ command: check, source: 'It is the check in .nexus/config.json.' }] : [];
}

/** Forgets a no to the CI command, so that it is asked about again. */
export function reconsiderCi(change: Change, _input: null): void {
  const refused = change.state.approvals.find(
    ({ text, approved }) => text === change.context.config.gatekeeper.ci && !approved,
  );
  if (refused) change.emit({ type: 'approval.lapsed', text: refused.text });
}

/** Whether something waits for a red branch to recover. Otherwise nobody needs to look. */
export function awaitsRecovery({ docket, down }: State): boolean {
  const waits = docket.proposals.some(({ until }) => until?.type === 'green' || until?.type === 'clear');
  return !down && docket.health.state === 'red' && (waits || docket.tickets.some(isUnstarted));
}
