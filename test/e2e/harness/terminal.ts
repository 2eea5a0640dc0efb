import { identify } from '../../../src/system/processes.ts';
import { Pane } from '../../../src/terminal/pane.ts';

/** This timeout only stops a hang. It is below the test's own timeout, so that the failure can show the screen. */
const PATIENCE_MS = 90_000;

const KEYS = {
  enter: '\r',
  tab: '\t',
  // Spelt out as terminals with the kitty protocol send it, since a bare escape and the next key would make Alt.
  esc: '\x1b[27u',
  backspace: '\x7f',
  up: '\x1b[A',
  down: '\x1b[B',
  right: '\x1b[C',
  left: '\x1b[D',
  pageup: '\x1b[5~',
  pagedown: '\x1b[6~',
  'shift+enter': '\x1b[13;2u',
};

type Options = { cwd: string; env: Record<string, string>; columns?: number; rows?: number };
type Wanted = string | RegExp | ((screen: string) => boolean);

/** A command in a real PTY, with its output replayed into a headless terminal. Call `close` when the test ends. */
export class TestTerminal {
  readonly pane: Pane;
  readonly exited: Pane['exited'];
  /** Every byte that the command has written. */
  output = '';
  #running = true;
  readonly #onExit = new Set<() => void>();

  constructor([file, ...args]: string[], { cwd, env, columns = 140, rows = 40 }: Options) {
    this.pane = new Pane({ file, args, cwd, env }, { width: columns, height: rows }, () => ({}));
    const { screen } = this.pane;
    const write = screen.write.bind(screen);
    screen.write = (output) => {
      this.output += Buffer.from(output).toString('latin1');
      write(output);
    };
    this.exited = this.pane.exited.finally(() => {
      this.#running = false;
      for (const listener of this.#onExit) listener();
    });
  }

  screen(): string {
    return this.pane.text();
  }

  /** Each argument is a key's name (`enter`, `esc`, `down`, `ctrl+]`), or else is sent as it is. */
  press(...keys: string[]): void {
    for (const key of keys) {
      const control = /^ctrl\+(.)$/.exec(key)?.[1];
      this.pane.write(control ? String.fromCharCode(control.charCodeAt(0) & 31) : (KEYS[key] ?? key));
    }
  }

  type(text: string): void {
    this.pane.write(text);
  }

  paste(text: string): void {
    this.pane.write(`\x1b[200~${text}\x1b[201~`);
  }

  resize(columns: number, rows: number): void {
    this.pane.resize({ width: columns, height: rows });
  }

  /** Resolves with the screen once a whole frame matches. Fails, showing the screen, if the command exits first. */
  waitFor(wanted: Wanted): Promise<string> {
    const matches = (screen: string) =>
      typeof wanted === 'string'
        ? screen.includes(wanted)
        : wanted instanceof RegExp
          ? wanted.test(screen)
          : wanted(screen);
    const failure = new Error();
    return new Promise((resolve, reject) => {
      const settle = (reason?: string) => {
        stop();
        this.#onExit.delete(onExit);
        clearTimeout(timer);
        if (!reason) return resolve(this.screen());
        failure.message = `${reason} before the screen showed ${wanted}:\n${this.screen()}`;
        reject(failure);
      };
      const check = () => !this.pane.screen.terminal.modes.synchronizedOutputMode && matches(this.screen()) && settle();
      const stop = this.pane.changed.add(check);
      const timer = setTimeout(() => settle('Time ran out'), PATIENCE_MS);
      const onExit = () => settle(matches(this.screen()) ? undefined : 'The command exited');
      this.#onExit.add(onExit);
      if (this.#running) check();
      else onExit();
    });
  }

  waitForNo(text: string): Promise<string> {
    return this.waitFor(Object.assign((screen: string) => !screen.includes(text), { toString: () => `no ${text}` }));
  }

  /** Hangs up, as closing the window does. */
  async close(): Promise<void> {
    // A shell that is just drawing its prompt can miss the signal, and would then wait for a key.
    const hangUp = () => this.#running && identify(this.pane.pid) && process.kill(this.pane.pid, 'SIGHUP');
    const again = setInterval(hangUp, 1000);
    hangUp();
    await this.exited.finally(() => clearInterval(again));
  }
}
