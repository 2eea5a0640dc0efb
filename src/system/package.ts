import { existsSync } from 'node:fs';
import { dirname, join } from 'node:path';

/** A path inside the installed package, whether this code runs from `src/` or bundled in `dist/`. */
export function packagePath(...parts: string[]): string {
  let folder = import.meta.dirname;
  while (!existsSync(join(folder, 'package.json'))) folder = dirname(folder);
  return join(folder, ...parts);
}
