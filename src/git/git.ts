import { dirname, isAbsolute } from 'node:path';
import { Refusal } from '../protocol/refusal.ts';
import { plain } from '../protocol/text.ts';
import type { Environment } from '../system/project.ts';
import { runTool } from '../system/spawner.ts';
import type { ToolCall, ToolResult } from '../system/tool.ts';

/** The top folder of the operator's checkout, or of a worktree. If `run` is set, it starts every git command there. */
export type Checkout = {
  path: string;
  env: Environment;
  /** More `-c` settings for our own commands in a folder. */
  settings?: (path: string, verb?: string) => Promise<string[]>;
  run?: (call: ToolCall, options: GitOptions) => Promise<ToolResult>;
};

export type GitOptions = {
  input?: string | Buffer;
  env?: Environment;
  index?: string;
  /** Runs git with the operator's hooks, signing and locale, as if they had typed the command. */
  asOperator?: boolean;
  maxBytes?: number;
  /** Aborting kills git and the hooks that it runs. */
  signal?: AbortSignal;
};

/** The oldest supported git. It added `merge-tree --write-tree`, which needs no worktree. */
const OLDEST = { major: 2, minor: 38 };

/** Overrides the user's git settings that would run a program, or change what our commands do or print, and checks out on all cores. */
const OUR_SETTINGS = [
  'checkout.workers=0',
  'core.hooksPath=/dev/null',
  'core.fsmonitor=false',
  'core.ignoreStat=false',
  'core.quotePath=false',
  'core.safecrlf=false',
  'core.splitIndex=false',
  'color.ui=false',
  'commit.gpgSign=false',
  // `git status` fails if the order file is missing, as an untracked one is in a worktree.
  'diff.orderFile=/dev/null',
  'gc.auto=0',
  'i18n.commitEncoding=UTF-8',
  'i18n.logOutputEncoding=UTF-8',
  'log.showSignature=false',
  'maintenance.auto=false',
  'rerere.enabled=false',
  'submodule.recurse=false',
].flatMap((setting) => ['-c', setting]);

/** Variables that point git at another repository. They are set if a git hook or alias started the supervisor. */
const REDIRECTING =
  /^GIT_(DIR|WORK_TREE|COMMON_DIR|INDEX_FILE|NAMESPACE|PREFIX|OBJECT_DIRECTORY|ALTERNATE_OBJECT_DIRECTORIES|QUARANTINE_PATH|IMPLICIT_WORK_TREE|GRAFT_FILE|SHALLOW_FILE|EXTERNAL_DIFF|DIFF_OPTS|\w+_PATHSPECS)$/;

export async function requireGit(env: Environment): Promise<void> {
  const { stdout } = await tryGit({ path: '/', env }, ['version']);
  const needed = `git ${OLDEST.major}.${OLDEST.minor} or later`;
  const found = /(\d+)\.(\d+)\S*/.exec(stdout.toString());
  if (!found)
    throw new Refusal('program-not-found', [
      'git was not found on PATH.',
      `Install ${needed}: https://git-scm.com/downloads`,
    ]);
  if ((Number(found[1]) - OLDEST.major || Number(found[2]) - OLDEST.minor) < 0)
    throw new Refusal('program-too-old', [
      `git ${found[0]} is too old.`,
      `Install ${needed}: https://git-scm.com/downloads`,
    ]);
}

export async function git(checkout: Checkout, args: string[], options: GitOptions = {}): Promise<string> {
  return (await gitBytes(checkout, args, options)).toString().replace(/\n$/, '');
}

export async function gitBytes(checkout: Checkout, args: string[], options: GitOptions = {}): Promise<Buffer> {
  const result = await tryGit(checkout, args, options);
  if (result.code !== 0) throw failure(checkout, args, result);
  return result.stdout;
}

/** Runs a git command that answers "no" by exiting with 1. Throws on any other failure. */
export async function askGit(checkout: Checkout, args: string[]): Promise<{ yes: boolean; stdout: Buffer }> {
  const result = await tryGit(checkout, args);
  if (result.code !== 0 && result.code !== 1) throw failure(checkout, args, result);
  return { yes: result.code === 0, stdout: result.stdout };
}

export async function tryGit(checkout: Checkout, args: string[], options: GitOptions = {}): Promise<ToolResult> {
  const more = options.asOperator ? [] : ((await checkout.settings?.(checkout.path, args[0])) ?? []);
  const call: ToolCall = {
    file: 'git',
    args: [
      '--no-pager',
      ...(options.asOperator ? [] : OUR_SETTINGS),
      ...more.flatMap((setting) => ['-c', setting]),
      ...args,
    ],
    cwd: checkout.path,
    env: environment(checkout, options),
    input: options.input ?? '',
    maxBytes: options.maxBytes ?? Infinity,
  };
  const result = await (checkout.run?.(call, options) ?? runTool(call, options.signal));
  return { ...result, stderr: plain(result.stderr).trim() };
}

export function failure(checkout: Checkout, args: string[], result: ToolResult): Error {
  return new Error(
    `git ${args[args[0] === '-c' ? 2 : 0]} failed in ${checkout.path}: ${result.stderr || plain(result.stdout.toString())}`,
  );
}

function environment(checkout: Checkout, options: GitOptions): Environment {
  const ours = {
    LC_ALL: 'C',
    GIT_LITERAL_PATHSPECS: '1',
    // Stop git from finding an outer repository if a worktree has lost its `.git`.
    GIT_CEILING_DIRECTORIES: dirname(checkout.path),
    // Drop relative PATH entries, such as `node_modules/.bin`, where an agent could put a `git`.
    PATH: checkout.env.PATH?.split(':').filter(isAbsolute).join(':') || undefined,
  };
  return {
    ...Object.fromEntries(Object.entries(checkout.env).filter(([name]) => !REDIRECTING.test(name))),
    ...(options.asOperator ? {} : ours),
    GIT_OPTIONAL_LOCKS: '0',
    GIT_TERMINAL_PROMPT: '0',
    GIT_EDITOR: ':',
    GIT_INDEX_FILE: options.index,
    ...options.env,
  };
}
