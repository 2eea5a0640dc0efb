import { join } from 'node:path';
import { Refusal } from '../protocol/refusal.ts';
import { isWithin, resolveLinks } from './files.ts';

/**
 * Gives `path` back, unless it leads out of the project. A repository can ship a link to any file of the user's, whose
 * text would then go to a model or be overwritten. Git's own folder counts as outside, since its config can hold a token.
 */
export function insideProject(projectRoot: string, path: string): string {
  const [root, target] = [resolveLinks(projectRoot), resolveLinks(path)];
  if (isWithin(target, root) && !isWithin(target, join(root, '.git'))) return path;
  throw new Refusal(
    'outside-project',
    `${path} leads out of the project's files, to ${target}, so it is not used. Replace the link with a copy.`,
  );
}
