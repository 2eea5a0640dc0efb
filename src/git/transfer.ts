// Keeps the files of a checkout on another machine like those of one here. Both ends run this code.
import { copyFileSync, existsSync } from 'node:fs';
import { join } from 'node:path';
import { type Checkout, git, gitBytes } from './git.ts';

/** How many commits of history are sent: enough for `git log` to show the project's ways, and for a goal's diff. */
const DEPTH = 50;

/** `shallow` lists the commits whose parents are not sent. `trees` are those that the other end then has. */
export type History = { commits: string[]; shallow: string[]; trees: string[] };

export async function historyOf(checkout: Checkout, head: string): Promise<History> {
  const lines = (await git(checkout, ['log', `-${DEPTH}`, '--format=%H %T %P', head, '--']))
    .split('\n')
    .map((line) => line.trim().split(' '));
  const commits = lines.map(([commit = '']) => commit);
  const isCut = ([, , ...parents]: string[]): boolean =>
    parents.length === 0 || parents.some((parent) => !commits.includes(parent));
  return {
    commits,
    shallow: lines.filter(isCut).map(([commit = '']) => commit),
    trees: lines.map(([, tree = '']) => tree),
  };
}

/** The tree of a checkout's files. It has an index of its own, so it neither needs nor disturbs an agent's staging. */
export async function treeOfFiles(checkout: Checkout): Promise<string> {
  const index = await indexOf(checkout);
  await git(checkout, ['add', '-A'], { index });
  return git(checkout, ['write-tree'], { index });
}

/** Makes the files those of `tree`. Ignored files stay. */
export async function setFiles(checkout: Checkout, tree: string): Promise<void> {
  await git(checkout, ['read-tree', '--reset', '-u', tree], { index: await indexOf(checkout) });
}

async function indexOf(checkout: Checkout): Promise<string> {
  const folder = await git(checkout, ['rev-parse', '--absolute-git-dir']);
  const index = join(folder, 'nexus-sent-index');
  if (!existsSync(index) && existsSync(join(folder, 'index'))) copyFileSync(join(folder, 'index'), index);
  return index;
}

/** Packs `commits`, and all that `trees` have and the `known` trees lack. */
export async function pack(checkout: Checkout, commits: string[], trees: string[], known: string[]): Promise<Buffer> {
  const input = [...known.map((tree) => `^${tree}`), ...trees, ''].join('\n');
  const objects = await gitBytes(checkout, ['rev-list', '--objects', '--stdin'], { input });
  const listed = Buffer.concat([Buffer.from(commits.map((commit) => `${commit}\n`).join('')), objects]);
  return gitBytes(checkout, ['pack-objects', '-q', '--stdout'], { input: listed });
}

/** With `isTrusted` false, git refuses a malformed object, or a tree that would write into `.git`. */
export async function unpack(checkout: Checkout, bytes: Buffer, isTrusted: boolean): Promise<void> {
  await git(checkout, isTrusted ? ['index-pack', '--stdin'] : ['unpack-objects', '-q', '--strict'], { input: bytes });
}
