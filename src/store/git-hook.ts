import { mkdirSync, readFileSync, writeFileSync } from 'node:fs';
import { dirname } from 'node:path';
import { Refusal } from '../protocol/refusal.ts';
import { ifPresent } from '../system/files.ts';
import { packagePath } from '../system/package.ts';

/** Copies in the pre-commit hook that runs the roles' contracts. A hook that is there already is the user's. */
export function installHook(path: string): void {
  const source = packagePath('hooks/pre-commit');
  const ours = readFileSync(source, 'utf8');
  const found = ifPresent(() => readFileSync(path, 'utf8'));
  if (found === ours) return;
  if (found !== null)
    throw new Refusal(
      'file-exists',
      `${path} exists, and is left as it is. Add the line \`nexus-tui roles check || exit\` to it.`,
    );
  mkdirSync(dirname(path), { recursive: true });
  writeFileSync(path, ours, { mode: 0o755, flag: 'wx' });
}

/** One that the user has edited is theirs. */
export function isOurHook(path: string): boolean {
  return ifPresent(() => readFileSync(path, 'utf8')) === readFileSync(packagePath('hooks/pre-commit'), 'utf8');
}
