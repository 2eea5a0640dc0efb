import { AsyncLocalStorage } from 'node:async_hooks';
import { randomBytes } from 'node:crypto';
import { existsSync } from 'node:fs';
import { isDeepStrictEqual } from 'node:util';
import { accountOf, CREDENTIAL } from '../../engines/environment.ts';
import type { Event } from '../../protocol/events.ts';
import type { State } from '../../protocol/state.ts';
import { EnvironmentFiles, type Variables } from '../../store/environment-files.ts';
import { sha256 } from '../../system/digest.ts';
import type { Secrets } from '../secrets.ts';

/** Variables that change with each login, like those in tmux's `update-environment`. */
const LOGIN_VARIABLES = [
  'SSH_AUTH_SOCK',
  'SSH_AGENT_PID',
  'SSH_CONNECTION',
  'SSH_ASKPASS',
  'DISPLAY',
  'WAYLAND_DISPLAY',
  'XAUTHORITY',
  'KRB5CCNAME',
];

/** Per-terminal variables to leave out of cache keys. A variable missing from this list only causes a cache miss. */
const INCIDENTAL =
  /^(_|PWD|OLDPWD|SHLVL|COLUMNS|LINES|(COLOR)?TERM|TERM_\w+|TMUX(_PANE)?|STY|WINDOW(ID)?|GPG_TTY|SSH_(TTY|CLIENT)|XDG_SESSION_ID|SECURITYSESSIONID|CLAUDE_CODE_SSE_PORT|(ITERM|KITTY|WEZTERM|ALACRITTY|GHOSTTY|KONSOLE|GNOME_TERMINAL|WT|ZELLIJ|VSCODE|STARSHIP|ATUIN|P9K|_P9K)_\w+)$/;

type Named = { id: string; variables: Variables };

/** Stores the environment variables that each goal started with. The journal holds only an id. */
export class Environments {
  readonly #files: EnvironmentFiles;
  readonly #stored: Map<string, Variables>;
  readonly #own: Named;
  readonly #secrets: Secrets;
  /** The current command's environment. It is kept per async context, because commands run concurrently. */
  readonly #command = new AsyncLocalStorage<{ caller?: Named }>();

  constructor(state: string, own: Variables, secrets: Secrets) {
    this.#files = new EnvironmentFiles(state);
    this.#stored = this.#files.readAll();
    this.#secrets = secrets;
    for (const variables of [...this.#stored.values(), own]) secrets.addFrom(variables);
    this.#own = { id: this.#storedId(own) ?? newId(), variables: own };
  }

  get ids(): { own: string; caller?: string } {
    return { own: this.#own.id, caller: this.#command.getStore()?.caller?.id };
  }

  get current(): Variables {
    return (this.#command.getStore()?.caller ?? this.#own).variables;
  }

  /** Runs a command in its caller's environment. `from` is the variables, or their stored id. */
  async during<Value>(from: Variables | string | undefined, command: () => Promise<Value>): Promise<Value> {
    const variables = typeof from === 'object' ? from : this.find(from);
    const id = typeof from === 'object' ? this.#idOf(from) : from;
    const store = { caller: id && variables ? { id, variables } : undefined };
    try {
      return await this.#command.run(store, command);
    } finally {
      // Clear the caller, because timers that the command started inherit this async context and outlive the command.
      store.caller = undefined;
    }
  }

  /** Returns a stored environment, or undefined if it was deleted. With no id, returns the supervisor's own. */
  find(id: string | undefined): Variables | undefined {
    const variables = id === undefined ? undefined : this.#stored.get(id);
    if (id === undefined || (id === this.#own.id && !variables)) return this.#own.variables;
    if (!variables || existsSync(variables.SSH_AUTH_SOCK ?? '')) return variables;
    return { ...variables, ...loginOf(this.#own.variables) };
  }

  /** Saves a new login's SSH and display variables, for environments whose ssh-agent has gone. */
  adoptLogin(variables: Variables): void {
    Object.assign(this.#own.variables, loginOf(variables));
    this.#secrets.addFrom(variables);
  }

  /** Stores the environments that `events` refer to. Call it before the events are journalled. */
  keepFor(events: Event[], state: State): void {
    const named = events.map((event) => {
      if (event.type === 'task.created' || event.type === 'agent.created') return event.record.environment;
      return event.type === 'tryout.asked' ? event.environment : undefined;
    });
    const source = [this.#command.getStore()?.caller, this.#own].find((each) => each && named.includes(each.id));
    if (!source || isDeepStrictEqual(source.variables, this.#stored.get(source.id))) return;
    this.#store(source.id, { ...source.variables });
    this.sweep(state, source.id);
  }

  sweep({ tasks, agents }: State, ...more: string[]): void {
    const used = new Set([...tasks, ...agents].map(({ environment }) => environment).concat(more));
    for (const id of this.#files.sweep(used)) this.#stored.delete(id);
  }

  /** Copies the supervisor's API keys to an environment of the same account. Returns whether any key changed. */
  renewCredentials(id: string | undefined): boolean {
    const [stored, own] = [this.#stored.get(id ?? ''), this.#own.variables];
    if (!id || !stored || accountOf(stored) !== accountOf(own)) return false;
    const renewed = Object.fromEntries([
      ...Object.entries(stored).filter(([name]) => !CREDENTIAL.test(name)),
      ...Object.entries(own).filter(([name]) => CREDENTIAL.test(name)),
    ]);
    if (isDeepStrictEqual(renewed, stored)) return false;
    this.#store(id, renewed);
    return true;
  }

  #store(id: string, variables: Variables): void {
    this.#files.write(id, variables);
    this.#stored.set(id, variables);
  }

  #idOf(variables: Variables): string {
    if (digestOfEnvironment(variables) === digestOfEnvironment(this.#own.variables)) return this.#own.id;
    return this.#storedId(variables) ?? newId();
  }

  #storedId(variables: Variables): string | undefined {
    const digest = digestOfEnvironment(variables);
    return [...this.#stored].find(([, stored]) => digestOfEnvironment(stored) === digest)?.[0];
  }
}

export function digestOfEnvironment(variables: Variables): string {
  const names = Object.keys(variables).filter((name) => !INCIDENTAL.test(name) && !LOGIN_VARIABLES.includes(name));
  return sha256(JSON.stringify(names.sort().map((name) => [name, variables[name]])));
}

function loginOf(variables: Variables): Variables {
  return Object.fromEntries(
    Object.entries(variables).filter(([name, value]) => value && LOGIN_VARIABLES.includes(name)),
  );
}

function newId(): string {
  return randomBytes(6).toString('hex');
}
