import { setTimeout } from 'node:timers/promises';
import type { ToolEnd } from '../engines/engine.ts';
import { checksOf, findAgent, findTask, openTaskOf } from '../kernel/index.ts';
import { OBSERVED } from '../oracle/observed.ts';
import type { Agent } from '../protocol/agent.ts';
import type { Entry } from '../protocol/events.ts';
import type { Reflection } from '../protocol/oracle.ts';
import { codeOf } from '../protocol/refusal.ts';
import type { State } from '../protocol/state.ts';
import type { Task } from '../protocol/task.ts';
import { Observer, ShadowFolder } from '../store/observer.ts';
import { treeOf } from './runners/workspace.ts';
import type { Runtime } from './runtime.ts';
import type { Team } from './team.ts';

/** The oracle, which searches history for fixes, reads only the last 200,000 or so entries. */
const WINDOW_BYTES = 64 * 1024 * 1024;

export class OracleClient {
  readonly folder: ShadowFolder;
  readonly #team: Team;
  #observer: Observer | null = null;

  constructor(team: Team) {
    this.#team = team;
    this.folder = new ShadowFolder(team.project);
    team.entries.add((entry) => {
      if (this.#observer && OBSERVED.includes(entry.type)) this.observer()?.observe(entry);
    });
  }

  get roles(): string[] {
    return this.#team.settings.roster.roles.map(({ name }) => name);
  }

  /** Returns the history-search thread, starting it if needed. Null if the feature is off. */
  observer(): Observer | null {
    if (!this.folder.isOn) this.stop();
    else if (!this.#observer || this.#observer.ended) this.#observer = this.#start();
    return this.#observer;
  }

  async reflect(): Promise<Reflection | null> {
    const waiting = this.#team.features.flatMap(({ backlog }) => backlog?.(this.#team) ?? []);
    const reflection = this.#team.secrets.hide(
      (await this.observer()?.reflect({ roles: this.roles, waiting })) ?? null,
    );
    if (reflection) this.#write(() => this.folder.save(reflection));
    return reflection;
  }

  stop(): void {
    void this.#observer?.stop();
    this.#observer = null;
  }

  #start(): Observer {
    if (this.folder.isNew) this.#write(() => this.folder.make());
    const { path, env } = this.#team.checkout();
    return new Observer({
      state: this.#team.project.state,
      checkout: { path, env },
      windowBytes: WINDOW_BYTES,
    });
  }

  /** A failed write is only logged, because history searches also work in a read-only project. */
  #write(write: () => void): void {
    try {
      write();
    } catch (error) {
      console.error(error);
    }
  }
}

/** Mails known fixes for failed checks, and analyses history when idle. Returns a stop function. */
export function runShadowMind(runtime: Runtime): () => void {
  const { team, oracle } = runtime;
  const failures = new Map<string, string>();
  let needsReflection = false;

  function follow(entry: Entry): void {
    // Start the history-search thread early, so that it is ready by the time a check fails.
    if (entry.type === 'task.started') oracle.observer();
    if (entry.type === 'task.checked' && !entry.result.passed) failures.set(entry.task, entry.result.output);
    if (entry.type === 'task.ended' || entry.type === 'task.returned') {
      const output = entry.type === 'task.returned' && entry.conflicts.length === 0 && failures.get(entry.task);
      if (output) void sendHints(runtime, entry.task, output);
      failures.delete(entry.task);
      needsReflection = true;
    }
  }

  function reflectIfIdle(): void {
    if (!needsReflection || !isIdle(team.state)) return;
    needsReflection = false;
    oracle.reflect().catch(report);
  }

  const disposers = [team.entries.add(follow), team.changed.add(reflectIfIdle), () => oracle.stop()];
  return () => {
    for (const dispose of disposers) dispose();
  };
}

function isIdle({ agents, tasks }: State): boolean {
  return (
    !agents.some(({ activity, argv, process }) => activity === 'working' && process && !argv) &&
    !tasks.some(({ state }) => state === 'checking')
  );
}

/** How long an agent waits for a known fix to be looked up. A fix that is found later is still mailed. */
const HINT_TIMEOUT_MS = 2000;

/** How much to keep from each end of a long output: the first errors are at the start, and a summary at the end. */
const KEPT_CHARACTERS = 4000;

async function sendHints({ team, oracle }: Runtime, id: string, output: string): Promise<void> {
  try {
    const hints = await oracle.observer()?.hints(output, id, findTask(team.state, id)?.touched ?? []);
    if (hints?.length) team.decide('hint', { task: id, hints });
  } catch (error) {
    report(error);
  }
}

/**
 * Mails an agent any known fix for its failed tool call. If the call ran the task's check command,
 * also records the failure, so that its fix can be learned.
 */
export async function watchFailures(runtime: Runtime, name: string, end: ToolEnd): Promise<void> {
  const { team, oracle } = runtime;
  // Skip subagents, which have no inbox.
  const agent = end.failure !== null && !end.bySubagent && findAgent(team.state, name);
  const task = agent && openTaskOf(team.state, agent);
  if (!agent || !task || !oracle.folder.isOn) return;
  const output = team.secrets.scrub(end.failure ?? '');
  const checks = checksOf(team.state, task, team.hiddenConfig);
  const command = checks.find((check) => isRunOf(check, team.secrets.hide(end.command ?? '')));
  if (command && task.access === 'write') await recordRun(runtime, agent, task, command, output).catch(report);
  await Promise.race([sendHints(runtime, task.id, output), setTimeout(HINT_TIMEOUT_MS, null, { ref: false })]);
}

function report(error: unknown): void {
  if (codeOf(error) !== 'oracle-stopped') console.error(error);
}

/** Whether `command` is exactly the check, apart from the leading `cd` and trailing `2>&1` that models add. */
function isRunOf(check: string, command: string): boolean {
  const bare = command.trim().replace(/^cd (?:"[^"]*"|'[^']*'|\S+) && /, '');
  return [command.trim(), bare, bare.replace(/ 2>&1$/, '')].includes(check.trim());
}

/** Journals a failed check with a hash of the files, to tell a later fix from a flaky pass. */
async function recordRun(
  { team, jobs }: Runtime,
  agent: Agent,
  task: Task,
  command: string,
  whole: string,
): Promise<void> {
  if (task.state !== 'running') return;
  const tree = await jobs.take(agent.key, () => treeOf(team, agent));
  const output =
    whole.length > 2 * KEPT_CHARACTERS
      ? `${whole.slice(0, KEPT_CHARACTERS).replace(/\n.*$/, '')}\n${whole.slice(-KEPT_CHARACTERS).replace(/^.*\n/, '')}`
      : whole;
  if (tree) team.decide('log', { type: 'check.tried', task: task.id, command, tree, output });
}
