import { containsCommit } from '../../git/history.ts';
import type { Calls, Result } from '../../places/messages.ts';
import { Refusal } from '../../protocol/refusal.ts';
import type { Task } from '../../protocol/task.ts';
import { visible } from '../../protocol/text.ts';
import { isLive, type RunView } from '../../protocol/worktree.ts';
import type { Variables } from '../../store/environment-files.ts';
import { isWithin } from '../../system/files.ts';
import { Jobs } from '../../system/jobs.ts';
import { worktreesFolder } from '../../system/project.ts';
import type { ShellResult } from '../../system/shell.ts';
import type { Panes } from '../../terminal/panes.ts';
import { diskFullMessage } from '../disk-space.ts';
import { dispatchedFrom, environmentFor, requireOwnCheckout } from '../environment/environment.ts';
import { withRecorder } from '../proof/recording-files.ts';
import type { Runtime } from '../runtime.ts';
import { hideEnvironment } from '../secrets.ts';
import type { Team } from '../team.ts';
import { type Allowed, type OnFailure, runAsAllowed } from './confinement.ts';
import { keepHooks } from './shared-hooks.ts';
import { slotEnvironment } from './slots.ts';

/**
 * Says who a setup, check or teardown runs for. `name` is an agent, a task id or a word such as `tryout`. `task`
 * selects the setup command. It also selects the variables, unless an `environment` id is given.
 */
export type Purpose = { name: string; agent?: string; task?: Task; environment?: string; signal: AbortSignal };

/** The `name` of the purpose that tries the setup and the check on the operator's own commit. */
export const TRYOUT = 'tryout';

export type Run = RunView & { id: number; decision?: string };

const ENDED_RUNS = 8;

/** Tracks running setups, checks and teardowns for display. The list does not survive a restart. */
export class Runs {
  all: Run[] = [];
  readonly checkouts = new Set<string>();
  readonly #queues = new Jobs(() => this.#team.changed.tell());
  readonly #team: Team;
  readonly #panes: Panes;
  #lastId = 0;

  constructor(team: Team, panes: Panes) {
    this.#team = team;
    this.#panes = panes;
  }

  begin(kind: Run['kind'], purpose: Purpose, state: 'waiting' | 'running', note: string, decision?: string): Run {
    const id = ++this.#lastId;
    const usual = `${kind}:${purpose.name}`;
    const name = this.all.some((run) => run.name === usual && isLive(run)) ? `${usual}:${id}` : usual;
    const run = { id, name, kind, agent: purpose.agent ?? null, state, note, decision };
    this.#keep([...this.all.filter((other) => other.name !== name), run]);
    return run;
  }

  end(run: Run, state: 'passed' | 'failed' | 'stopped'): void {
    const all = this.all.map((other) => (other.id === run.id ? { ...other, state } : other));
    const old = all.filter((other) => !isLive(other)).slice(0, -ENDED_RUNS);
    this.#keep(all.filter((other) => !old.includes(other)));
  }

  forget(run: Run): void {
    this.#keep(this.all.filter(({ id }) => id !== run.id));
  }

  /** Lists a job as waiting, with `note` as the reason, until `isOver()`. Rejects if aborted. */
  async wait(
    kind: Run['kind'],
    purpose: Purpose,
    note: string,
    isOver: () => boolean,
    decision?: string,
  ): Promise<void> {
    if (!isOver()) {
      const run = this.begin(kind, purpose, 'waiting', note, decision);
      await this.#team.until(isOver, purpose.signal);
      this.forget(run);
    }
    purpose.signal.throwIfAborted();
  }

  /** Queues `work` in `lane`, which runs `width` jobs at a time. The job is shown as waiting until it starts. */
  inLine<Value>(
    { lane, kind, width = () => 1 }: { lane: string; kind: Run['kind']; width?: () => number },
    purpose: Purpose,
    work: () => Promise<Value>,
  ): Promise<Value> {
    return this.#queues.queue(lane, work, (ahead) =>
      this.wait(kind, purpose, `for another ${kind === 'proof' ? 'check' : kind}`, () => ahead() < width()),
    );
  }

  #keep(runs: Run[]): void {
    for (const { id, name } of this.all) if (!runs.some((run) => run.id === id)) this.#panes.remove(name);
    this.all = runs;
    this.#team.changed.tell();
  }
}

/** A teardown's time limit is short, because stopping the team may have to wait for one. */
const TEARDOWN_SECONDS = 120;

/** `remote` has what a command in a place left there. */
export type RunResult = Allowed & { seconds: number; remote?: Result<'run'> };

export type Order = Purpose & {
  kind: Run['kind'];
  /** The command with its secrets redacted. The caller must have verified that it is approved. */
  command: string;
  path: string;
  args?: string[];
  /** Adds to the environment that the checkout gets. */
  extend?: (env: Variables) => Promise<Variables>;
  /** Set to record the tests that the command runs. */
  recording?: Calls['run']['recording'];
  remark?: string;
  onFailure?: OnFailure;
  /** Replaces the time limit that the config sets for this kind of command. */
  timeoutSeconds?: number;
  onOutput?: (text: string) => void;
};

/** Runs a setup, check, teardown or trial of a proof in a pane, with a time limit, and in a sandbox. */
export async function runCommand(runtime: Runtime, order: Order): Promise<RunResult> {
  const { team, runs, panes } = runtime;
  const { kind, command, path, args, signal, remark } = order;
  const { checkTimeoutSeconds, setupTimeoutSeconds } = team.settings.config;
  const limits = {
    check: checkTimeoutSeconds,
    proof: checkTimeoutSeconds,
    setup: setupTimeoutSeconds,
    teardown: TEARDOWN_SECONDS,
  };
  keepHooks(runtime);
  const started = performance.now();
  const run = runs.begin(kind, order, 'running', command);
  const pane = panes.start(run.name, null);
  const show = (text: string): void => pane.show(text.replaceAll('\n', '\r\n'));
  show(`${remark ? `${remark}\n` : ''}$ ${visible(command)}\n`);
  try {
    const access = isWithin(path, worktreesFolder(team.project.state)) ? 'worktree' : 'shared';
    if (kind === 'check' && access === 'worktree') requireOwnCheckout(team, command, path);
    const there = runtime.remotes.at(path);
    const usual = there ? slotEnvironment(team, path) : await environmentFor(team, order, path);
    const env = (await order.extend?.(usual)) ?? usual;
    const { recording } = order;
    const options = {
      cwd: path,
      args,
      env: recording && !there ? await withRecorder(recording.folder, recording.selection, env) : env,
      mark: `${team.project.teamId}:${kind}-${run.id}`,
      ownsFolder: runs.checkouts.has(path),
      timeoutSeconds: order.timeoutSeconds ?? limits[kind],
      signal,
      onOutput(text: string) {
        show(text);
        order.onOutput?.(text);
      },
    };
    const question = (): string | undefined =>
      team.state.decisions.find(({ subject }) => subject.type === 'unconfined')?.id;
    const untilAnswered = (): Promise<void> =>
      runs.wait(kind, order, `for your answer to ${question()}`, () => !question(), question());
    // A teardown must not hold up a shutdown.
    const manner = { ...order, access, ...(kind !== 'teardown' && { untilAnswered }) } as const;
    const line = revealed(team, command);
    const remote = await there?.run(line, options, { isSetup: kind === 'setup', recording });
    const { passed, output, timedOut, isFreed }: Allowed =
      remote ?? (await runAsAllowed(team, line, options, manner).finally(() => keepHooks(runtime)));
    show(`\n${output.slice(output.lastIndexOf('\n') + 1)}`);
    // A full disk says nothing about the work, so do not record the check as failed.
    const lack = (kind === 'check' || kind === 'proof') && !passed && diskFullMessage(team.project, output);
    if (lack) throw new Refusal('disk-full', `The check ran out of space. ${lack}`);
    // Most trials of a proof are meant to fail.
    runs.end(run, kind === 'proof' ? 'stopped' : passed ? 'passed' : 'failed');
    const seconds = (performance.now() - started) / 1000;
    return { passed, output: hideEnvironment(output, dispatchedFrom(team, order)), timedOut, seconds, isFreed, remote };
  } catch (error) {
    runs.end(run, 'stopped');
    throw error;
  }
}

/** What to do if a command fails in the sandbox, in a new checkout of `commit`. Nothing, if an agent wrote that. */
export async function onFailureAt(
  team: Team,
  { name, agent }: Purpose,
  commit: string,
): Promise<OnFailure | undefined> {
  if (name === TRYOUT && !agent) return 'compare';
  return (await containsCommit(team.checkout(), 'HEAD', commit)) ? 'ask' : undefined;
}

/** Runs the command that polls CI status, in the operator's checkout (read-only if sandboxed). */
export async function askCi(team: Team, command: string, signal: AbortSignal): Promise<ShellResult> {
  const { root: cwd, teamId } = team.project;
  const { env, settings } = team;
  const options = { cwd, env, mark: `${teamId}:check-ci`, timeoutSeconds: settings.config.checkTimeoutSeconds, signal };
  const { passed, output } = await runAsAllowed(team, command, options, { access: 'read' });
  return { passed, output: hideEnvironment(output, env) };
}

function revealed({ settings, secrets }: Team, command: string): string {
  const { check, taskCheck, setup, teardown } = settings.config;
  return [check, taskCheck, setup, teardown].find((line) => line && secrets.hide(line) === command) ?? command;
}
