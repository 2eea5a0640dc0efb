import { readdirSync } from 'node:fs';
import { join } from 'node:path';
import type * as z from 'zod';
import { explainIssues } from '../protocol/issues.ts';
import { Refusal } from '../protocol/refusal.ts';
import { plain } from '../protocol/text.ts';
import { ifPresent } from '../system/files.ts';
import { insideProject } from '../system/inside.ts';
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

  /** The built-in files, then the project's if there is one. */
  read(projectRoot: string | null): MemoryFile<Content>[][] {
    const builtIn = this.#readFolder(packagePath('agent-memory', this.#name), (path) => path);
    if (projectRoot === null) return [builtIn];
    const own = join(projectRoot, '.nexus/agent-memory', this.#name);
    return [builtIn, this.#readFolder(own, (path) => insideProject(projectRoot, path))];
  }

  #readFolder(folder: string, allowed: (path: string) => string): MemoryFile<Content>[] {
    try {
      const names = (ifPresent(() => readdirSync(allowed(folder))) ?? []).filter(
        (name) => this.#files.test(name) && !/^(\.|readme\.)/i.test(name),
      );
      return this.#cache.read(
        folder,
        names.sort().map((name) => allowed(join(folder, name))),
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
  if (!parsed.success) throw new Refusal('invalid-file', explainIssues(parsed.error, schema));
  return parsed.data;
}
