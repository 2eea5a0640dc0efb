import { lstatSync, readdirSync, readlinkSync } from 'node:fs';
import { execaSync } from 'execa';
import { hasCode } from './files.ts';

/** Those of `paths`, which have their links resolved, that a process of this user has open for writing. */
export function beingWritten(paths: string[]): string[] {
  if (paths.length === 0) return [];
  const open = process.platform === 'darwin' ? byLsof(paths) : byProc(new Set(paths));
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

function byLsof(paths: string[]): string[] {
  const options = { env: { LC_ALL: 'en_US.UTF-8' }, extendEnv: false, reject: false } as const;
  const { stdout } = execaSync('/usr/sbin/lsof', ['-Fan', '--', ...paths], options);
  return [...(stdout ?? '').matchAll(/^a[wu]\nn(.+)$/gm)].flatMap(([, path]) => path ?? []);
}

function ifVisible<Value>(read: () => Value): Value | null {
  try {
    return read();
  } catch (error) {
    if (hasCode(error, 'ENOENT', 'ESRCH', 'EACCES', 'EPERM')) return null;
    throw error;
  }
}
