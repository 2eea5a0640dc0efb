import { readFileSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { ignorePattern, readable } from '../../git/paths.ts';
import { includedFiles } from '../../git/private-files.ts';
import { approvalOf } from '../../kernel/index.ts';
import { headline } from '../../protocol/text.ts';
import type { Runtime } from '../runtime.ts';
import { learnIncluded } from '../screening/included.ts';
import { isCopiedInstall, isDependency, stamp } from '../worktrees/artifacts.ts';
import { type Purpose, runCommand } from '../worktrees/run.ts';
import { digest, SetupFailure } from '../worktrees/setup.ts';
import type { Remote } from './remote.ts';

/** The stamp of a worktree that was set up elsewhere. With a hyphen, it says that the setup builds the sources. */
export const REMOTE_STAMP = 'remote';

/** Sends the included files, if the operator agrees, and runs the setup. False means that the setup was declined. */
export async function prepareRemote(
  runtime: Runtime,
  remote: Remote,
  { command, ...purpose }: Purpose & { command: string | undefined },
  consult: (key: string, failure?: unknown) => void,
): Promise<boolean> {
  const { team } = runtime;
  const worktree = team.checkout(remote.path);
  stamp(worktree, REMOTE_STAMP);
  await sendIncluded(runtime, remote, purpose);
  if (!command) return true;
  if (!approvalOf(team.state, command)) return false;
  const key = digest([command, remote.placeName, remote.note.synced]);
  consult(key);
  const {
    passed,
    output,
    remote: result,
  } = await runCommand(runtime, { ...purpose, kind: 'setup', command, path: remote.path });
  if (!passed) {
    const failure = new SetupFailure(`\`${headline(command, 200)}\` failed on ${remote.placeName}.`, output);
    consult(key, failure);
    throw failure;
  }
  const included = (await includedFiles(team.checkout())).map(readable);
  const isBuilt = (path: string): boolean =>
    !included.includes(path) && !isDependency(path.replace(/\/$/, ''), team.settings.config.dependencies);
  if (result?.installs.some(isCopiedInstall) || (await remote.untracked()).map(readable).some(isBuilt))
    stamp(worktree, `${REMOTE_STAMP}-built`);
  return true;
}

async function sendIncluded({ team, runs }: Runtime, remote: Remote, purpose: Purpose): Promise<void> {
  const { root } = team.project;
  const paths = await includedFiles(team.checkout());
  if (paths.length === 0) return;
  const [files, place] = [paths.map(readable), remote.placeName];
  const key = `included files to ${place}: ${digest(files)}`;
  team.decide('askToCopy', { key, place, files });
  await runs.wait('setup', purpose, 'for your approval', () => approvalOf(team.state, key) !== undefined);
  if (!approvalOf(team.state, key)) return;
  await learnIncluded(team);
  const nameOf = (file: string): string => remote.nameOf(join(remote.path, file));
  const input = {
    files: Object.fromEntries(files.map((file) => [nameOf(file), readFileSync(join(root, file), 'base64')])),
    executable: files.filter((file) => statSync(join(root, file)).mode & 0o100).map(nameOf),
    path: remote.there(remote.path),
    ignore: paths.map(ignorePattern),
  };
  await remote.link.call('write', input, { signal: purpose.signal });
}
