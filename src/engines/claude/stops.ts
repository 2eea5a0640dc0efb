import type { Host, TurnEnd } from '../host.ts';

/** Claude Code lets hooks prolong a turn this many times with no tool call between, and ignores the next. */
const BLOCK_CAP = 8;

/**
 * When a turn is really over. The user's own Stop hooks run beside ours and may prolong it, and no hook says whether
 * they did. So a Stop that we let pass counts only once Claude Code reports that it is idle.
 */
export class Stops {
  readonly #host: Host;
  readonly #cap: number;
  #spinning = false;
  #leftInBackground = false;
  #inARow = 0;
  #pending: TurnEnd | null = null;

  constructor(host: Host, env: Record<string, string>) {
    this.#host = host;
    this.#cap = Number(env.CLAUDE_CODE_STOP_HOOK_BLOCK_CAP) || BLOCK_CAP;
  }

  get spinning(): boolean {
    return this.#spinning;
  }

  /** A subagent in the background keeps it `working` for as long as it runs, though the prompt is free. */
  get mayGoOn(): boolean {
    return this.#spinning && !this.#leftInBackground;
  }

  /** Gives the text that sends the agent back. `prolonged` says that a hook has kept this turn going before. */
  async stopping(end: TurnEnd, prolonged: boolean): Promise<string | null> {
    this.#pending = null;
    this.#leftInBackground = end.background;
    this.#inARow = prolonged ? this.#inARow + 1 : 1;
    if (this.#inARow > this.#cap) return this.#host.turnEnded({ ...end, stage: 'final' });
    // It may report no status, and a background job may keep it `working`.
    if (!this.#spinning || end.background) return this.#host.turnEnded(end);
    this.#pending = end;
    const text = await this.#host.turnEnded({ ...end, stage: 'tentative' });
    if (text !== null) this.#pending = null;
    return text;
  }

  spin(spinning: boolean): void {
    this.#spinning = spinning;
    const end = this.#pending;
    if (spinning || !end) return;
    this.#pending = null;
    this.#host.turnEnded({ ...end, stage: 'final' }).catch(console.error);
  }

  toolCalled(): void {
    this.#inARow = 0;
    this.cancel();
  }

  /** The turn has gone on, or has ended some other way. */
  cancel(): void {
    this.#pending = null;
  }
}
