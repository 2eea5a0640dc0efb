import {
  closeSync,
  existsSync,
  fsyncSync,
  lstatSync,
  mkdirSync,
  openSync,
  readdirSync,
  readFileSync,
  readlinkSync,
  realpathSync,
  renameSync,
  rmSync,
  type Stats,
  writeFileSync,
} from 'node:fs';
import { basename, dirname, isAbsolute, join, relative, resolve } from 'node:path';
import { messageOf, Refusal } from '../protocol/refusal.ts';

export function hasCode(error: unknown, ...codes: string[]): boolean {
  return error instanceof Error && 'code' in error && codes.includes(String(error.code));
}

/** Runs a file operation. Returns null if the file does not exist, or the error has one of `otherCodes`. */
export function ifPresent<Value>(operation: () => Value, ...otherCodes: string[]): Value | null {
  try {
    return operation();
  } catch (error) {
    if (hasCode(error, 'ENOENT', 'ENOTDIR', ...otherCodes)) return null;
    throw error;
  }
}

export function readIfPresent(path: string): string | null {
  return ifPresent(() => readFileSync(path, 'utf8'));
}

export function namesIn(folder: string): string[] {
  return ifPresent(() => readdirSync(folder)) ?? [];
}

/**
 * A cache key that changes when the file does. Null for a file changed in the last 50 ms, because a
 * second change within one 10 ms clock tick would get the same timestamp.
 */
export function statKey(found: Stats | null): string | null {
  if (!found || Date.now() - found.ctimeMs < 50) return null;
  return [found.ino, found.size, found.mtimeMs, found.ctimeMs].join();
}

/** A refusal about one file. `reason` says the same without the path, for a caller that shows the path itself. */
class FileRefusal extends Refusal {
  readonly reason: string;

  constructor(code: string, path: string, predicate: string) {
    super(code, `${path} ${predicate}`);
    this.reason = `It ${predicate}`;
  }
}

export function reasonOf(error: unknown): string {
  return error instanceof FileRefusal ? error.reason : messageOf(error);
}

export function faultIn(path: string, error: unknown): string {
  return error instanceof FileRefusal ? error.message : `${path}: ${messageOf(error)}`;
}

/** Reads a UTF-8 text file, dropping a byte order mark and converting line ends to `\n`. */
export function readText(path: string): string {
  try {
    return new TextDecoder('utf-8', { fatal: true }).decode(readFileSync(path)).replace(/\r\n?/g, '\n');
  } catch (error) {
    if (hasCode(error, 'ERR_ENCODING_INVALID_ENCODED_DATA'))
      throw new FileRefusal('not-utf8', path, 'is not UTF-8. Save it as UTF-8.');
    if (hasCode(error, 'EISDIR')) throw new FileRefusal('not-a-file', path, 'is a folder. Expected a file.');
    if (hasCode(error, 'EACCES'))
      throw new FileRefusal('no-access', path, 'cannot be read. Give yourself permission to read it.');
    throw error;
  }
}

/** Writes a file atomically. */
export function writeWhole(path: string, text: string | Buffer): void {
  mkdirSync(dirname(path), { recursive: true });
  const temporary = join(dirname(path), `.${basename(path)}.${process.pid}.tmp`);
  try {
    writeFileSync(temporary, text);
    renameSync(temporary, path);
  } catch (error) {
    rmSync(temporary, { force: true });
    throw error;
  }
}

/** Whether `path` is `folder` or lies beneath it. Both must have their links resolved. */
export function isWithin(path: string, folder: string): boolean {
  const route = relative(folder, path);
  return route !== '..' && !route.startsWith('../') && !isAbsolute(route);
}

/** The real path that a write to `path` would reach, even through a dangling link or missing folders. */
export function resolveLinks(path: string): string {
  const real = ifPresent(() => realpathSync.native(path));
  if (real) return real;
  const folder = resolveLinks(dirname(path));
  const own = join(folder, basename(path));
  return ifPresent(() => lstatSync(own))?.isSymbolicLink() ? resolveLinks(resolve(folder, readlinkSync(own))) : own;
}

/**
 * Returns `path`, or refuses if a symlink leads out of the project. Otherwise a private file could
 * be sent to a model or overwritten. `.git` counts as outside: its config can hold a token.
 */
export function insideProject(projectRoot: string, path: string): string {
  const [root, target] = [resolveLinks(projectRoot), resolveLinks(path)];
  if (isWithin(target, root) && !isWithin(target, join(root, '.git'))) return path;
  throw new FileRefusal(
    'outside-project',
    path,
    `leads out of the project's files, to ${target}, so it is not used. Replace the link with a copy.`,
  );
}

/** Checks that `path` is safe to write, and adds a `.gitignore` that hides `folder` from git. */
export function prepareIgnored(folder: string, path = folder): void {
  // Refuse symlinks: one in a cloned repository could send the write to any of the operator's files.
  const parent = dirname(folder);
  if (resolveLinks(path) !== join(resolveLinks(parent), relative(parent, path)))
    throw new FileRefusal(
      'outside-project',
      path,
      'is behind a symbolic link, so it was not written. Remove the link.',
    );
  const ignore = join(folder, '.gitignore');
  if (!existsSync(ignore)) writeWhole(ignore, '*\n');
}

export function syncToDisk(path: string): void {
  const descriptor = openSync(path, 'r');
  try {
    fsyncSync(descriptor);
  } finally {
    closeSync(descriptor);
  }
}
