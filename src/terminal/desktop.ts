import { spawn } from 'node:child_process';
import { headline } from '../protocol/text.ts';
import type { Environment } from '../system/project.ts';

/** Escape sequences for desktop notifications. Only one is sent, since a terminal that supports two would show both. */
const NOTIFICATIONS = {
  osc9: (text: string): string => `\x1b]9;${text}\x07`,
  osc99: (text: string): string => `\x1b]99;;${text}\x1b\\`,
  osc777: (text: string): string => `\x1b]777;notify;nexus-tui;${text}\x07`,
};

/** Controls the title, bell, notifications and clipboard by escape sequences, even over SSH. */
export class Desktop {
  readonly #write: (output: string) => void;
  readonly #env: Environment;
  #title = '';

  constructor(write: (output: string) => void, env: Environment) {
    this.#write = write;
    this.#env = env;
  }

  setTitle(title: string): void {
    if (title === this.#title) return;
    this.#title = title;
    this.repeatTitle();
  }

  /** Writes the title again, since another program may have changed it. */
  repeatTitle(): void {
    this.#write(`\x1b]2;${headline(this.#title)}\x07`);
  }

  ring(): void {
    this.#write('\x07');
  }

  /** Sends a desktop notification. `text` must not begin with a digit, which OSC 9 would read as a command. */
  notify(kind: keyof typeof NOTIFICATIONS, text: string): void {
    const sequence = NOTIFICATIONS[kind](headline(text, 200));
    this.#write(this.#env.TMUX ? `\x1bPtmux;${sequence.replaceAll('\x1b', '\x1b\x1b')}\x1b\\` : sequence);
  }

  copy(text: string): void {
    this.#write(`\x1b]52;c;${Buffer.from(text).toString('base64')}\x07`);
    // tmux ignores a program's clipboard sequence (OSC 52) by default, so ask tmux to copy.
    if (this.#env.TMUX) pipeTo('tmux', ['load-buffer', '-w', '-'], this.#env, text);
    // Apple's Terminal ignores OSC 52, as does iTerm2 by default. pbcopy takes its encoding from the locale.
    if (process.platform === 'darwin' && !this.#env.SSH_CONNECTION)
      pipeTo('/usr/bin/pbcopy', [], { LANG: 'en_US.UTF-8' }, text);
  }
}

function pipeTo(file: string, args: string[], env: Environment, text: string): void {
  const child = spawn(file, args, { env, stdio: ['pipe', 'ignore', 'ignore'] });
  const giveUp = (): unknown => child.stdin.destroy();
  child.on('error', giveUp).stdin.on('error', giveUp).end(text);
}
