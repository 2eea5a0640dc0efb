import { readdirSync } from 'node:fs';
import { join } from 'node:path';
import type * as z from 'zod';
import { explainIssues } from '../protocol/issues.ts';
import { Refusal } from '../protocol/refusal.ts';
import { plain } from '../protocol/text.ts';
import { ifPresent } from '../system/files.ts';
import { packagePath } from '../system/package.ts';
import { FileCache } from './file-cache.ts';
import { faultIn } from './folders.ts';

export type MemoryFile<Content> = { path: string; content: Content } | { path: string; fault: string };

/** One folder of `agent-memory`, as the package ships it and as a project overrides it. */
export class MemoryFolder<Content> {
  readonly #cache = new FileCache<MemoryFile<Content>>();
  readonly #name: string;
  readonly #files: RegExp;
  readonly #parse: (text: string, path: string) => Content;

  constructor(name: string, files: RegExp, parse: (text: string, path: string) => Content) {
    this.#name = name;
    this.#files = files;
    this.#parse = parse;
  }

  /** The built-in files, then the project's. */
  read(projectRoot: string): MemoryFile<Content>[][] {
    const folders = [packagePath('agent-memory', this.#name), join(projectRoot, '.nexus/agent-memory', this.#name)];
    return folders.map((folder) => this.#readFolder(folder));
  }

  #readFolder(folder: string): MemoryFile<Content>[] {
    try {
      const names = (ifPresent(() => readdirSync(folder)) ?? []).filter(
        (name) => this.#files.test(name) && !/^(\.|readme\.)/i.test(name),
      );
      return this.#cache.read(
        folder,
        names.sort().map((name) => join(folder, name)),
        (text, path) => ({ path, content: this.#parse(text, path) }),
        (fault, path) => ({ path, fault: plain(fault) }),
      );
    } catch (error) {
      return [{ path: folder, fault: faultIn(folder, error) }];
    }
  }
}

/** Refuses with each wrong key, what it should hold and what it holds. */
export function parseKeys<Schema extends z.ZodType>(schema: Schema, fields: unknown): z.output<Schema> {
  const parsed = schema.safeParse(fields, { reportInput: true });
  if (!parsed.success) throw new Refusal(explainIssues(parsed.error, schema));
  return parsed.data;
}
