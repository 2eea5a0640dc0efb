import { mkdirSync, symlinkSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { expect, test } from 'vitest';
import { messageOf } from '../../src/protocol/refusal.ts';
import { project } from './project.ts';

const upFrom = (path: string): string[] => (path === '.' ? [] : [path, ...upFrom(dirname(path))]);

export function link(root: string, path: string, target: string): void {
  mkdirSync(dirname(join(root, path)), { recursive: true });
  symlinkSync(target, join(root, path));
}

/** Replaces each of these files, and each folder above one, with a link. Each file must hold the word PRIVATE. */
export function testLinkedReads(files: Record<string, string>, read: (root: string) => unknown): void {
  const seen = async (root: string) => JSON.stringify(await Promise.resolve(root).then(read).catch(messageOf));
  const paths = new Set(Object.keys(files).flatMap(upFrom));

  test.for([...paths])('%s is read through a link only within the project', async (path) => {
    const linked = project();
    link(linked.root, path, join(project(files).root, path));
    const outside = await seen(linked.root);
    expect(outside).not.toContain('PRIVATE');
    expect(outside).toMatch(/out(side)? (of )?the project/);

    const { root, write } = project();
    for (const [name, text] of Object.entries(files)) write(`kept/${name}`, text);
    link(root, path, join(root, 'kept', path));
    expect(await seen(root)).toContain('PRIVATE');
  });
}
