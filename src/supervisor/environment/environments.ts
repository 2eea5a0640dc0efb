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

/** What belongs to one login and changes with the next, as tmux's `update-environment` has it. */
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

/** What differs between two terminals that are set up alike. One that is missing here only costs a cache hit. */
const INCIDENTAL =
  /^(_|PWD|OLDPWD|SHLVL|COLUMNS|LINES|(COLOR)?TERM|TERM_\w+|TMUX(_PANE)?|STY|WINDOW(ID)?|GPG_TTY|SSH_(TTY|CLIENT)|XDG_SESSION_ID|SECURITYSESSIONID|CLAUDE_CODE_SSE_PORT|(ITERM|KITTY|WEZTERM|ALACRITTY|GHOSTTY|KONSOLE|GNOME_TERMINAL|WT|ZELLIJ|VSCODE|STARSHIP|ATUIN|P9K|_P9K)_\w+)$/;

type Named = { id: string; variables: Variables };

/** The environments that goals were dispatched from. The journal has only their ids, which are random. */
export class Environments {
  readonly #files: EnvironmentFiles;
  readonly #stored: Map<string, Variables>;
  readonly #own: Named;
  readonly #secrets: Secrets;
  /** Commands run side by side, and any of them may give a goal after any number of waits. */
  readonly #command = new AsyncLocalStorage<{ caller?: Named }>();

  /** `own` is the supervisor's. */
  constructor(state: string, own: Variables, secrets: Secrets) {
    this.#files = new EnvironmentFiles(state);
    this.#stored = this.#files.readAll();
    this.#secrets = secrets;
    for (const variables of [...this.#stored.values(), own]) secrets.addFrom(variables);
    this.#own = { id: this.#storedId(own) ?? newId(), variables: own };
  }

  /** The ids that the kernel puts on new agents and goals. */
  get ids(): { own: string; caller?: string } {
    return { own: this.#own.id, caller: this.#command.getStore()?.caller?.id };
  }

  /** That of whoever gave the command that is being served, or else the supervisor's. */
  get current(): Variables {
    return (this.#command.getStore()?.caller ?? this.#own).variables;
  }

  /** Serves a command of the operator's, given with these variables, or of an agent's, which runs in the environment with this id. */
  async during<Value>(from: Variables | string | undefined, command: () => Promise<Value>): Promise<Value> {
    const variables = typeof from === 'object' ? from : this.find(from);
    const id = typeof from === 'object' ? this.#idOf(from) : from;
    const store = { caller: id && variables ? { id, variables } : undefined };
    try {
      return await this.#command.run(store, command);
    } finally {
      // Timers that it set inherit the store.
      store.caller = undefined;
    }
  }

  /** With no id, as in the records of older teams, it is the supervisor's. Undefined if it is no longer kept. */
  find(id: string | undefined): Variables | undefined {
    const variables = id === undefined ? undefined : this.#stored.get(id);
    if (id === undefined || (id === this.#own.id && !variables)) return this.#own.variables;
    if (!variables || existsSync(variables.SSH_AUTH_SOCK ?? '')) return variables;
    return { ...variables, ...loginOf(this.#own.variables) };
  }

  /** After a new login, agents that start get its SSH agent and display, unless their goal's SSH agent still runs. */
  adoptLogin(variables: Variables): void {
    Object.assign(this.#own.variables, loginOf(variables));
    this.#secrets.addFrom(variables);
  }

  /** Stores those that the events name, which must come before they are journalled. */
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

  /** Gives an environment the API keys of the supervisor's, if that is for the same account and has others. */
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

/** The same for two environments in which a command would do the same. */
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
