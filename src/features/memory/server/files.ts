import { existsSync, readFileSync, rmSync } from 'node:fs';
import { basename, dirname, join, relative } from 'node:path';
import { MARKDOWN_HEADING, MARKDOWN_ITEM, scanMarkdown } from '../../../protocol/markdown.ts';
import { Refusal } from '../../../protocol/refusal.ts';
import { byteLength } from '../../../protocol/text.ts';
import { FileCache, markdownFiles } from '../../../roster/folders.ts';
import { nameFrom } from '../../../roster/names.ts';
import { sha256 } from '../../../system/digest.ts';
import { ifPresent, insideProject, prepareIgnored, readText, resolveLinks, writeWhole } from '../../../system/files.ts';
import type { Environment } from '../../../system/project.ts';
import { inSlices } from '../../../system/slices.ts';
import { userConfigFile } from '../../../system/user-config-file.ts';
import type { MemoryEntry, MemoryKind } from '../records.ts';

type Block = { topic: string | null; text: string; source: string | null; start: number; end: number };

type Span = Pick<Block, 'topic' | 'start' | 'end'>;

const SOURCE = / ?<!-- ([^<>\n]{0,300}) -->$/;

/**
 * Splits a memory file into entries, one for each list item or paragraph. An entry includes the indented lines and the
 * code block that follow it, and a paragraph that ends in a colon includes the list after it.
 */
function* blocksIn(text: string): Generator<Block> {
  const lines = text.split('\n').map((line) => line.trimEnd());
  for (const span of spansIn(lines)) {
    const written = lines.slice(span.start, span.end).join('\n');
    const body = MARKDOWN_ITEM.test(written) ? written.replace(MARKDOWN_ITEM, '').replace(/^ {1,2}/gm, '') : written;
    const block = { ...span, ...withoutSource(body) };
    if (block.text !== '') yield block;
  }
}

export function parseBlocks(text: string): Block[] {
  return [...blocksIn(text)];
}

function* spansIn(lines: string[]): Generator<Span> {
  let topic: string | null = null;
  let open: Span | null = null;
  let introduces = false;
  for (const { kind, start, end } of scanMarkdown(lines, 'file')) {
    const line = lines[start] ?? '';
    if (kind === 'heading' || kind === 'ruler' || kind === 'comment') {
      const [, level, title = ''] = MARKDOWN_HEADING.exec(line) ?? [];
      // A level-1 heading is the file's title, not a topic.
      if (level) topic = level.length > 1 ? title : null;
      if (open) yield open;
      open = null;
      continue;
    }
    const follows = kind === 'item' ? introduces : kind === 'code' || /^\s/.test(line) || open?.end === start;
    if (!open || !follows) {
      if (open) yield open;
      open = { topic, start, end };
      introduces = false;
    }
    if (line.endsWith(':') && !MARKDOWN_ITEM.test(lines[open.start] ?? '')) introduces = true;
    open.end = end;
  }
  if (open) yield open;
}

function withoutSource(written: string): { text: string; source: string | null } {
  const whole = written.trim();
  return { text: whole.replace(SOURCE, '').trim(), source: SOURCE.exec(whole)?.[1] ?? null };
}

/** Formats text as a list item. Later lines are indented, so that the text cannot start a second entry. */
export function asItem(text: string): string {
  return `- ${text.replace(/\n(?!\n)/g, '\n  ')}`;
}

type FileKind = Pick<MemoryEntry, 'kind' | 'role' | 'accepted'>;
export type Contents = { entries: MemoryEntry[]; faults: string[] };

/** Files are parsed lazily: `rest` yields the entries that are not yet in `entries`. */
type Read = { entries: MemoryEntry[]; rest: Iterable<MemoryEntry>; fault: string | null };

/** The folder for what agents wrote. Git ignores it, and it has the same layout as the accepted memory. */
const LEARNED = 'learned';

/** How-to notes go in a subfolder, since files directly in `playbooks/` are run as workflows. */
const HOW_TO = 'playbooks/how-to';

const FILES = ['rule', 'correction', 'error', 'lesson'] as const;

/** The project's and the operator's memory files. A file is parsed again only when it has changed. */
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

  /** Reads every entry. Long files are parsed in short slices, so that the supervisor stays responsive. */
  async read(): Promise<Contents> {
    const { files, faults } = this.#open(4, () => true);
    for (const { entries, rest } of files) await inSlices(rest, (entry) => entries.push(entry));
    return contentsOf(files, faults);
  }

  /** Reads only the operator's rules and preferences, which every Claude Code hook call needs. */
  readRules(): Contents {
    const { files, faults } = this.#open(0, ({ kind }) => kind === 'rule');
    for (const { entries, rest } of files) for (const entry of rest) entries.push(entry);
    return contentsOf(files, faults);
  }

  /** `name` is a role's or a playbook's name, and must already be safe to use in a path. */
  pathFor(kind: MemoryKind, name: string | null, accepted: boolean): string {
    if (kind === 'preference') return this.usersFile;
    const file =
      kind === 'role' ? `roles/${name}/MEMORY.md` : kind === 'playbook' ? `${HOW_TO}/${name}.md` : `${kind}s.md`;
    return join(this.folder, accepted ? '' : LEARNED, file);
  }

  idOf(path: string, topic: string | null, text: string): string {
    return sha256([path.replace(`${this.folder}/`, ''), topic, text].join('\0')).slice(0, 8);
  }

  #open(depth: number, isWanted: (place: FileKind) => boolean): { files: Read[]; faults: string[] } {
    const { paths, faults } = markdownFiles(this.folder, depth, this.projectRoot);
    const wanted = paths.filter((path) => {
      const place = this.#kindOf(path);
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
    const place = this.#kindOf(path);
    if (!place) return;
    const blocks =
      place.kind === 'playbook' ? [{ topic: basename(path).slice(0, -3), ...withoutSource(whole) }] : blocksIn(whole);
    for (const { topic, text, source } of blocks)
      if (text !== '') yield { id: this.idOf(path, topic, text), ...place, topic, text, source, path };
  }

  #kindOf(path: string): FileKind | null {
    if (path === this.usersFile) return { kind: 'preference', role: null, accepted: true };
    const route = relative(this.folder, path).toLowerCase();
    const accepted = !route.startsWith(`${LEARNED}/`);
    const file = accepted ? route : route.slice(LEARNED.length + 1);
    const role = /^roles\/([^/]+)\/memory\.md$/.exec(file)?.[1];
    if (role) return { kind: 'role', role, accepted };
    if (dirname(file) === HOW_TO && basename(file) !== 'readme.md') return { kind: 'playbook', role: null, accepted };
    const kind = FILES.find((each) => file === `${each}s.md`);
    // A rules file in the learned folder is ignored, since agents may not write rules.
    return kind && (accepted || kind !== 'rule') ? { kind, role: null, accepted } : null;
  }
}

function contentsOf(files: Read[], faults: string[]): Contents {
  const byId = new Map<string, MemoryEntry>();
  for (const { entries } of files) for (const entry of entries) byId.set(entry.id, entry);
  return { entries: [...byId.values()], faults: [...faults, ...files.flatMap(({ fault }) => fault ?? [])] };
}

/** The size limit for writing. It is half the limit for reading, so a full file stays readable. */
const MAX_FILE_BYTES = 512 * 1024;

type NewEntry = { kind: MemoryKind; name: string | null; text: string; source: string | null };

export function addEntry(files: MemoryFiles, entry: NewEntry, accepted: boolean): { id: string; path: string } {
  const name = entry.name && nameFrom(entry.name);
  const path = files.pathFor(entry.kind, name, accepted);
  if (path !== files.usersFile) insideProject(files.projectRoot, path);
  if (!accepted) prepareIgnored(join(files.folder, LEARNED), path);
  const before = ifPresent(() => readText(path)) ?? '';
  const source = entry.source ? `<!-- ${entry.source} -->` : '';
  if (entry.kind === 'playbook') {
    if (accepted && before.trim() && !before.includes(entry.text))
      throw new Refusal(
        'file-exists',
        `${path} already exists, and was not overwritten. Merge the two playbooks by hand, or \`memory forget\` the old one first.`,
      );
    save(path, `${entry.text}\n\n${source}\n`);
    return { id: files.idOf(path, name, entry.text), path };
  }
  const item = asItem(`${entry.text} ${source}`.trim());
  // If the file ends under a topic heading, add a level-1 heading so that the new entry is not filed under that topic.
  const gap = /^#{2,6}\s/m.test(before.slice(before.lastIndexOf('\n# ') + 1)) ? '\n\n# Other\n\n' : '\n\n';
  const after = `${before.trim() ? before.trimEnd() + gap : ''}${item}\n`;
  const text = parseBlocks(item)[0]?.text ?? entry.text;
  // Parse the file to look for a duplicate only if it contains every line of the new entry.
  const mayHold = text.split('\n').every((line) => before.includes(line));
  const known = mayHold ? parseBlocks(before).find((block) => block.text === text) : undefined;
  if (!known && byteLength(after) > MAX_FILE_BYTES)
    throw new Refusal(
      'memory-full',
      `${path} is full, at 512 KB. The operator must prune it. Until then, put your note in your final report.`,
    );
  if (!known) save(path, after);
  return { id: files.idOf(path, known?.topic ?? null, text), path };
}

export function removeEntry({ kind, path, topic, text }: MemoryEntry): void {
  if (kind === 'playbook') {
    rmSync(path, { force: true });
    return;
  }
  const before = readText(path);
  const lines = before.split('\n');
  for (const block of parseBlocks(before).reverse()) {
    if (block.topic !== topic || block.text !== text) continue;
    const blank = lines[block.end] === '' && (block.start === 0 || lines[block.start - 1] === '');
    lines.splice(block.start, block.end - block.start + Number(blank));
  }
  save(path, lines.join('\n'));
}

export function save(path: string, text: string): void {
  const isCrlf = ifPresent(() => readFileSync(path))?.includes('\r\n');
  writeWhole(resolveLinks(path), isCrlf ? text.replaceAll('\n', '\r\n') : text);
}
