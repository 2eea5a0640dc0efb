import type { Socket } from 'node:net';
import {
  DIRECT_MS,
  isPlainText,
  type PaneReply,
  PaneRequest,
  type Scene,
  type TerminalInput,
} from '../protocol/panes.ts';
import { MAX_LINE_BYTES, readLines } from '../system/lines.ts';
import { DirectLine } from '../terminal/direct-line.ts';
import type { Pane } from '../terminal/pane.ts';
import type { Panes } from '../terminal/panes.ts';
import { encodeInput, takesMouse, Viewport } from '../terminal/viewport.ts';
import { Frames } from './pane-frames.ts';

export function servePanes(socket: Socket, panes: Panes, pid: number): void {
  const viewer = new Viewer(panes, pid, (reply) => socket.write(`${JSON.stringify(reply)}\n`));
  socket.on('error', () => socket.destroy());
  socket.once('close', () => viewer.close());
  const onLine = (line: string): void => {
    try {
      viewer.handle(PaneRequest.parse(JSON.parse(line)));
    } catch (error) {
      // Drop only this client: its bad input must not crash the supervisor.
      console.error('Dropped a client of the panes channel:', error);
      socket.destroy();
    }
  };
  readLines(socket, onLine, MAX_LINE_BYTES);
}

type Shown = { pane: Pane; viewport: Viewport; dispose(): void };

class Viewer {
  readonly #panes: Panes;
  readonly #pid: number;
  readonly #send: (reply: PaneReply) => void;
  readonly #frames: Frames;
  readonly #disposers: (() => void)[];
  readonly #shown = new Map<string, Shown>();
  #scene: Scene | null = null;
  #epoch = 0;
  #direct: DirectLine | null = null;

  constructor(panes: Panes, pid: number, send: (reply: PaneReply) => void) {
    this.#panes = panes;
    this.#pid = pid;
    this.#send = send;
    this.#frames = new Frames(send, (output) => this.#direct?.write(output) ?? false);
    const announce = (): void => {
      send({ type: 'panes', agents: panes.names() });
      this.#arrange();
    };
    this.#disposers = [panes.changed.add(announce), panes.notices.add((text) => send({ type: 'notice', text }))];
    announce();
  }

  handle(request: PaneRequest): void {
    if (request.type === 'scene') {
      this.#scene = request.scene;
      this.#epoch = request.epoch;
      this.#panes.show(this, request.scene);
      this.#arrange();
    } else if (request.type === 'shown') {
      this.#frames.shown(request.length);
    } else if (request.type === 'direct') {
      this.#readDirectly(request.agent, request.until);
    } else if (request.type === 'input') {
      for (const input of request.inputs) this.#input(request.agent, input);
    } else {
      const viewport = this.#shown.get(request.agent)?.viewport;
      viewport?.browse(request.step);
      if (viewport) this.#frames.paintNow([viewport]);
    }
  }

  close(): void {
    this.#direct?.end();
    for (const dispose of this.#disposers) dispose();
    for (const shown of this.#shown.values()) shown.dispose();
    this.#frames.stop();
    this.#panes.show(this, null);
  }

  #arrange(): void {
    this.#direct?.end();
    const scene = this.#scene;
    if (!scene) return;
    for (const [agent, shown] of this.#shown) {
      if (shown.pane === this.#panes.get(agent) && scene.slots.some((slot) => slot.agent === agent)) continue;
      shown.viewport.browse({ type: 'leave' });
      shown.dispose();
      this.#shown.delete(agent);
    }
    for (const slot of scene.slots) {
      const pane = this.#panes.get(slot.agent);
      const shown = this.#shown.get(slot.agent);
      if (shown) shown.viewport.place(slot, scene);
      else if (pane) this.#shown.set(slot.agent, this.#watch(pane, new Viewport(pane.screen, slot, scene, this.#send)));
    }
    this.#frames.begin(
      this.#epoch,
      [...this.#shown.values()].map((shown) => shown.viewport),
    );
  }

  #watch(pane: Pane, viewport: Viewport): Shown {
    const stopPainting = pane.changed.add(() => this.#frames.changed(viewport));
    // Only the program in the focused pane may set the operator's clipboard.
    const stopCopying = pane.screen.copied.add((text) => viewport.slot.keyboard && this.#send({ type: 'copy', text }));
    const dispose = (): void => {
      stopPainting();
      stopCopying();
    };
    return { pane, viewport, dispose };
  }

  /** Reads typed text straight from the client's terminal, until a special key or a relayout. */
  #readDirectly(agent: string, until: number): void {
    this.#direct?.end();
    const shown = this.#shown.get(agent);
    const take = (bytes: Buffer): boolean => {
      const text = bytes.toString();
      if (!isPlainText(text) || shown?.viewport.frozen || shown?.pane.stalled) return false;
      this.#input(agent, { type: 'key', name: text, bytes: text });
      return true;
    };
    const ended = (unread: Buffer): void => {
      this.#direct = null;
      this.#send({ type: 'direct-ended', unread: unread.toString('base64') });
    };
    const ms = Math.min(until - Date.now(), DIRECT_MS);
    if (shown?.viewport.slot.keyboard && ms > 0) this.#direct = DirectLine.open(this.#pid, ms, { take, ended });
    if (!this.#direct) ended(Buffer.alloc(0));
  }

  #input(agent: string, input: TerminalInput): void {
    const shown = this.#shown.get(agent);
    if (!shown) return;
    const { pane, viewport } = shown;
    if (input.type === 'mouse' && (viewport.frozen || !takesMouse(input, pane.screen))) {
      viewport.point(input);
      this.#frames.paintNow([viewport]);
      return;
    }
    if (pane.stalled) {
      this.#send({ type: 'notice', text: `${agent} is not reading its input, so your keys were not sent.` });
      return;
    }
    if (viewport.frozen) {
      viewport.browse({ type: 'leave' });
      this.#frames.paintNow([viewport]);
    }
    if (input.type !== 'mouse') this.#panes.typedBy(this, agent);
    pane.write(encodeInput(input.type === 'mouse' ? viewport.toScreen(input) : input, pane.screen));
    this.#frames.expectEcho(viewport);
  }
}
