import { FEATURE_RULES } from '../features/rules.ts';
import { FEATURE_SERVERS } from '../features/server.ts';
import { driversIn } from '../git/drivers.ts';
import type { Checkout } from '../git/git.ts';
import {
  apply,
  type CommandResult,
  type Context,
  decide,
  type Fault,
  installFeatures,
  type RuleInput,
  type RuleName,
  type RuleValue,
  withoutUnavailable,
} from '../kernel/index.ts';
import { OPERATOR, SUPERVISOR } from '../protocol/agent.ts';
import type { Config } from '../protocol/config.ts';
import type { Entry } from '../protocol/events.ts';
import { messageOf } from '../protocol/refusal.ts';
import { EMPTY_STATE, type State } from '../protocol/state.ts';
import { headline } from '../protocol/text.ts';
import { Checkpoint } from '../store/checkpoint.ts';
import { Journal } from '../store/journal.ts';
import { MARK } from '../system/processes.ts';
import { type Environment, logFile, type Project } from '../system/project.ts';
import { toolMark } from '../system/team-processes.ts';
import { Listeners } from '../terminal/listeners.ts';
import { BackupKeeper } from './backup.ts';
import { Environments } from './environment/environments.ts';
import type { FeatureServer } from './feature.ts';
import { Secrets } from './secrets.ts';
import { Settings } from './settings.ts';

installFeatures(FEATURE_RULES);

/** Save the state each time the journal grows by this many bytes. Replaying that much takes tens of ms. */
const CHECKPOINT_EVERY_BYTES = 256 * 1024;

/** Holds the team's state. Every change goes through `decide`, which journals the events and then applies them. */
export class Team {
  readonly project: Project;
  readonly journal: Journal;
  readonly settings: Settings;
  readonly features: readonly FeatureServer[] = FEATURE_SERVERS;
  readonly backup: BackupKeeper;
  readonly secrets = new Secrets();
  /** The supervisor's own environment, used for git and other tools. Agents and checks get `environmentFor`. */
  readonly env: Record<string, string> = {};
  readonly environments: Environments;
  readonly entries = new Listeners<Entry>();
  readonly changed = new Listeners();
  readonly #checkpoint: Checkpoint;
  readonly #drivers = driversIn(() => this.checkout());
  readonly #writing = new AbortController();
  readonly #reportedFaults = new Set<string>();
  #state: State;
  #savedAt: number;

  static async open(project: Project, env: Environment): Promise<Team> {
    const team = new Team(project, env);
    await team.#replay().catch((error) => {
      if (team.#savedAt === 0) throw error;
      [team.#state, team.#savedAt] = [EMPTY_STATE, 0];
      return team.#replay();
    });
    team.environments.sweep(team.#state);
    team.#renewRefusedLogins();
    return team;
  }

  private constructor(project: Project, env: Environment) {
    this.project = project;
    this.backup = new BackupKeeper(project, env);
    // Restore the backup before reading roles, because the backup may hold the only copy of a new role's file.
    this.backup.restore();
    this.settings = new Settings(project.root, env);
    this.journal = new Journal(project.state);
    this.#checkpoint = new Checkpoint(project.state);
    ({ state: this.#state, offset: this.#savedAt } = this.#checkpoint.load(this.journal));
    for (const [name, value] of Object.entries(env)) if (value !== undefined) this.env[name] = value;
    this.environments = new Environments(project.state, this.env, this.secrets);
  }

  #replay(): Promise<void> {
    return this.journal.recover(this.#savedAt, this.#state.seq, (entry) => {
      this.#state = apply(this.#state, entry);
    });
  }

  /** Aborted, with the error, once a journal write has failed. No further write is attempted. */
  get unwritable(): AbortSignal {
    return this.#writing.signal;
  }

  get state(): State {
    return this.#state;
  }

  /** The config with its secrets redacted. The kernel (the state machine) and the approvals use this form. */
  get hiddenConfig(): Config {
    return this.secrets.hideOnce(this.settings.config);
  }

  get rules(): Pick<Context, 'roles' | 'routing'> {
    return withoutUnavailable(this.#state, { roles: this.settings.roster.roles, routing: this.settings.routing });
  }

  checkout(path = this.project.root): Checkout {
    return { path, env: { ...this.env, [MARK]: toolMark(this.project) }, settings: this.#drivers };
  }

  /** Like `checkout`, but with the environment of the caller's shell, for git hooks, signing and pushes. */
  callersCheckout(path = this.project.root): Checkout {
    return { path, env: { ...this.environments.current, [MARK]: toolMark(this.project) }, settings: this.#drivers };
  }

  /** Runs a state transition (a kernel rule), and journals its events before returning. */
  decide<Name extends RuleName>(name: Name, input: RuleInput<Name>, caller: string = SUPERVISOR): RuleValue<Name> {
    const at = Date.now();
    const { events, state, value, faults } = this.rehearse(name, input, caller, at);
    // Report faults later, because each report is itself a call to `decide`.
    for (const fault of faults) queueMicrotask(() => this.reportFault(fault));
    if (events.length === 0) return value;
    const entries = events.map((event, index) => ({ seq: this.#state.seq + index + 1, at, ...event }));
    this.environments.keepFor(events, state);
    try {
      this.unwritable.throwIfAborted();
      this.journal.append(entries);
    } catch (error) {
      this.#writing.abort(error);
      throw error;
    }
    this.#state = state;
    for (const entry of entries) this.entries.tell(entry);
    this.changed.tell();
    return value;
  }

  reportFault({ feature, error }: Fault): void {
    const text = `The ${feature} feature failed, and the team continues without it where possible: ${headline(messageOf(error), 300)} This is a bug in nexus-tui. ${logFile(this.project.state)} has the details.`;
    if (this.unwritable.aborted || this.#reportedFaults.has(text)) return;
    this.#reportedFaults.add(text);
    console.error(this.secrets.hide(error instanceof Error ? error.stack : error));
    this.decide('noteOnce', { to: OPERATOR, text });
  }

  rehearse<Name extends RuleName>(
    name: Name,
    input: RuleInput<Name>,
    caller: string,
    at = Date.now(),
  ): CommandResult<RuleValue<Name>> {
    return decide(this.#state, name, this.secrets.hide(input), this.context(caller, at));
  }

  context(caller: string = SUPERVISOR, at = Date.now()): Context {
    return { at, caller, config: this.hiddenConfig, environments: this.environments.ids, ...this.rules };
  }

  /** Calls `look` after each change until it returns a truthy value, or `signal` aborts. */
  until<Value>(look: () => Value | undefined | false, signal?: AbortSignal): Promise<Value | undefined> {
    return new Promise((resolve) => {
      const check = (): void => {
        const value = look() || undefined;
        if (value === undefined && !signal?.aborted) return;
        dispose();
        signal?.removeEventListener('abort', check);
        resolve(value);
      };
      const dispose = this.changed.add(check);
      signal?.addEventListener('abort', check);
      check();
    });
  }

  corrected(said: string, occasion: string): string {
    return this.features.map(({ corrected }) => corrected?.(this, said, occasion) ?? '').join('');
  }

  reloadConfig(): void {
    if (!this.settings.reloadConfig()) return;
    this.decide('configured', null);
    this.changed.tell();
  }

  reloadRoles(): void {
    this.settings.reloadRoles();
    this.changed.tell();
  }

  /** When a stopped team restarts, gives the new API key only to agents whose login failed. */
  #renewRefusedLogins(): void {
    const { down, vitals, agents } = this.#state;
    const refused = agents.filter(({ name }) =>
      vitals.some(({ agent, rest }) => agent === name && rest?.cause === 'login'),
    );
    for (const { name, environment } of down ? refused : []) {
      if (!this.environments.renewCredentials(environment)) continue;
      const text = `${name}'s login was refused. It now uses the API key (if any) from the shell where you restarted the team. So do the agents that share its environment.`;
      this.decide('note', { to: OPERATOR, text });
    }
  }

  saveCheckpoint(when: 'now' | 'if due'): void {
    if (when === 'if due' && this.#savedAt > 0 && this.journal.size - this.#savedAt < CHECKPOINT_EVERY_BYTES) return;
    this.#savedAt = this.journal.size;
    // Sync the journal first: a checkpoint that is ahead of the journal would prevent the next start.
    this.journal.sync();
    this.#checkpoint.save({ offset: this.#savedAt, state: this.#state });
  }
}
