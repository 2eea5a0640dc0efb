import { EventEmitter } from 'node:events';
import { type Instance, render } from 'ink';
import { Component, type ReactElement, type ReactNode } from 'react';
import type { Size } from '../protocol/panes.ts';
import type { Grid } from '../terminal/grid.ts';
import { parseStyled } from '../terminal/styled.ts';

/** An Ink root that draws into cells. Ink never sees the real terminal, which at full height it would clear each frame. */
export class InkBuffer {
  readonly #instance: Instance;
  readonly #size: Size;
  #text = '';
  #cells: Grid | null = null;

  constructor(element: ReactElement, size: Size, onDraw: () => void) {
    this.#size = size;
    const write = (text: string, done?: () => void): void => {
      done?.();
      if (text === this.#text) return;
      this.#text = text;
      this.#cells = null;
      onDraw();
    };
    const stream = Object.assign(new EventEmitter(), { columns: size.width, rows: size.height, write });
    this.#instance = render(<Crash>{element}</Crash>, {
      // These are all that Ink uses of its streams when it writes whole frames and reads no keys.
      stdout: stream as unknown as NodeJS.WriteStream,
      stdin: new EventEmitter() as NodeJS.ReadStream,
      debug: true,
      patchConsole: false,
      exitOnCtrlC: false,
      isScreenReaderEnabled: false,
    });
  }

  get text(): string {
    return this.#text;
  }

  get cells(): Grid {
    this.#cells ??= parseStyled(this.#text, this.#size);
    return this.#cells;
  }

  close(): void {
    this.#instance.unmount();
    this.#instance.cleanup();
  }
}

/** Ink would draw a component's error into the buffer and carry on. It is a fault, so it is thrown like any other. */
class Crash extends Component<{ children: ReactNode }, { failed: boolean }> {
  override state = { failed: false };

  static getDerivedStateFromError(): { failed: boolean } {
    return { failed: true };
  }

  override componentDidCatch(error: Error): void {
    queueMicrotask(() => {
      throw error;
    });
  }

  override render(): ReactNode {
    return this.state.failed ? null : this.props.children;
  }
}
