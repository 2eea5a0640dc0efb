import type { Socket } from 'node:net';
import { MAX_TEXT_BYTES } from '../protocol/limits.ts';
import {
  type Browse,
  frameLength,
  type PaneReply,
  type PaneRequest,
  REPORT_EVERY,
  type Scene,
  type TerminalInput,
} from '../protocol/panes.ts';
import { byteLength } from '../protocol/text.ts';
import { readLines } from '../system/lines.ts';

/** Keys are sent in batches of this size, to stay far below the supervisor's request limit. */
const INPUTS_PER_REQUEST = 4096;

/** Sends keys to agents' terminals and receives their screens. Ignores frames drawn for an earlier pane layout. */
export class PaneChannel {
  readonly #socket: Socket;
  readonly #onReply: (reply: PaneReply) => void;
  #epoch = 0;
  #unreported = 0;
  #direct = false;

  constructor(socket: Socket, onReply: (reply: PaneReply) => void) {
    this.#socket = socket;
    this.#onReply = onReply;
    readLines(socket, (line) => this.#receive(JSON.parse(line)));
  }

  /** Tells the supervisor where the panes are on screen. It then repaints each pane in full. */
  show(scene: Scene): void {
    this.#send({ type: 'scene', epoch: ++this.#epoch, scene });
  }

  input(agent: string, inputs: TerminalInput[]): void {
    if (inputs.some((input) => input.type === 'paste' && byteLength(input.text) > MAX_TEXT_BYTES)) {
      this.#onReply({ type: 'notice', text: 'The paste is over 256 KB. Put it in a file and give the path.' });
      return;
    }
    for (let start = 0; start < inputs.length; start += INPUTS_PER_REQUEST) {
      this.#send({ type: 'input', agent, inputs: inputs.slice(start, start + INPUTS_PER_REQUEST) });
    }
  }

  /**
   * Lets the supervisor read the keyboard and echo keys itself. Each frame is then acknowledged at
   * once, so that the supervisor never draws an echo ahead of an earlier frame.
   */
  direct(agent: string, until: number): void {
    this.#direct = true;
    this.#report();
    this.#send({ type: 'direct', agent, until });
  }

  browse(agent: string, step: Browse): void {
    this.#send({ type: 'browse', agent, step });
  }

  close(): void {
    this.#socket.destroy();
  }

  #send(request: PaneRequest): void {
    this.#socket.write(`${JSON.stringify(request)}\n`);
  }

  #receive(reply: PaneReply): void {
    if (reply.type === 'direct-ended') this.#direct = false;
    if (reply.type === 'echoed' && reply.epoch === this.#epoch) this.#onReply({ ...reply, type: 'frame', paint: '' });
    else if (reply.type !== 'frame' || reply.epoch === this.#epoch) this.#onReply(reply);
    if (reply.type !== 'frame') return;
    // Terminal writes are synchronous, so the frame is on screen by now and can be acknowledged.
    this.#unreported += frameLength(reply.paint, reply.cursor);
    if (this.#direct || this.#unreported >= REPORT_EVERY) this.#report();
  }

  #report(): void {
    if (this.#unreported > 0) this.#send({ type: 'shown', length: this.#unreported });
    this.#unreported = 0;
  }
}
