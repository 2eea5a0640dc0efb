import { join, relative } from 'node:path';
import { isDeepStrictEqual } from 'node:util';
import { currentBranch } from '../../git/history.ts';
import { type RawPath, readable } from '../../git/paths.ts';
import {
  changeFiles,
  historyOf,
  type Position,
  pack,
  positionOf,
  trackIgnored,
  treeOfFiles,
  unpack,
} from '../../git/transfer.ts';
import { type Holder, type Note, writeNote } from '../../places/holders.ts';
import type { Link } from '../../places/link.ts';
import type { Calls, Result } from '../../places/messages.ts';
import { Jobs } from '../../system/jobs.ts';
import type { ShellOptions } from '../../system/shell.ts';
import type { Team } from '../team.ts';

/** Returns a function that replaces the folders on the left with those on the right, in a text or in JSON. */
export function translator(pairs: [string, string][]): (text: string) => string {
  const inJson = (path: string): string => JSON.stringify(path).slice(1, -1);
  const table = new Map([...pairs, ...pairs.map(([from, to]) => [inJson(from), inJson(to)] as const)]);
  const names = [...table.keys()]
    .sort((one, other) => other.length - one.length)
    .map((path) => path.replace(/[\\^$.*+?()[\]{}|]/g, '\\$&'));
  const pattern = new RegExp(`(?:${names.join('|')})(?![\\w-])`, 'g');
  return (text) => text.replace(pattern, (path) => table.get(path) ?? path);
}

/**
 * A checkout in a place. The worktree at `path` here is its mirror: the supervisor commits, merges and reads there as it
 * does for any agent, and `sync` carries the changes both ways.
 */
export class Remote {
  readonly path: string;
  readonly placeName: string;
  readonly note: Note;
  readonly link: Link;
  readonly hello: Holder['hello'];
  /** Translate the paths in a text. */
  readonly there: (text: string) => string;
  readonly here: (text: string) => string;
  readonly #team: Team;
  readonly #syncs = new Jobs();
  /** The commits and trees that the holder has, and where its HEAD was last put. */
  readonly #known = new Set<string>();
  #position: Position | undefined;

  constructor(team: Team, path: string, placeName: string, note: Note, { link, hello }: Holder) {
    this.#team = team;
    this.path = path;
    this.placeName = placeName;
    this.note = note;
    this.link = link;
    this.hello = hello;
    this.there = translator([[team.project.state, join(hello.root, 'state')]]);
    this.here = translator([[join(hello.root, 'state'), team.project.state]]);
  }

  /** A file's name as the holder's `write` takes it. */
  nameOf(path: string): string {
    return relative(this.hello.root, this.there(path));
  }

  /** Brings an agent's changes to the mirror. It changes nothing there, so the agent may be at work. */
  fetch(): Promise<void> {
    return this.#syncs.queue('sync', () => this.#fetch());
  }

  /** Brings the changes of each end to the other. Those of a check's end are thrown away. */
  sync(signal?: AbortSignal): Promise<void> {
    return this.#syncs.queue('sync', () => this.#fetch(signal).then(() => this.#send(signal)));
  }

  async untracked(): Promise<RawPath[]> {
    return this.link.call('untracked', { path: this.there(this.path) });
  }

  async remove(paths: RawPath[]): Promise<void> {
    const names = paths.map((path) => [this.nameOf(join(this.path, readable(path))), null]);
    await this.link.call('write', { files: Object.fromEntries(names) });
  }

  /** Like `runShell`, there. Of the operator's variables it gets none. */
  async run(
    command: string,
    {
      args = [],
      env,
      timeoutSeconds,
      signal,
      onOutput,
    }: Omit<ShellOptions, 'cwd' | 'mark' | 'env'> & { env: Record<string, string> },
    { isSetup, recording }: Pick<Calls['run'], 'isSetup' | 'recording'>,
  ): Promise<Result<'run'>> {
    await this.sync(signal);
    const input = {
      command,
      args,
      path: this.there(this.path),
      env: { ...this.note.place.env, ...env },
      timeoutSeconds,
      isSetup,
      recording: recording && {
        folder: this.there(recording.folder),
        selection: recording.selection && this.there(recording.selection),
      },
    };
    const result = await this.link.call('run', input, { signal, onProgress: onOutput });
    return { ...result, results: result.results.map(this.here), reports: result.reports.map(this.here) };
  }

  async #fetch(signal?: AbortSignal): Promise<void> {
    const { synced, site } = this.note;
    if (!synced || site.role === 'check') return;
    const theirs = await this.link.call('snapshot', { path: this.there(this.path), known: synced }, { signal });
    if (theirs.tree === synced) return;
    const mirror = this.#team.checkout(this.path);
    await unpack(mirror, Buffer.from(theirs.pack, 'base64'), false);
    await trackIgnored(mirror, await changeFiles(mirror, synced, theirs.tree));
    this.#agree(theirs.tree);
  }

  async #send(signal?: AbortSignal): Promise<void> {
    const mirror = this.#team.checkout(this.path);
    const { synced, site } = this.note;
    const from = site.role === 'agent' ? synced : null;
    const [tree, position] = await Promise.all([treeOfFiles(mirror), positionOf(mirror)]);
    const hasMoved = !isDeepStrictEqual(position, this.#position);
    if (tree === from && !hasMoved) return;
    const history = hasMoved ? await historyOf(mirror, position, await currentBranch(this.#team.checkout())) : null;
    const { commits = [], trees = [], refs = {} } = history ?? {};
    const objects = [...new Set([...commits, ...Object.values(refs)])];
    const isNew = (id: string): boolean => !this.#known.has(id);
    const had = [...trees.filter((id) => !isNew(id)), ...(synced ? [synced] : [])];
    const sides = position.conflicts.map((entry) => entry.split(' ')[1] ?? '');
    const bytes = await pack(mirror, objects.filter(isNew), [tree, ...trees.filter(isNew), ...sides], had);
    const move = history && { position, refs, shallow: history.shallow };
    await this.link.call(
      'checkOut',
      { path: this.there(this.path), pack: bytes.toString('base64'), from, tree, move },
      { signal },
    );
    for (const id of [...objects, ...trees]) this.#known.add(id);
    this.#position = position;
    this.#agree(tree);
  }

  #agree(tree: string): void {
    if (this.note.synced === tree) return;
    this.note.synced = tree;
    if (this.note.site.role === 'agent') writeNote(this.#team.project, this.note);
  }
}
