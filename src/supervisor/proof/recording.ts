import { existsSync, lstatSync } from 'node:fs';
import { mkdir, readdir, readFile, realpath, rm, symlink, writeFile } from 'node:fs/promises';
import { isAbsolute, join, relative } from 'node:path';
import * as z from 'zod';
import { tryGit } from '../../git/git.ts';
import { readable, splitPaths } from '../../git/paths.ts';
import type { Variables } from '../../store/environment-files.ts';
import { ifPresent, writeWhole } from '../../system/files.ts';
import { parseJson } from '../../system/json-file.ts';
import { packagePath } from '../../system/package.ts';
import type { Project } from '../../system/project.ts';
import { dispatchedFrom } from '../environment/environment.ts';
import { toolsFolder } from '../environment/tools.ts';
import type { Runtime } from '../runtime.ts';
import { hideEnvironment } from '../secrets.ts';
import { runOnThread } from '../threads.ts';
import { type Order, type RunResult, runCommand } from '../worktrees/run.ts';
import { FOLDER_VARIABLE, SELECTION_FILE, type Selected, type TestResult } from './recorder/record.ts';

// A check is any shell command, and is never rewritten. Its environment makes each test runner that it starts load the
// recorder, which writes the result of each test to a folder.

const Result: z.ZodType<TestResult> = z.object({
  runner: z.string(),
  file: z.string(),
  name: z.array(z.string()),
  variant: z.string().optional(),
  isDoctest: z.boolean().optional(),
  status: z.enum(['passed', 'failed', 'skipped']),
  asserted: z.boolean().optional(),
});

const Recording = z.object({
  /** Each `file` is relative to the checkout. */
  tests: z.array(Result),
  seconds: z.number(),
  passed: z.boolean(),
  /** The output says that a build tool replayed some results from its cache. */
  isReplayed: z.boolean(),
});
export type Recording = z.infer<typeof Recording>;

/** What Nx, Turborepo and Gradle print when they skip a task whose result they have cached. */
const REPLAYED = /\[(local|remote) cache\]|from the cache instead of running|cache hit, |:test (UP-TO-DATE|FROM-CACHE)/;

/** The programs that cannot be reached through a variable alone. See `hooks/recorder/wrapper.sh`. */
const WRAPPED = ['go', 'cargo', 'python', 'python3', 'pytest', 'coverage', 'uv', 'poetry'];

/** A longer report or output is not read, and its tests count as not recorded. */
const MAX_BYTES = 64 * 1024 * 1024;

const REPORTS_TIMEOUT_MS = 60_000;

/** Runs a check and records its tests. With `selected`, runners that can do so run only those tests or their files. */
export async function runRecorded(
  runtime: Runtime,
  order: Order,
  selected: Selected[] | null = null,
): Promise<RunResult & { recording: Recording }> {
  const { team } = runtime;
  const [folder, root] = [join(toolsFolder(team.project, order.path), 'recording'), await realpath(order.path)];
  await rm(folder, { recursive: true, force: true });
  await mkdir(join(folder, 'wrappers'), { recursive: true });
  const selection = selected?.map(({ runner, file, name }) => ({ runner, file: join(root, file), name }));
  if (selection) await writeFile(join(folder, SELECTION_FILE), JSON.stringify(selection));
  const started = Date.now();
  let output = '';
  const result = await runCommand(runtime, {
    ...order,
    extend: async (env) => withRecorder(folder, (await order.extend?.(env)) ?? env),
    onOutput(text) {
      if (output.length < MAX_BYTES) output += text;
    },
  });
  const names = (await readdir(folder).catch(() => [])).filter((name) => name.endsWith('.jsonl'));
  const lines = (await textsOf(names, folder)).join('\n').replaceAll(`file://${root}/`, '').replaceAll(`${root}/`, '');
  // A test's name can include a secret from the environment, as a parameter.
  const hide = (text: string): string => hideEnvironment(text, dispatchedFrom(team, order));
  const own = hide(lines)
    .split('\n')
    .flatMap((line) => (line && Result.safeParse(parseJson(line)).data) || []);
  const tests = names.length > 0 ? own : await reportedTests(runtime, root, started, output, hide);
  const recording = { tests, seconds: result.seconds, passed: result.passed, isReplayed: REPLAYED.test(output) };
  return { ...result, recording };
}

async function withRecorder(folder: string, env: Variables): Promise<Variables> {
  const { PATH = '', PYTHONPATH = '', NODE_OPTIONS = '' } = env;
  // Wrap only programs that are installed, or a script that looks for one would find our wrapper.
  for (const name of WRAPPED.filter((each) => PATH.split(':').some((place) => existsSync(join(place, each)))))
    await symlink(packagePath('hooks/recorder/wrapper.sh'), join(folder, 'wrappers', name));
  const site = packagePath('hooks/python/site');
  return {
    ...env,
    [FOLDER_VARIABLE]: folder,
    NEXUS_NODE: process.execPath,
    NEXUS_PACKAGE: packagePath(),
    PATH: `${join(folder, 'wrappers')}:${PATH}`,
    PYTHONPATH: PYTHONPATH.split(':').includes(site) ? PYTHONPATH : [site, PYTHONPATH].filter(Boolean).join(':'),
    NODE_OPTIONS: `--require ${JSON.stringify(packagePath('dist/recorder.cjs'))} ${NODE_OPTIONS}`.trim(),
  };
}

/** Reads TAP or JUnit XML from a check's output, and JUnit XML from the files that it wrote. */
async function reportedTests(
  { team }: Runtime,
  root: string,
  since: number,
  output: string,
  hide: (text: string) => string,
): Promise<TestResult[]> {
  const args = ['ls-files', '-z', '--others', '--exclude=node_modules', '--exclude=.venv', '--', '*.xml'];
  const listed = await tryGit(team.checkout(root), args, { env: { GIT_LITERAL_PATHSPECS: '0' } });
  // A file's time comes from a coarser clock than `Date.now()`.
  const isNew = (name: string): boolean => (ifPresent(() => lstatSync(join(root, name)).mtimeMs) ?? 0) > since - 20;
  const files = await textsOf(splitPaths(listed.stdout).map(readable).filter(isNew), root);
  const reports = [...files, output].filter((text) => /<testcase\b|^(not )?ok\b/m.test(text)).map(hide);
  if (reports.length === 0) return [];
  const tests = z.array(Result).parse(await runOnThread('proof', { reports }, REPORTS_TIMEOUT_MS));
  return tests.map((test) => ({ ...test, file: isAbsolute(test.file) ? relative(root, test.file) : test.file }));
}

/** Reads files that a check wrote. It may have left a link or a pipe there, so only regular files are read. */
function textsOf(names: string[], folder: string): Promise<string[]> {
  const isReadable = (path: string): boolean => {
    const stats = ifPresent(() => lstatSync(path));
    return stats?.isFile() === true && stats.size < MAX_BYTES;
  };
  const paths = names.map((name) => join(folder, name)).filter(isReadable);
  return Promise.all(paths.map((path) => readFile(path, 'utf8')));
}

/** As many recordings are kept as passing checks are cached. */
const KEPT = 128;

function cacheFolder({ state }: Project): string {
  return join(state, 'recordings');
}

/** Returns the recording of the check whose cache key is `key`, if it is still kept. */
export async function cachedRecording(project: Project, key: string): Promise<Recording | undefined> {
  const [text = ''] = await textsOf([key], cacheFolder(project));
  return Recording.safeParse(parseJson(text)).data;
}

export async function cacheRecording(project: Project, key: string, recording: Recording): Promise<void> {
  writeWhole(join(cacheFolder(project), key), JSON.stringify(recording));
  await dropRecordings(project, KEPT);
}

export async function dropRecordings(project: Project, kept = 0): Promise<void> {
  const folder = cacheFolder(project);
  const names = await readdir(folder).catch(() => []);
  if (names.length <= kept) return;
  const dated = names.map((name) => ({ name, at: ifPresent(() => lstatSync(join(folder, name)).mtimeMs) ?? 0 }));
  for (const { name } of dated.sort((one, other) => other.at - one.at).slice(kept))
    await rm(join(folder, name), { force: true });
}
