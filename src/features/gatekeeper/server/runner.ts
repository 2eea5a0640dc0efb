import { appendFileSync, mkdirSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { changedFiles, resolveCommit } from '../../../git/history.ts';
import { workingTree } from '../../../git/snapshots.ts';
import { activeWriters, agentNamed, approvalOf, findTask } from '../../../kernel/index.ts';
import { OPERATOR } from '../../../protocol/agent.ts';
import { messageOf, Refusal } from '../../../protocol/refusal.ts';
import type { Origin } from '../../../protocol/task.ts';
import { byteLength, headline } from '../../../protocol/text.ts';
import { originFor } from '../../../supervisor/runners/workspace.ts';
import type { Runtime } from '../../../supervisor/runtime.ts';
import type { Team } from '../../../supervisor/team.ts';
import { checkCommit } from '../../../supervisor/worktrees/check.ts';
import { askCi } from '../../../supervisor/worktrees/run.ts';
import { ifPresent, insideProject, readText } from '../../../system/files.ts';
import type { Health, Ticket } from '../records.ts';
import { awaitsRecovery } from '../rules/conditions.ts';
import { batchDue } from '../rules/proposals.ts';
import { ticketsToStart } from '../rules/tickets.ts';

/** How often to recheck a failing branch. The local check is cheaper to poll than remote CI. */
const CHECK_POLL_MS = 20_000;
const CI_POLL_MS = 60_000;

/**
 * Checks git and the branch's health before proposals are judged or a ticket starts. It also polls
 * a failing branch while work waits for the branch to recover.
 */
export class GatekeeperRunner {
  readonly #runtime: Runtime;
  #checkedAt = -Infinity;

  constructor(runtime: Runtime) {
    this.#runtime = runtime;
  }

  /** Starts whatever is due, and returns the milliseconds until `run` should be called again. */
  run(): number {
    const { team } = this.#runtime;
    const { state, settings } = team;
    if (state.down) return Infinity;
    for (const ticket of ticketsToStart(state)) this.#start(ticket);
    const batch = batchDue(state, settings) - Date.now();
    const pause = settings.config.gatekeeper.ci ? CI_POLL_MS : CHECK_POLL_MS;
    const poll = awaitsRecovery(state) ? this.#checkedAt + pause - performance.now() : Infinity;
    if (batch <= 0 && !this.#awaitsApproval()) this.#batch();
    else if (poll <= 0) this.#poll();
    // Overdue work needs no timer, because every finished job or state change calls `run` again.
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
        const origin = await checkHealth(this.#runtime, signal);
        await reportDiffs(team);
        team.decide('startBatch', { origin, principles: readPrinciples(team.project.root) });
      },
      (reason) => team.decide('batchFaulted', { reason }),
    );
  }

  #poll(): void {
    const { team } = this.#runtime;
    this.#job(
      HEALTH_LANE,
      (signal) => pollHealth(this.#runtime, signal),
      // If the health check cannot run, keep reporting the branch as failing.
      (reason) =>
        team.decide('healthSeen', { ...team.state.docket.health, note: `the last health check failed: ${reason}` }),
    );
  }

  /** Starts a ticket. Checks the branch's health first, unless the operator approved the ticket. */
  #start({ id, commit, clearance }: Ticket): void {
    const { team } = this.#runtime;
    const isAsked = clearance?.by === OPERATOR;
    this.#job(
      isAsked ? `ticket ${id}` : HEALTH_LANE,
      async (signal) => {
        const origin = await (isAsked ? originFor(team) : checkHealth(this.#runtime, signal));
        await reportDiffs(team);
        const changed = origin && commit ? await changedFiles(team.checkout(), commit, origin.commit) : [];
        team.decide('ticketLooked', { id, origin, changed });
      },
      (reason) => team.decide('ticketFaulted', { id, reason }),
    );
  }

  #job(lane: string, work: (signal: AbortSignal) => Promise<void>, onFault: (reason: string) => void): void {
    this.#runtime.jobs.start([lane], async (signal) => {
      await work(signal).catch((error) => signal.aborted || onFault(headline(messageOf(error), 300)));
      if (lane === HEALTH_LANE) this.#checkedAt = performance.now();
    });
  }
}

/** All health checks share this job queue, so that an older result is never reported after a newer one. */
export const HEALTH_LANE = 'health of main';

/** How much of a failing check's output to keep: enough to tell whether a proposal would fix the failure. */
const OUTPUT_LENGTH = 1500;

function healthCommand(team: Team): string | undefined {
  const { gatekeeper, check } = team.hiddenConfig;
  return gatekeeper.ci ?? check;
}

const lastCommands = new WeakMap<Team, string>();

/** Checks the health of the operator's branch and reports it to the kernel. Returns the commit and branch checked. */
export async function checkHealth(runtime: Runtime, signal: AbortSignal): Promise<Origin | null> {
  const { team } = runtime;
  const origin = await originFor(team);
  team.decide('healthSeen', await healthAt(runtime, origin?.commit ?? null, signal));
  return origin;
}

/** Rechecks a failing branch. A local check is rerun only if the commit or the command changed. */
async function pollHealth(runtime: Runtime, signal: AbortSignal): Promise<void> {
  const { team } = runtime;
  team.reloadConfig();
  const { commit } = team.state.docket.health;
  const isSameCheck = !team.settings.config.gatekeeper.ci && lastCommands.get(team) === healthCommand(team);
  if (!isSameCheck || commit !== (await resolveCommit(team.checkout(), 'HEAD'))) await checkHealth(runtime, signal);
}

async function healthAt(runtime: Runtime, commit: string | null, signal: AbortSignal): Promise<Health> {
  const { team } = runtime;
  const { gatekeeper } = team.settings.config;
  const command = healthCommand(team);
  const unknown = (note: string): Health => ({ state: 'unknown', commit, note, output: '' });
  if (!command) return unknown('the config has neither a check nor gatekeeper.ci');
  lastCommands.set(team, command);
  const named = `\`${headline(command, 200)}\``;
  if (!approvalOf(team.state, command)) return unknown(`${named} is not approved`);
  const result = gatekeeper.ci
    ? await askCi(team, gatekeeper.ci, signal)
    : commit && (await checkCommit(runtime, { commit, command, name: 'main', signal }));
  if (!result) return unknown('there is no commit to check');
  if (result.passed) return { state: 'green', commit, note: `${named} passes`, output: '' };
  if ('unprepared' in result) return unknown('the setup failed, so the check could not run');
  const output = result.output.trim().slice(-OUTPUT_LENGTH);
  return { state: 'red', commit, note: `${named} fails`, output };
}

/** Reports to the kernel the files that each running writer has changed so far, committed or not. */
export async function reportDiffs(team: Team): Promise<void> {
  for (const { id, agent, base, origin, state } of activeWriters(team.state)) {
    const { workspace } = agentNamed(team.state, agent);
    if (state !== 'running' || !origin || !base || !workspace) continue;
    const worktree = team.checkout(workspace.path);
    // A read error is ignored here, because it is reported when the agent's turn ends.
    const files = await workingTree(worktree)
      .then((tree) => changedFiles(worktree, base, tree))
      .catch(() => []);
    // Report only if the task is still running. Later, its worktree may hold other tasks' changes.
    const now = findTask(team.state, id);
    if (now?.state === 'running' && now.base === base) team.decide('touched', { task: id, files });
  }
}

/** The size limit of principles.md. The whole file goes into every gatekeeper agent's prompt. */
const MAX_BYTES = 32 * 1024;

export function readPrinciples(projectRoot: string): string {
  const text = textIn(projectRoot);
  if (byteLength(text) <= MAX_BYTES) return text;
  throw new Refusal('too-large', `${fileOf(projectRoot)} is above the limit of 32 KB. Shorten it.`);
}

export function addPrinciple(projectRoot: string, principle: string): void {
  const text = textIn(projectRoot);
  if (text.includes(principle)) return;
  const lead = text === '' ? '# Principles\n\n' : text.endsWith('\n') ? '' : '\n';
  mkdirSync(dirname(fileOf(projectRoot)), { recursive: true });
  appendFileSync(fileOf(projectRoot), `${lead}- ${principle}\n`);
}

function textIn(projectRoot: string): string {
  return ifPresent(() => readText(fileOf(projectRoot))) ?? '';
}

function fileOf(projectRoot: string): string {
  return insideProject(projectRoot, join(projectRoot, '.nexus/agent-memory/principles.md'));
}
