import { existsSync } from 'node:fs';
import { dirname, join, relative } from 'node:path';
import { Refusal } from '../protocol/refusal.ts';
import { resolveLinks, writeWhole } from './files.ts';

/**
 * Readies a folder of ours in the project for a write to `path`. Its own ignore file keeps `git status` clean, whatever
 * the project's says.
 */
export function prepareIgnored(folder: string, path = folder): void {
  // A repository can ship a link, which would lead the write into any file of the user's.
  const parent = dirname(folder);
  if (resolveLinks(path) !== join(resolveLinks(parent), relative(parent, path)))
    throw new Refusal(
      'outside-project',
      `${path} is reached through a link, so nothing is written to it. Remove the link.`,
    );
  const ignore = join(folder, '.gitignore');
  if (!existsSync(ignore)) writeWhole(ignore, '*\n');
}
