import { once } from 'node:events';
import { setTimeout as delay } from 'node:timers/promises';
import { messageOf } from '../../protocol/refusal.ts';
import type { Pane } from '../../terminal/pane.ts';
import type { EngineProcess, Launch, Wake } from '../engine.ts';
import type { Host } from '../host.ts';
import { Brake } from './brake.ts';
import { Doorbell } from './doorbell.ts';
import { watchGauges } from './gauges.ts';
import { Hooks } from './hooks.ts';
import { statusFile } from './launch.ts';
import { Payload } from './payload.ts';
import { draftIn, submit } from './prompt-box.ts';
import { Spending } from './spending.ts';
import { onStatus, type Status } from './status.ts';

/** A ring in the first moments is lost, so it is repeated. Much faster than this, and each ring postpones the wake. */
const RETRY_MS = 2000;

/** A paste is hardly ever lost, but a Claude Code that has just started on a busy machine takes seconds to show it. */
const PASTE_PATIENCE_MS = 4000;

/** How soon to look again at a prompt that cannot be typed into. */
const HELD_MS = 250;

/** A screen that stays the same for this many looks, while a hook is overdue, is waiting for someone. */
const STILL_LOOKS = 3;
const LOOK_MS = 1000;

/** The hook of a dialog or a turn's end, if it has one, comes well within this. */
const HOOK_PATIENCE_MS = 1000;

/** A draft that nobody has touched for this long is not about to be sent. */
const DRAFT_PATIENCE_MS = 10_000;

/** Each turn that we start is paid for, whether or not its hooks reach us. */
const MAX_SILENT_TURNS = 2;

/** An Esc takes effect at once, unless it only left vim's insert mode. */
const ESCAPE_PATIENCE_MS = 1000;

/**
 * Before its first prompt Claude Code waits for SessionStart, but not for its MCP servers, and the model would be told
 * that it has no syscalls. So that hook is held until they are fetched and taken in, or plainly never will be.
 */
const SYSCALLS_SETTLE_MS = 300;
const SYSCALLS_PATIENCE_MS = 30_000;

/** One running Claude Code: its hooks, and the ways to reach it. */
export class ClaudeProcess implements EngineProcess {
  /** The operator's words, or a task, could not be typed because the prompt is not empty. */
  held = false;
  readonly #pane: Pane;
  readonly #launch: Launch;
  readonly #host: Host;
  readonly #hooks: Hooks;
  readonly #disposers: (() => void)[];
  readonly #listed = new AbortController();
  readonly #equipped = once(this.#listed.signal, 'abort').then(() => delay(SYSCALLS_SETTLE_MS));
  readonly #brake: Brake;
  readonly #doorbell: Doorbell;
  #started = false;
  /** `missing` once the operator has been told. */
  #syscalls: 'awaited' | 'listed' | 'missing' = 'awaited';
  /** When we last gave it a reason to begin a turn that has not begun. */
  #wokenAt: number | null = null;
  #watchdog: NodeJS.Timeout | undefined;
  #state = '';
  /** Runs out unless the state changes first. */
  #stateTimer: NodeJS.Timeout | undefined;
  /** Turns that began after our wake, since a hook last came. */
  #silentTurns = 0;
  /** Since when a draft has kept us from typing. Null if none does, or the operator has been told. */
  #heldSince: number | null = null;

  constructor(pane: Pane, launch: Launch, host: Host) {
    this.#pane = pane;
    this.#launch = launch;
    this.#host = host;
    this.#hooks = new Hooks(host, launch);
    this.#doorbell = new Doorbell(launch.folder);
    const spending = new Spending(launch.session !== null, host.measured);
    this.#brake = new Brake(host, spending);
    this.#disposers = [
      watchGauges(statusFile(launch), (reading) => spending.read(reading)),
      () => spending.close(),
      onStatus(pane, (status) => this.#onStatus(status)),
    ];
    this.#watchForDialog();
  }

  /** Our Stop hook has answered, but one of the user's may still be running, and may prolong the turn. */
  get busy(): boolean {
    return this.#hooks.stops.spinning;
  }

  syscallsListed(): void {
    if (this.#syscalls === 'missing') this.#host.needsPane(null);
    this.#syscalls = 'listed';
    this.#listed.abort();
  }

  async hook(body: unknown, hungUp: AbortSignal): Promise<object> {
    const payload = Payload.parse(body);
    this.#silentTurns = 0;
    const answer = (): Promise<object> =>
      this.#brake.around(payload, hungUp, () => this.#hooks.answer(payload, hungUp));
    if (payload.hook_event_name === 'SessionStart' && !this.#started) {
      this.#started = true;
      setTimeout(() => this.#listed.abort(), SYSCALLS_PATIENCE_MS).unref();
      await this.#equipped;
    } else if (payload.hook_event_name === 'UserPromptSubmit') {
      // Not null until it has been answered, or the prompt would be typed again meanwhile.
      this.#wokenAt = Date.now() + SYSCALLS_PATIENCE_MS;
      return answer().finally(() => {
        this.#wokenAt = null;
        this.held = false;
      });
    } else if (payload.hook_event_name === 'PostToolBatch' && payload.permission_mode === 'auto' && !payload.agent_id) {
      await this.#hooks.words.sayAside(this.#pane);
    }
    return answer();
  }

  /** Tries to begin a turn. Gives the time after which to try again, should none have begun. */
  wake(wake: Wake): number {
    if (this.#silentTurns >= MAX_SILENT_TURNS) return Number.POSITIVE_INFINITY;
    if (this.#syscalls !== 'listed') return this.#lacksSyscalls();
    const sinceWoken = Date.now() - (this.#wokenAt ?? 0);
    if (sinceWoken < RETRY_MS) return RETRY_MS - sinceWoken;
    const { deafMs } = this.#hooks;
    if (deafMs > 0) return deafMs;
    this.#watchForDialog();
    if (wake.type !== 'mail') {
      if (this.#hooks.stops.mayGoOn) return HELD_MS;
      this.#hold(!submit(this.#pane, wake, () => this.#hooks.words.keysFor(wake)));
      if (this.held && !(wake.type === 'words' && wake.ring)) return HELD_MS;
    }
    const rings = wake.type === 'mail' || this.held;
    const rang = rings && this.#ring();
    if (wake.type === 'mail' && !rang && !this.#hooks.stops.mayGoOn) submit(this.#pane, wake);
    this.#wokenAt = Date.now() + (rang ? 0 : PASTE_PATIENCE_MS);
    return RETRY_MS;
  }

  #lacksSyscalls(): number {
    if (this.#syscalls === 'awaited')
      this.#host.needsPane(
        `${this.#launch.name} has not connected to the MCP server nexus, so it has no syscalls and is given no work. \`/mcp\` in its pane says why. A policy may forbid it.`,
      );
    this.#syscalls = 'missing';
    return RETRY_MS;
  }

  #hold(held: boolean): void {
    if (held !== this.held) this.#heldSince = held ? Date.now() : null;
    this.held = held;
    if (this.#heldSince === null || this.#state === 'blocked') return;
    if (Date.now() - Math.max(this.#heldSince, this.#pane.lastInputAt) < DRAFT_PATIENCE_MS) return;
    this.#heldSince = null;
    this.#host.needsPane(
      `${this.#launch.name} cannot be given what waits for it until its prompt is empty. Look at its pane.`,
    );
  }

  /** False if the doorbell's folder has been deleted, or its disk is full. */
  #ring(): boolean {
    try {
      if (this.#wokenAt === null) this.#doorbell.ring();
      else this.#doorbell.ringAgain();
      return true;
    } catch (error) {
      console.error(`The doorbell of ${this.#launch.name} cannot be rung: ${messageOf(error)}`);
      return false;
    }
  }

  interrupt(): void {
    this.#pane.write('\x1b');
    if (this.#state === 'working') this.#unlessStateChanges(ESCAPE_PATIENCE_MS, () => this.#pane.write('\x03'));
  }

  /** Settles when it can be ended without losing its last turn's cost or its last screen. */
  async prepareToEnd(): Promise<void> {
    await this.#brake.counted;
    this.#pane.frozen = true;
  }

  dispose(): void {
    clearInterval(this.#watchdog);
    clearTimeout(this.#stateTimer);
    this.#hooks.stops.cancel();
    this.#hooks.dialogs.closeAll();
    for (const dispose of this.#disposers.splice(0)) dispose();
  }

  #onStatus({ state, message }: Status): void {
    if (state === this.#state) return;
    const { name } = this.#launch;
    const isSilentTurn = this.#state === 'working' && state === 'idle' && this.#wokenAt !== null;
    if (this.#state === 'blocked' && this.#silentTurns < MAX_SILENT_TURNS) this.#host.needsPane(null);
    this.#state = state;
    clearTimeout(this.#stateTimer);
    this.#hooks.stops.spin(state === 'working');
    if (state === 'working') this.#hooks.dialogs.workResumed(this.#pane.lastInputAt);
    if (state === 'blocked')
      this.#unlessStateChanges(HOOK_PATIENCE_MS, () => {
        if (this.#hooks.dialogs.count === 0)
          this.#host.needsPane(`${name} shows a dialog that only its pane can answer: ${message}`);
      });
    if (state === 'idle' && this.#hooks.inTurn)
      this.#unlessStateChanges(HOOK_PATIENCE_MS, () => this.#hooks.stayedIdle());
    if (isSilentTurn && ++this.#silentTurns === MAX_SILENT_TURNS)
      this.#host.needsPane(
        `${name} takes turns, but its hooks do not reach the supervisor, so it is given no more. Look at its pane.`,
      );
    this.#host.stirred();
  }

  #unlessStateChanges(ms: number, action: () => void): void {
    clearTimeout(this.#stateTimer);
    this.#stateTimer = setTimeout(action, ms);
  }

  /** Its first screens, such as the login, fire no hook and report no status, so only their silence gives them away. */
  #watchForDialog(): void {
    let before = '';
    let still = 0;
    const stop = (): void => {
      clearInterval(this.#watchdog);
      this.#watchdog = undefined;
    };
    this.#watchdog ??= setInterval(() => {
      if (this.#started && this.#wokenAt === null && !this.held) return stop();
      if (this.#state === 'blocked') return;
      const now = this.#pane.text();
      const atPrompt = draftIn(this.#pane) !== null;
      still = now !== '' && now === before ? still + 1 : 0;
      before = now;
      // At its prompt it may only be slow. If it stays silent there, its hooks are not reaching us.
      if (still !== (atPrompt ? 10 : 1) * STILL_LOOKS || (atPrompt && this.#started)) return;
      this.#host.needsPane(
        `${this.#launch.name} ${atPrompt ? 'has started, but its hooks do not run. Look at its pane' : 'shows a dialog that only its pane can answer'}.`,
      );
    }, LOOK_MS);
  }
}
