import { lstatSync, readdirSync, readlinkSync } from 'node:fs';
import { hasCode } from './files.ts';
import { lsof } from './process-table-macos.ts';

/** Those of `paths`, which have their links resolved, that a process of this user has open for writing. */
export async function beingWritten(paths: string[]): Promise<string[]> {
  if (paths.length === 0) return [];
  const open = process.platform === 'darwin' ? await byLsof(paths) : byProc(new Set(paths));
  return paths.filter((path) => open.includes(path));
}

function byProc(paths: Set<string>): string[] {
  const links = readdirSync('/proc')
    .filter((name) => /^\d+$/.test(name))
    .flatMap((pid) => (ifVisible(() => readdirSync(`/proc/${pid}/fd`)) ?? []).map((fd) => `/proc/${pid}/fd/${fd}`));
  return links.flatMap((link) => {
    const path = ifVisible(() => readlinkSync(link));
    // The link's own mode says how the file was opened.
    return path && paths.has(path) && (ifVisible(() => lstatSync(link).mode) ?? 0) & 0o200 ? path : [];
  });
}

async function byLsof(paths: string[]): Promise<string[]> {
  const listed = await lsof(['-Fan', '--', ...paths]);
  return [...listed.matchAll(/^a[wu]\nn(.+)$/gm)].flatMap(([, path]) => path ?? []);
}

function ifVisible<Value>(read: () => Value): Value | null {
  try {
    return read();
  } catch (error) {
    if (hasCode(error, 'ENOENT', 'ESRCH', 'EACCES', 'EPERM')) return null;
    throw error;
  }
}
