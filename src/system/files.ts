import {
  lstatSync,
  mkdirSync,
  readFileSync,
  readlinkSync,
  realpathSync,
  renameSync,
  rmSync,
  writeFileSync,
} from 'node:fs';
import { basename, dirname, isAbsolute, join, relative, resolve } from 'node:path';
import { Refusal } from '../protocol/refusal.ts';

export function hasCode(error: unknown, ...codes: string[]): boolean {
  return error instanceof Error && 'code' in error && codes.includes(String(error.code));
}

/** Runs a file operation, and gives null where the file is not there. */
export function ifPresent<Value>(operation: () => Value): Value | null {
  try {
    return operation();
  } catch (error) {
    if (hasCode(error, 'ENOENT', 'ENOTDIR')) return null;
    throw error;
  }
}

/** A text file as a person saved it: a byte order mark is dropped, and line ends become `\n`. */
export function readText(path: string): string {
  try {
    return new TextDecoder('utf-8', { fatal: true }).decode(readFileSync(path)).replace(/\r\n?/g, '\n');
  } catch (error) {
    if (hasCode(error, 'ERR_ENCODING_INVALID_ENCODED_DATA'))
      throw new Refusal('not-utf8', `${path} is not UTF-8. Save it as UTF-8.`);
    if (hasCode(error, 'EISDIR')) throw new Refusal('not-a-file', `${path} is a folder. Expected a file.`);
    if (hasCode(error, 'EACCES'))
      throw new Refusal('no-access', `${path} cannot be read. Give yourself permission to read it.`);
    throw error;
  }
}

/** Written, then renamed: a reader sees all of it or none. */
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

/** Where a write to `path` would end up: also through a dangling link, and beneath folders that do not exist yet. */
export function resolveLinks(path: string): string {
  const real = ifPresent(() => realpathSync.native(path));
  if (real) return real;
  const folder = resolveLinks(dirname(path));
  const own = join(folder, basename(path));
  return ifPresent(() => lstatSync(own))?.isSymbolicLink() ? resolveLinks(resolve(folder, readlinkSync(own))) : own;
}
