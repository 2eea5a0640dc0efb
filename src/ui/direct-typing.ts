import { DIRECT_MS, isPlainText, type TerminalInput } from '../protocol/panes.ts';
import type { Tty } from '../terminal/tty.ts';
import type { Link } from './link.ts';

/** A supervisor that has not handed the keyboard back by then is stuck, and the leave key must still work. */
const GRACE_MS = 2000;

/**
 * While the operator types text in a pane, the supervisor reads the keys and writes their echo itself, which saves two
 * hops. It hands the keyboard back at the first key that is anything else, so no binding is ever missed.
 */
export class DirectTyping {
  readonly #link: Link;
  readonly #tty: Tty;
  readonly #disposers: (() => void)[];
  /** Set from asking until the supervisor has answered, however late. */
  #asked: NodeJS.Timeout | null = null;

  constructor(link: Link, tty: Tty) {
    this.#link = link;
    this.#tty = tty;
    this.#disposers = [
      link.replies.add((reply) => {
        if (reply.type === 'direct-ended') this.#takeBack(Buffer.from(reply.unread, 'base64'));
        // It was meant for an earlier scene, and may lie on top of the present one.
        else if (reply.type === 'echoed') tty.disturbed.tell();
      }),
      link.connected.add(() => this.#takeBack(Buffer.alloc(0))),
    ];
  }

  /** Call after `last` has been sent to `agent`, if further text would go there too. */
  offer(agent: string, last: TerminalInput | undefined): void {
    const { panes } = this.#link;
    if (this.#asked || !panes || last?.type !== 'key' || !isPlainText(last.bytes) || !this.#tty.stopReading()) return;
    panes.direct(agent, Date.now() + DIRECT_MS);
    this.#asked = setTimeout(() => this.#tty.read(Buffer.alloc(0)), DIRECT_MS + GRACE_MS);
  }

  close(): void {
    for (const dispose of this.#disposers) dispose();
    if (this.#asked) clearTimeout(this.#asked);
  }

  #takeBack(unread: Buffer): void {
    if (!this.#asked) return;
    clearTimeout(this.#asked);
    this.#asked = null;
    this.#tty.read(unread);
  }
}
