import { frameLength, type PaneReply, REPORT_EVERY } from '../protocol/panes.ts';
import { ATOMIC_LENGTH } from '../terminal/compositor.ts';
import type { Viewport } from '../terminal/viewport.ts';

/** The focused pane is painted at 30 frames a second, and the other panes at 8. */
const NEAR_FRAME_MS = 33;
const FAR_FRAME_MS = 125;

/** A program often echoes a key in two or three writes. Those writes are painted at once, without a timer. */
const ECHO_WRITES = 3;
const ECHO_WINDOW_MS = 100;

/** The time limit on waiting for a program to end a synchronized (atomic) screen update. */
const HOLD_MS = 150;

/** Above this much unacknowledged output, frames are skipped until the client catches up. */
const MAX_UNSHOWN = 3 * REPORT_EVERY;

export class Frames {
  readonly #send: (reply: PaneReply) => void;
  readonly #writeDirectly: (output: string) => boolean;
  readonly #stale = new Map<Viewport, number>();
  /** The time and cursor of each viewport's last paint. The live cursor is unreliable during a redraw. */
  readonly #painted = new WeakMap<Viewport, { at: number; cursor: string }>();
  #viewports: Viewport[] = [];
  #epoch = 0;
  #cursor = '';
  #unshown = 0;
  #echo: { viewport: Viewport; writes: number; until: number } | null = null;
  #timer: NodeJS.Timeout | undefined;
  #timerAt = Infinity;

  constructor(send: (reply: PaneReply) => void, writeDirectly: (output: string) => boolean) {
    this.#send = send;
    this.#writeDirectly = writeDirectly;
  }

  begin(epoch: number, viewports: Viewport[]): void {
    this.#epoch = epoch;
    this.#viewports = viewports;
    this.#cursor = '';
    this.#stale.clear();
    this.paintNow(viewports);
  }

  paintNow(viewports: Viewport[]): void {
    for (const viewport of viewports) this.#stale.set(viewport, 0);
    this.#paint(viewports, performance.now());
  }

  expectEcho(viewport: Viewport): void {
    this.#echo = { viewport, writes: ECHO_WRITES, until: performance.now() + ECHO_WINDOW_MS };
  }

  changed(viewport: Viewport): void {
    if (viewport.frozen) return;
    const echo = this.#echo?.viewport === viewport ? this.#echo : null;
    if (!echo && this.#stale.has(viewport)) return;
    const now = performance.now();
    if (!this.#stale.has(viewport)) this.#stale.set(viewport, now);
    if (echo && (echo.writes === 0 || now > echo.until)) this.#echo = null;
    else if (echo && !isHeld(viewport)) {
      echo.writes--;
      this.#paint([viewport], now);
      return;
    }
    this.#schedule(now);
  }

  shown(length: number): void {
    this.#unshown -= length;
    this.#schedule(performance.now());
  }

  stop(): void {
    clearTimeout(this.#timer);
  }

  #paint(viewports: Viewport[], now: number): void {
    if (this.#unshown > MAX_UNSHOWN) return;
    let paint = '';
    for (const viewport of viewports) {
      paint += viewport.paint();
      this.#stale.delete(viewport);
      this.#painted.set(viewport, { at: now, cursor: viewport.cursor() });
    }
    const cursor = this.#viewports.reduce(
      (found, viewport) => found || (this.#painted.get(viewport)?.cursor ?? ''),
      '',
    );
    if (!paint && cursor === this.#cursor) return;
    // Write straight to the terminal if possible. Only the client can show or hide the cursor, or
    // draw a large frame atomically.
    const bare = this.#unshown === 0 && paint.length <= ATOMIC_LENGTH && !cursor === !this.#cursor;
    this.#cursor = cursor;
    if (bare && this.#writeDirectly(paint + cursor)) {
      this.#send({ type: 'echoed', epoch: this.#epoch, cursor });
      return;
    }
    this.#unshown += frameLength(paint, cursor);
    this.#send({ type: 'frame', epoch: this.#epoch, paint, cursor });
  }

  #schedule(now: number): void {
    if (this.#unshown > MAX_UNSHOWN) return;
    const at = Math.min(...[...this.#stale.keys()].map((viewport) => this.#dueAt(viewport)));
    if (at >= this.#timerAt) return;
    clearTimeout(this.#timer);
    this.#timerAt = at;
    this.#timer = setTimeout(() => this.#tick(), Math.max(1, at - now));
  }

  #tick(): void {
    const now = performance.now();
    // Allow 1 ms extra, because timers round down to a millisecond.
    const due = [...this.#stale].filter(([viewport]) => this.#dueAt(viewport) <= now + 1);
    const ready = due.filter(([viewport, since]) => !isHeld(viewport) || now - since > HOLD_MS);
    this.#timerAt = Infinity;
    this.#paint(
      ready.map(([viewport]) => viewport),
      now,
    );
    this.#schedule(now);
  }

  /** Returns when a viewport is next painted. Times are aligned to the interval, so that panes share a frame. */
  #dueAt(viewport: Viewport): number {
    const interval = viewport.slot.keyboard || this.#viewports.length === 1 ? NEAR_FRAME_MS : FAR_FRAME_MS;
    return (Math.floor(((this.#painted.get(viewport)?.at ?? 0) + 1) / interval) + 1) * interval;
  }
}

function isHeld(viewport: Viewport): boolean {
  return viewport.screen.terminal.modes.synchronizedOutputMode;
}
