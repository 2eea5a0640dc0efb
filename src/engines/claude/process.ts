import { once } from 'node:events';
import { setTimeout as delay } from 'node:timers/promises';
import { messageOf } from '../../protocol/refusal.ts';
import type { Pane } from '../../terminal/pane.ts';
import type { EngineProcess, Host, Launch, Wake } from '../engine.ts';
import { dialogNotice } from '../hooks.ts';
import { pasteOf, ScreenWatch } from '../prompt-box.ts';
import { Doorbell } from './doorbell.ts';
import { Hooks } from './hooks.ts';
import { statusFile } from './launch.ts';
import { Payload } from './payload.ts';
import type { Status } from './screen.ts';
import { draftIn, onStatus } from './screen.ts';
import { Spending, watchGauges } from './spending.ts';
import { ClaudeTypist } from './typist.ts';

/** The delay between attempts to wake an agent. An early attempt can be lost, and rapid retries slow the agent. */
const RETRY_MS = 2000;

const HELD_MS = 250;

/** If a hook is overdue and the screen is unchanged this long, assume that a dialog is open. */
const STILL_MS = 2900;
const LOOK_MS = 1000;

/** How long to wait for the hook that goes with a dialog or the end of a turn. */
const HOOK_PATIENCE_MS = 1000;

/** Tell the operator if text that they left in the prompt box has blocked us for this long. */
const DRAFT_PATIENCE_MS = 10_000;

/** Stop waking an agent after this many turns that fire no hook, since each still costs money. */
const MAX_SILENT_TURNS = 2;

/** If Esc has not stopped the turn by now, it only left vim's insert mode, so send Ctrl-C. */
const ESCAPE_PATIENCE_MS = 1000;

/**
 * We delay the SessionStart hook until Claude Code has listed the syscalls (our MCP tools), or until a timeout.
 * Otherwise it would send its first prompt without those tools.
 */
const SYSCALLS_SETTLE_MS = 300;
const SYSCALLS_PATIENCE_MS = 30_000;

export class ClaudeProcess implements EngineProcess {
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
  readonly #typist: ClaudeTypist;
  #started = false;
  /** Whether Claude Code has listed our MCP tools. `missing` means that it has not, and the operator was told. */
  #syscalls: 'awaited' | 'listed' | 'missing' = 'awaited';
  /** When we last tried to wake the agent. Null once the turn has started. */
  #wokenAt: number | null = null;
  /** How many prompts wait for our answer to their hook. */
  #promptsUnderWay = 0;
  readonly #watch = new ScreenWatch();
  #state: Status['state'] | null = null;
  #stateTimer: NodeJS.Timeout | undefined;
  #silentTurns = 0;
  /** When the operator's unsent text began to block our typing. Null if nothing blocks, or the operator was told. */
  #heldSince: number | null = null;

  constructor(pane: Pane, launch: Launch, host: Host) {
    this.#pane = pane;
    this.#launch = launch;
    this.#host = host;
    this.#hooks = new Hooks(host, launch, () => pane.text());
    this.#doorbell = new Doorbell(launch.folder);
    this.#typist = new ClaudeTypist(pane);
    const spending = new Spending(launch.session !== null, host.measured);
    this.#brake = new Brake(host, spending);
    this.#disposers = [
      watchGauges(statusFile(launch), (reading) => spending.read(reading)),
      () => spending.close(),
      onStatus(pane, (status) => this.#onStatus(status)),
    ];
    if (launch.attached) {
      this.#started = true;
      this.#hooks.inTurn = launch.attached.inTurn;
      this.syscallsListed();
      spending.follow(launch.attached.transcript);
    } else this.#watchForDialog();
  }

  /** True while Claude Code reports `working`: a user's Stop hook may still extend the turn. */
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
      this.#typist.turnStarted();
      this.#promptsUnderWay++;
      return answer().finally(() => {
        this.#promptsUnderWay--;
        this.#wokenAt = null;
        this.held = false;
      });
    } else if (payload.hook_event_name === 'PostToolBatch' && payload.permission_mode === 'auto' && !payload.agent_id) {
      await this.#hooks.words.sayAside(this.#pane);
    }
    return answer();
  }

  wake(wake: Wake): number {
    if (this.#silentTurns >= MAX_SILENT_TURNS) return Number.POSITIVE_INFINITY;
    if (this.#syscalls !== 'listed') return this.#lacksSyscalls();
    if (this.#promptsUnderWay > 0) return RETRY_MS;
    const sinceWoken = Date.now() - (this.#wokenAt ?? 0);
    if (sinceWoken < RETRY_MS) return RETRY_MS - sinceWoken;
    const { deafMs } = this.#hooks;
    if (deafMs > 0) return deafMs;
    this.#watchForDialog();
    const { stops, words, attachments } = this.#hooks;
    const mention = attachments.mention(wake.attachment);
    const isTyped = wake.type !== 'mail' || mention !== null;
    if (isTyped && stops.mayGoOn) return HELD_MS;
    const hasTyped = isTyped && this.#typist.submit(() => words.keysFor(wake, mention));
    if (wake.type !== 'mail') this.#hold(!hasTyped);
    if (!hasTyped && !(wake.type === 'mail' || (wake.type === 'words' && wake.ring))) return HELD_MS;
    // The doorbell works behind a draft or a dialog, but the agent must then fetch its mail.
    const rang = !hasTyped && this.#ring();
    if (wake.type === 'mail' && !isTyped && !rang && !stops.mayGoOn) this.#typist.submit(() => pasteOf(wake));
    this.#wokenAt = Date.now();
    return RETRY_MS;
  }

  #lacksSyscalls(): number {
    if (this.#syscalls === 'awaited')
      this.#host.needsPane(
        `${this.#launch.name} has not connected to the MCP server nexus, so it lacks the team's tools and is given no work. Run \`/mcp\` in its pane to see why. A policy may forbid the server.`,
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
      `${this.#launch.name} cannot receive its task or messages until its prompt is empty. Send or clear the draft in its pane.`,
    );
  }

  /** Wakes the agent through a watched file. False if its folder is gone or the disk is full. */
  #ring(): boolean {
    try {
      if (this.#wokenAt === null) this.#doorbell.ring();
      else this.#doorbell.ringAgain();
      this.#launch.remote?.filesChanged();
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

  async prepareToEnd(): Promise<void> {
    await this.#brake.counted();
    this.#pane.frozen = true;
  }

  dispose(): void {
    this.#watch.stop();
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
        if (this.#hooks.dialogs.count === 0) this.#host.needsPane(dialogNotice(name, message));
      });
    if (state === 'idle' && this.#hooks.inTurn)
      this.#unlessStateChanges(HOOK_PATIENCE_MS, () => this.#hooks.stayedIdle());
    if (isSilentTurn && ++this.#silentTurns === MAX_SILENT_TURNS)
      this.#host.needsPane(
        `${name} is running, but its hooks do not reach the supervisor, so it gets no more work. Look at its pane.`,
      );
    this.#host.stirred();
  }

  #unlessStateChanges(ms: number, action: () => void): void {
    clearTimeout(this.#stateTimer);
    this.#stateTimer = setTimeout(action, ms);
  }

  /** Detects start-up dialogs, such as the login, by an unchanged screen: they fire no hook. */
  #watchForDialog(): void {
    this.#watch.start(LOOK_MS, () => {
      if (this.#started && this.#wokenAt === null && !this.held) return this.#watch.stop();
      if (this.#state === 'blocked') return;
      const [{ name }, atPrompt] = [this.#launch, draftIn(this.#pane) !== null];
      // If the prompt box shows, Claude Code may only be slow, so wait ten times as long.
      if (!this.#watch.hasLasted(this.#pane.text(), (atPrompt ? 10 : 1) * STILL_MS)) return;
      if (!atPrompt) this.#host.needsPane(dialogNotice(name));
      else if (!this.#started) this.#host.needsPane(`${name} has started, but its hooks do not run. Look at its pane.`);
    });
  }
}

/** Enforces budgets: hooks wait here until costs are counted and the supervisor allows more. */
class Brake {
  #counted = Promise.resolve();
  #isInSyscall = false;
  readonly #host: Host;
  readonly #spending: Spending;

  constructor(host: Host, spending: Spending) {
    this.#host = host;
    this.#spending = spending;
  }

  /** Resolves when the cost of the last response is known. A syscall can stop the agent before its turn has ended. */
  async counted(): Promise<void> {
    await this.#counted;
    if (this.#isInSyscall) await this.#spending.catchUp('').catch(console.error);
  }

  async around(payload: Payload, hungUp: AbortSignal, answer: () => Promise<object>): Promise<object> {
    const subagent = payload.agent_id ?? '';
    switch (payload.hook_event_name) {
      case 'SessionStart':
        if (!subagent) this.#spending.follow(payload.transcript_path);
        return answer();
      case 'PreToolUse':
        if (!subagent) this.#isInSyscall = payload.tool_name.startsWith('mcp__nexus__');
        await this.#count(subagent);
        return answer();
      case 'PostToolBatch': {
        await this.#beforeRequest(subagent, hungUp);
        const output = hungUp.aborted ? {} : await answer();
        if (!('continue' in output)) return output;
        this.#spending.abandoned(subagent);
        this.#counted = this.#spending.catchUp(subagent).catch(console.error);
        return output;
      }
      case 'UserPromptSubmit': {
        const output = await answer();
        if (!('decision' in output || 'continue' in output)) await this.#beforeRequest(subagent, hungUp);
        return output;
      }
      case 'Stop': {
        const counted = this.#spending.catchUp(subagent).catch(console.error);
        this.#counted = counted;
        const output = await answer();
        if (!('hookSpecificOutput' in output)) return output;
        if (this.#host.isNearCap()) await counted;
        await this.#beforeRequest(subagent, hungUp);
        return output;
      }
      case 'Interrupt':
      case 'StopFailure':
        this.#spending.abandoned(subagent);
        this.#spending.glance();
        return answer();
      default:
        return answer();
    }
  }

  async #beforeRequest(subagent: string, hungUp: AbortSignal): Promise<void> {
    await this.#count(subagent);
    await this.#host.untilAllowed(hungUp);
    if (hungUp.aborted) return;
    this.#spending.requesting(subagent);
    if (!subagent) this.#isInSyscall = false;
  }

  /** Counts spending. Waits for the exact cost (0.3 s) only if a budget is nearly spent. */
  async #count(subagent: string): Promise<void> {
    this.#spending.glance();
    if (this.#host.isNearCap()) await this.#spending.catchUp(subagent);
  }
}
