import { existsSync } from 'node:fs';
import { basename, dirname, join, relative } from 'node:path';
import { FileCache } from '../../../roster/file-cache.ts';
import { markdownFiles } from '../../../roster/folders.ts';
import { sha256 } from '../../../system/digest.ts';
import type { Environment } from '../../../system/project.ts';
import { inSlices } from '../../../system/slices.ts';
import { userConfigFile } from '../../../system/user-config-file.ts';
import type { MemoryEntry, MemoryKind } from '../records.ts';
import { blocksIn, withoutSource } from './entries.ts';

type Place = Pick<MemoryEntry, 'kind' | 'role' | 'accepted'>;
export type Contents = { entries: MemoryEntry[]; faults: string[] };

/** A file is parsed as its entries are needed, and `rest` gives those that are not among `entries` yet. */
type Read = { entries: MemoryEntry[]; rest: Iterable<MemoryEntry>; fault: string | null };

/** What agents wrote is kept beneath this folder, which git ignores, laid out as the rest is. */
export const LEARNED = 'learned';

/** Apart from the patterns in `playbooks/`, which the supervisor runs. */
const HOW_TO = 'playbooks/how-to';

const FILES = ['rule', 'correction', 'error', 'lesson'] as const;

/** The Markdown files of a project's memory, and the user's own. A file is parsed again only when it has changed. */
export class MemoryFiles {
  readonly projectRoot: string;
  readonly folder: string;
  readonly usersFile: string;
  readonly #cache = new FileCache<Read>();

  constructor(projectRoot: string, env: Environment) {
    this.projectRoot = projectRoot;
    this.folder = join(projectRoot, '.nexus/agent-memory');
    this.usersFile = join(dirname(userConfigFile(env)), 'memory.md');
  }

  /** Every entry. A long file makes the supervisor wait no more than a slice at a time. */
  async read(): Promise<Contents> {
    const { files, faults } = this.#open(4, () => true);
    for (const { entries, rest } of files) await inSlices(rest, (entry) => entries.push(entry));
    return contentsOf(files, faults);
  }

  /** The rules and the user's preferences, which every hook looks at. */
  readRules(): Contents {
    const { files, faults } = this.#open(0, ({ kind }) => kind === 'rule');
    for (const { entries, rest } of files) for (const entry of rest) entries.push(entry);
    return contentsOf(files, faults);
  }

  /** `name` is the role's or the playbook's, and safe in a path. */
  pathFor(kind: MemoryKind, name: string | null, accepted: boolean): string {
    if (kind === 'preference') return this.usersFile;
    const file =
      kind === 'role' ? `roles/${name}/MEMORY.md` : kind === 'playbook' ? `${HOW_TO}/${name}.md` : `${kind}s.md`;
    return join(this.folder, accepted ? '' : LEARNED, file);
  }

  idOf(path: string, topic: string | null, text: string): string {
    return sha256([path.replace(`${this.folder}/`, ''), topic, text].join('\0')).slice(0, 8);
  }

  #open(depth: number, isWanted: (place: Place) => boolean): { files: Read[]; faults: string[] } {
    const { paths, faults } = markdownFiles(this.folder, depth, this.projectRoot);
    const wanted = paths.filter((path) => {
      const place = this.#placeOf(path);
      return place && isWanted(place);
    });
    const files = this.#cache.read(
      String(depth),
      existsSync(this.usersFile) ? [this.usersFile, ...wanted] : wanted,
      (text, path) => ({ entries: [], rest: this.#parse(text, path), fault: null }),
      (fault) => ({ entries: [], rest: [], fault }),
    );
    return { files, faults };
  }

  *#parse(whole: string, path: string): Generator<MemoryEntry> {
    const place = this.#placeOf(path);
    if (!place) return;
    const blocks =
      place.kind === 'playbook' ? [{ topic: basename(path).slice(0, -3), ...withoutSource(whole) }] : blocksIn(whole);
    for (const { topic, text, source } of blocks)
      if (text !== '') yield { id: this.idOf(path, topic, text), ...place, topic, text, source, path };
  }

  #placeOf(path: string): Place | null {
    if (path === this.usersFile) return { kind: 'preference', role: null, accepted: true };
    const route = relative(this.folder, path).toLowerCase();
    const accepted = !route.startsWith(`${LEARNED}/`);
    const file = accepted ? route : route.slice(LEARNED.length + 1);
    const role = /^roles\/([^/]+)\/memory\.md$/.exec(file)?.[1];
    if (role) return { kind: 'role', role, accepted };
    if (dirname(file) === HOW_TO && basename(file) !== 'readme.md') return { kind: 'playbook', role: null, accepted };
    const kind = FILES.find((each) => file === `${each}s.md`);
    // Nothing that agents wrote is a rule.
    return kind && (accepted || kind !== 'rule') ? { kind, role: null, accepted } : null;
  }
}

function contentsOf(files: Read[], faults: string[]): Contents {
  const byId = new Map<string, MemoryEntry>();
  for (const { entries } of files) for (const entry of entries) byId.set(entry.id, entry);
  return { entries: [...byId.values()], faults: [...faults, ...files.flatMap(({ fault }) => fault ?? [])] };
}
