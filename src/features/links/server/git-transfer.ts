import { type Checkout, type GitOptions, git } from '../../../git/git.ts';
import type { Place } from '../../../protocol/remote.ts';
import { UNATTENDED } from '../../../system/ssh.ts';

/** Named for no team: the giver's id would make the taker's `uninstall` leave them, as another team's. */
const RECEIVED = 'refs/nexus/received';

/** Gives another repository a commit, under a ref of its own, which moves no branch and no file there. */
export async function pushCommit(from: Checkout, to: Place, commit: string): Promise<void> {
  const flags = ['--quiet', '--no-verify', '--no-follow-tags', '--no-signed', '--recurse-submodules=no'];
  await git(from, ['push', ...flags, '--', urlOf(to), `${commit}:${RECEIVED}/${commit.slice(0, 12)}`], OVER_SSH);
}

export async function fetchCommit(into: Checkout, from: Place, commit: string, keepRef: string): Promise<void> {
  const flags = ['--quiet', '--no-tags', '--no-write-fetch-head', '--recurse-submodules=no'];
  const refspec = `${commit}:${keepRef}/${commit.slice(0, 12)}`;
  // The commit may no longer be a branch's tip.
  const server = '--upload-pack=git -c uploadpack.allowAnySHA1InWant=true upload-pack';
  await git(into, ['fetch', ...flags, server, '--', urlOf(from), refspec], OVER_SSH);
}

/** The same ssh that carries the link, whatever the repository uses for its own remotes. */
const OVER_SSH: GitOptions = { env: { GIT_SSH_COMMAND: ['ssh', ...UNATTENDED].join(' ') } };

function urlOf({ host, folder }: Place): string {
  return host ? `${host}:${folder}` : folder;
}
