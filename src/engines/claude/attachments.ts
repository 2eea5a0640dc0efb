import { rmSync } from 'node:fs';
import { join } from 'node:path';
import { messageOf } from '../../protocol/refusal.ts';
import { writeWhole } from '../../system/files.ts';
import type { Attachment, Launch } from '../engine.ts';

/** A prompt that Esc put back in the box may still name the file before the latest, so two are kept. */
const KEPT = 2;

/** Claude Code cuts a longer line when it reads a file. */
const LONG_LINE = /.{1000,1900}?\s(?=.{100})|.{1900}(?=.)/gu;

/**
 * Gives the model its mail as a file that the prompt names with `@`. Claude Code presents such a file as the result of
 * its Read tool, so the mail gets no more authority than `inbox` would give it, and costs no request.
 */
export class Attachments {
  readonly #folder: string;
  readonly #remote: Launch['remote'];
  #written: Attachment[] = [];

  constructor(launchFolder: string, remote?: Launch['remote']) {
    this.#remote = remote;
    this.#folder = join(launchFolder, 'mail');
    rmSync(this.#folder, { recursive: true, force: true });
  }

  /** Writes the file, and returns the word that attaches it. Null if that fails, or if the path cannot be typed. */
  mention(attachment: Attachment | undefined): string | null {
    // Claude Code composes the accents in a prompt.
    if (!attachment || /["#\p{C}]/u.test(this.#folder) || this.#folder !== this.#folder.normalize()) return null;
    try {
      if (this.#written.at(-1)?.seal !== attachment.seal) this.#write(attachment);
      const path = this.#pathOf(attachment);
      return `@"${this.#remote?.pathOf(path) ?? path}"`;
    } catch (error) {
      console.error(`Mail cannot be attached from ${this.#folder}: ${messageOf(error)}`);
      return null;
    }
  }

  namedIn(prompt: string): Attachment | undefined {
    return this.#written.find((attachment) => prompt.includes(`@"${this.#pathOf(attachment)}"`));
  }

  #write(attachment: Attachment): void {
    const lines = attachment.text
      .split('\n')
      .map((line) => (line.length > 1900 ? line.replace(LONG_LINE, '$&\n') : line));
    // The file is shown between these tags, which its text must not be able to close.
    writeWhole(this.#pathOf(attachment), lines.join('\n').replace(/<(?=\/?system-reminder)/gi, '&lt;'));
    for (const old of this.#written.slice(0, 1 - KEPT)) rmSync(this.#pathOf(old), { force: true });
    this.#written = [...this.#written, attachment].slice(-KEPT);
    this.#remote?.filesChanged();
  }

  #pathOf({ seal }: Attachment): string {
    return join(this.#folder, seal);
  }
}
