import type { Engine as EngineKind } from '../../protocol/role.ts';
import type { Pane } from '../../terminal/pane.ts';
import type { EngineProcess, Host, Launch, Wake } from '../engine.ts';
import { dialogNotice } from '../hooks.ts';
import { isTyping, pasteOf, ScreenWatch, Typist } from '../prompt-box.ts';
import type { Dialect } from './dialect.ts';
import { Ledger, NOMINAL_PRICES } from './ledger.ts';
import { Turns } from './turns.ts';

const LOOK_MS = 250;

/** The delay before we press Enter. An Enter right after a paste or another Enter only inserts a newline. */
const ENTER_MS = 300;

/** Trust the status in the window title only after this long, since it flickers in mid-turn. */
const MOOD_MS = 2000;

/** If a screen has no prompt box and is unchanged for this long, assume that a dialog is open. */
const STILL_MS = 15_000;

/** If no hook follows our prompt within this time, the hooks are not working. */
const HOOK_PATIENCE_MS = 30_000;

/** A running Codex or Gemini CLI, which is woken by typing a fixed line at its empty prompt. */
export class TypedProcess implements EngineProcess {
  held = false;
  readonly busy = false;
  readonly #pane: Pane;
  readonly #name: string;
  readonly #host: Host;
  readonly #dialect: Dialect;
  readonly #ledger: Ledger;
  readonly #turns: Turns;
  readonly #typist: Typist;
  readonly #watch = new ScreenWatch();
  #listed = false;
  #ready = false;
  #hooksUnderWay = 0;
  #lastHookAt = 0;
  /** Whether a dialog is open: `seen` on screen, or already `announced` to the operator. */
  #asking: false | 'seen' | 'announced' = false;
  #toldOfSilence = false;

  constructor(engine: EngineKind, dialect: Dialect, pane: Pane, launch: Launch, host: Host) {
    this.#pane = pane;
    this.#typist = new Typist(pane, ENTER_MS);
    this.#name = launch.name;
    this.#host = host;
    this.#dialect = dialect;
    this.#ledger = new Ledger(dialect.noteOf, launch.prices ?? NOMINAL_PRICES, host.measured);
    this.#turns = new Turns({ ...launch, engine }, host, dialect, this.#ledger);
    this.#keepWatch();
  }

  syscallsListed(): void {
    this.#listed = true;
  }

  async hook(body: unknown, hungUp: AbortSignal): Promise<object> {
    const { event, transcript, signal } = this.#dialect.signalOf(body);
    // Take the transcript's path from every hook, since the first hook after a resume may give a wrong path.
    this.#ledger.follow(transcript);
    this.#hooksUnderWay++;
    if (signal.type === 'prompt') {
      this.#ready = true;
      this.#typist.turnStarted();
      this.held = this.#toldOfSilence = false;
    }
    if (signal.type === 'dialog') this.#asking = 'announced';
    try {
      return await this.#turns.answer(event, signal, hungUp);
    } finally {
      this.#hooksUnderWay--;
      this.#lastHookAt = Date.now();
      this.#keepWatch();
    }
  }

  wake(wake: Wake): number {
    if (!this.#ready || this.#turns.open || this.#hooksUnderWay > 0) return LOOK_MS;
    const draft = this.#dialect.draftIn(this.#pane);
    this.held = !this.#typist.type(draft, () => pasteOf(wake));
    if (draft === null) this.#lookForDialog();
    if (this.held) return LOOK_MS;
    // If our prompt fired no hook, tell the operator. Each retry would start a paid turn that we cannot see.
    if (draft === '' && this.#typist.waitedMs > HOOK_PATIENCE_MS && !this.#toldOfSilence) {
      this.#toldOfSilence = true;
      this.#host.needsPane(`${this.#name} was given a prompt, but its hooks do not run. Look at its pane.`);
    }
    const { enterInMs } = this.#typist;
    return enterInMs > 0 && enterInMs <= ENTER_MS ? enterInMs : LOOK_MS;
  }

  interrupt(): void {
    this.#pane.write('\x1b');
  }

  async prepareToEnd(): Promise<void> {
    this.#pane.frozen = true;
  }

  dispose(): void {
    this.#watch.stop();
    this.#ledger.read();
  }

  /** Polls only during start-up and turns, so that an idle agent costs no CPU. */
  #keepWatch(): void {
    this.#watch.start(LOOK_MS, () => {
      if (!this.#ready) this.#lookAtStart();
      else if (this.#turns.open) this.#lookAtTurn();
      else {
        this.#watch.stop();
        this.#asking = false;
        this.#ledger.read();
      }
    });
  }

  /** Watches for the first prompt box, or a trust or login dialog. Neither fires a hook. */
  #lookAtStart(): void {
    const isUp = this.#listed && this.#hooksUnderWay === 0 && (this.#lastHookAt > 0 || !this.#dialect.announces);
    if (isUp && this.#dialect.draftIn(this.#pane) !== null) {
      this.#ready = true;
      this.#host.ready();
    } else this.#lookForDialog();
  }

  #lookForDialog(): void {
    if (this.#watch.hasLasted(this.#pane.text(), STILL_MS)) this.#host.needsPane(dialogNotice(this.#name));
  }

  /** Polls for events that fire no hook, such as a failed or interrupted turn, or a dialog. */
  #lookAtTurn(): void {
    if (this.#hooksUnderWay > 0 || Date.now() - this.#lastHookAt < MOOD_MS / 2 || this.#turns.endIfFailed()) return;
    // Report model responses that fired no hook, as when the model polls a command or its tool call is rejected. A
    // single such response is not reported, since its hook may still come.
    if (this.#ledger.unhooked > 1) {
      this.#ledger.unhooked = 1;
      this.#host.ranOn();
    }
    const stall = this.#dialect.stallIn(this.#pane);
    if (stall && !isTyping(this.#pane) && this.#turns.endIfFailed(stall.failure)) this.#pane.write(stall.keys);
    const mood = this.#dialect.moodOf(this.#pane);
    if (this.#asking && mood !== 'asking') this.#host.ready();
    this.#asking = mood === 'asking' && (this.#asking || 'seen');
    if (!this.#watch.hasLasted(mood === 'resting' ? `${this.#lastHookAt}` : (mood ?? ''), MOOD_MS)) return;
    if (mood === 'resting') this.#turns.interrupted();
    if (this.#asking === 'seen') this.#host.needsPane(dialogNotice(this.#name));
  }
}
