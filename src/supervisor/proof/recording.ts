import { lstatSync } from 'node:fs';
import { readdir, realpath, rm } from 'node:fs/promises';
import { isAbsolute, join, relative } from 'node:path';
import * as z from 'zod';
import { ifPresent, writeWhole } from '../../system/files.ts';
import { parseJson } from '../../system/json-file.ts';
import type { Project } from '../../system/project.ts';
import { dispatchedFrom } from '../environment/environment.ts';
import { toolsFolder } from '../environment/tools.ts';
import type { Runtime } from '../runtime.ts';
import { hideEnvironment } from '../secrets.ts';
import { runOnThread } from '../threads.ts';
import { type Order, type RunResult, runCommand } from '../worktrees/run.ts';
import type { Selected, TestResult } from './recorder/record.ts';
import { MAX_BYTES, newReports, recordedLines, textsOf } from './recording-files.ts';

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

const REPORTS_TIMEOUT_MS = 60_000;

/** Runs a check and records its tests. With `selected`, runners that can do so run only those tests or their files. */
export async function runRecorded(
  runtime: Runtime,
  order: Order,
  selected: Selected[] | null = null,
): Promise<RunResult & { recording: Recording }> {
  const { team } = runtime;
  const [folder, root] = [join(toolsFolder(team.project, order.path), 'recording'), await realpath(order.path)];
  const selection =
    selected && JSON.stringify(selected.map(({ runner, file, name }) => ({ runner, file: join(root, file), name })));
  const started = Date.now();
  let output = '';
  const { remote, ...result } = await runCommand(runtime, {
    ...order,
    recording: { folder, selection },
    onOutput(text) {
      if (output.length < MAX_BYTES) output += text;
    },
  });
  const results = remote?.results ?? (await recordedLines(folder));
  const lines = results.join('\n').replaceAll(`file://${root}/`, '').replaceAll(`${root}/`, '');
  // A test's name can include a secret from the environment, as a parameter.
  const hide = (text: string): string => hideEnvironment(text, dispatchedFrom(team, order));
  const own = hide(lines)
    .split('\n')
    .flatMap((line) => (line && Result.safeParse(parseJson(line)).data) || []);
  const files = results.length > 0 ? [] : (remote?.reports ?? (await newReports(team.checkout(root), started)));
  const tests = results.length > 0 ? own : await reportedTests(root, [...files, output].map(hide));
  const recording = { tests, seconds: result.seconds, passed: result.passed, isReplayed: REPLAYED.test(output) };
  return { ...result, recording };
}

/** Reads TAP or JUnit XML from a check's output, and JUnit XML from the files that it wrote. */
async function reportedTests(root: string, texts: string[]): Promise<TestResult[]> {
  const reports = texts.filter((text) => /<testcase\b|^(not )?ok\b/m.test(text));
  if (reports.length === 0) return [];
  const tests = z.array(Result).parse(await runOnThread('proof', { reports }, REPORTS_TIMEOUT_MS));
  return tests.map((test) => ({ ...test, file: isAbsolute(test.file) ? relative(root, test.file) : test.file }));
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
