import { statSync } from 'node:fs';
import { Refusal } from '../protocol/refusal.ts';
import { plain } from '../protocol/text.ts';
import { readText } from '../system/files.ts';
import { faultIn } from './folders.ts';

/** Far above any real prompt, and small enough to read while the supervisor waits. */
const MAX_BYTES = 1024 * 1024;

/** File times advance in ticks of up to 10 ms, so a file this fresh could change again and keep its stat. */
const SETTLED_MS = 50;

type Entry<Parsed> = { stamp: string | null; parsed: Parsed };

/** Parses a file again only when its stat has changed: the roster is loaded at every dispatch. */
export class FileCache<Parsed> {
  readonly #groups = new Map<string, Map<string, Entry<Parsed>>>();

  /** Reads a group of files, such as one folder's, and forgets those that have left the group. */
  read(
    group: string,
    paths: string[],
    parse: (text: string, path: string) => Parsed,
    unreadable: (fault: string, path: string) => Parsed,
  ): Parsed[] {
    const before = this.#groups.get(group);
    const now = new Map<string, Entry<Parsed>>();
    this.#groups.set(group, now);
    return paths.map((path) => {
      try {
        const stamp = stampOf(path);
        const known = before?.get(path);
        const entry = stamp && known?.stamp === stamp ? known : { stamp, parsed: parse(plain(readText(path)), path) };
        now.set(path, entry);
        return entry.parsed;
      } catch (error) {
        return unreadable(faultIn(path, error), path);
      }
    });
  }
}

function stampOf(path: string): string | null {
  const found = statSync(path, { throwIfNoEntry: false });
  if (!found) throw new Refusal('broken-link', 'It is a link to nothing. Mend or remove it.');
  if (!found.isFile()) throw new Refusal('not-a-file', 'It is not a file. Rename or remove it.');
  if (found.size > MAX_BYTES) throw new Refusal('too-large', 'It is above the limit of 1 MB. Shorten it.');
  return Date.now() - found.ctimeMs < SETTLED_MS ? null : [found.ino, found.size, found.mtimeMs, found.ctimeMs].join();
}
