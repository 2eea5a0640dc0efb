import { changedFiles } from '../../../git/history.ts';
import { approvalOf } from '../../../kernel/index.ts';
import { OPERATOR } from '../../../protocol/agent.ts';
import { messageOf } from '../../../protocol/refusal.ts';
import { headline } from '../../../protocol/text.ts';
import { originFor } from '../../../supervisor/runners/workspace.ts';
import type { Runtime } from '../../../supervisor/runtime.ts';
import type { Ticket } from '../records/ticket.ts';
import { batchDue } from '../rules/batch.ts';
import { awaitsRecovery } from '../rules/health.ts';
import { ticketsToStart } from '../rules/tickets.ts';
import { lookAtDiffs } from './diffs.ts';
import { HEALTH_LANE, healthCommand, lookAtHealth, lookForRecovery } from './health.ts';
import { readPrinciples } from './principles.ts';

/** A look that finds no new commit costs one git call. CI is someone else's server. */
const CHECK_POLL_MS = 20_000;
const CI_POLL_MS = 60_000;

/** Looks at the world for the gatekeeper: before a batch, before a ticket starts, and while work waits on a red branch. */
export class DocketRunner {
  readonly #runtime: Runtime;
  #lookedAt = Number.NEGATIVE_INFINITY;

  constructor(runtime: Runtime) {
    this.#runtime = runtime;
  }

  /** Gives the milliseconds until it should be called again. */
  run(): number {
    const { team } = this.#runtime;
    const { state, settings } = team;
    if (state.down) return Number.POSITIVE_INFINITY;
    for (const ticket of ticketsToStart(state)) this.#start(ticket);
    const batch = batchDue(state, settings) - Date.now();
    const pause = settings.config.gatekeeper.ci ? CI_POLL_MS : CHECK_POLL_MS;
    const poll = awaitsRecovery(state) ? this.#lookedAt + pause - performance.now() : Number.POSITIVE_INFINITY;
    if (batch <= 0 && !this.#awaitsApproval()) this.#batch();
    else if (poll <= 0) this.#poll();
    // What is due already is taken up when a job finishes or the state changes.
    return Math.min(...[batch, poll].filter((wait) => wait > 0));
  }

  #awaitsApproval(): boolean {
    const command = healthCommand(this.#runtime.team);
    return command !== undefined && approvalOf(this.#runtime.team.state, command) === undefined;
  }

  #batch(): void {
    const { team } = this.#runtime;
    this.#job(
      HEALTH_LANE,
      async (signal) => {
        team.reloadConfig();
        if (this.#awaitsApproval()) return;
        const origin = await lookAtHealth(this.#runtime, signal);
        await lookAtDiffs(team);
        team.decide('startBatch', { origin, principles: readPrinciples(team.project.root) });
      },
      (reason) => team.decide('batchFaulted', { reason }),
    );
  }

  #poll(): void {
    const { team } = this.#runtime;
    this.#job(
      HEALTH_LANE,
      (signal) => lookForRecovery(this.#runtime, signal),
      // A look that failed is no sign of recovery.
      (reason) => team.decide('healthSeen', { ...team.state.docket.health, note: `the last look failed: ${reason}` }),
    );
  }

  /** The operator's yes holds whatever the health, so it does not wait for a check. */
  #start({ id, commit, clearance }: Ticket): void {
    const { team } = this.#runtime;
    const isAsked = clearance?.by === OPERATOR;
    this.#job(
      isAsked ? `ticket ${id}` : HEALTH_LANE,
      async (signal) => {
        const origin = await (isAsked ? originFor(team) : lookAtHealth(this.#runtime, signal));
        await lookAtDiffs(team);
        const changed = origin && commit ? await changedFiles(team.checkout(), commit, origin.commit) : [];
        team.decide('ticketLooked', { id, origin, changed });
      },
      (reason) => team.decide('ticketFaulted', { id, reason }),
    );
  }

  #job(lane: string, work: (signal: AbortSignal) => Promise<void>, onFault: (reason: string) => void): void {
    this.#runtime.jobs.start([lane], async (signal) => {
      await work(signal).catch((error) => signal.aborted || onFault(headline(messageOf(error), 300)));
      if (lane === HEALTH_LANE) this.#lookedAt = performance.now();
    });
  }
}
