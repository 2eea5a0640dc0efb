import { readFileSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { Refusal } from '../../../protocol/refusal.ts';
import { byteLength } from '../../../protocol/text.ts';
import { nameFrom } from '../../../roster/names.ts';
import { ifPresent, readText, resolveLinks, writeWhole } from '../../../system/files.ts';
import { prepareIgnored } from '../../../system/ignored-folder.ts';
import { insideProject } from '../../../system/inside.ts';
import type { MemoryEntry, MemoryKind } from '../records.ts';
import { asItem, parseBlocks } from './entries.ts';
import { LEARNED, type MemoryFiles } from './files.ts';

/** Half of what can be read, so that a full file still is. */
const MAX_FILE_BYTES = 512 * 1024;

export type NewEntry = { kind: MemoryKind; name: string | null; text: string; source: string | null };

/** Adds an entry, unless its file has it. Gives its id and its file. */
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
        `${path} exists, and is left as it is. Merge the two by hand, or forget that one first.`,
      );
    save(path, `${entry.text}\n\n${source}\n`);
    return { id: files.idOf(path, name, entry.text), path };
  }
  const item = asItem(`${entry.text} ${source}`.trim());
  // A heading of the first level ends the topic above, which is not this entry's.
  const gap = /^#{2,6}\s/m.test(before.slice(before.lastIndexOf('\n# ') + 1)) ? '\n\n# Other\n\n' : '\n\n';
  const after = `${before.trim() ? before.trimEnd() + gap : ''}${item}\n`;
  const text = parseBlocks(item)[0]?.text ?? entry.text;
  // A long file is parsed only if it may hold the entry.
  const mayHold = text.split('\n').every((line) => before.includes(line));
  const known = mayHold ? parseBlocks(before).find((block) => block.text === text) : undefined;
  if (!known && byteLength(after) > MAX_FILE_BYTES)
    throw new Refusal(
      'memory-full',
      `${path} is full, at 512 KB. The operator must prune it. Put this in your closing meanwhile.`,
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

/** With the line ends that the file has. */
export function save(path: string, text: string): void {
  const isCrlf = ifPresent(() => readFileSync(path))?.includes('\r\n');
  writeWhole(resolveLinks(path), isCrlf ? text.replaceAll('\n', '\r\n') : text);
}
