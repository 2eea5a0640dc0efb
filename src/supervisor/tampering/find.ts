import { normalize } from 'node:path';
import * as z from 'zod';
import { type Patch, readPatch } from '../../git/changed-lines.ts';
import type { Checkout } from '../../git/git.ts';
import { textAt } from '../../git/history.ts';
import { messageOf } from '../../protocol/refusal.ts';
import { headline } from '../../protocol/text.ts';
import { parseJson } from '../../system/json-file.ts';
import { runOnThread } from '../threads.ts';
import { holdsTests, type TestChanges } from './tests.ts';

const TIMEOUT_MS = 60_000;

const Found = z.object({ weakened: z.array(z.string()), rewritten: z.array(z.string()) });

/**
 * Lists how a commit may have weakened the tests or the check command. `project` must be the
 * operator's checkout, so that an agent's `.gitattributes` cannot hide lines of the diff.
 */
export async function findTampering(
  project: Checkout,
  from: string,
  to: string,
  checks: string[],
  search: (patch: Patch) => Promise<TestChanges> = searchOnThread,
): Promise<{ tampering: string[]; rewritten: string[] }> {
  const patch = await readPatch(project, from, to);
  const files = [...new Set(patch.files.flatMap(({ was, path }) => [was, path]))].filter((file) => file !== null);
  const { weakened, rewritten } = files.some(holdsTests)
    ? await search(patch).catch(unsearched)
    : { weakened: [], rewritten: [] };
  const tampering = [
    ...(patch.cut ? ['has a diff of over 8 MB, and the rest was not searched for weakened tests'] : []),
    ...(await changedChecks(project, { from, to, files }, checks)),
    ...weakened,
  ];
  return { tampering, rewritten };
}

/** Searches a patch for weakened tests on a thread, since a large patch would freeze every pane for seconds. */
export async function searchOnThread(patch: Patch, timeoutMs = TIMEOUT_MS): Promise<TestChanges> {
  return Found.parse(await runOnThread('tampering', patch, timeoutMs));
}

function unsearched(error: unknown): TestChanges {
  const why = headline(messageOf(error), 120);
  return { weakened: [`changes tests, and the search for weakened ones failed (${why})`], rewritten: [] };
}

const RUNNER_CONFIG =
  /(^|\/)((vitest|jest|playwright|cypress|karma|ava)\.(config|conf|workspace)\.\w+|\.mocharc\.\w+|\.rspec|conftest\.py|(pytest|tox)\.ini|noxfile\.py|phpunit\.xml(\.dist)?)$/;

const RECIPES = new Map([
  ['make', ['Makefile', 'makefile', 'GNUmakefile']],
  ['just', ['justfile', 'Justfile']],
  ['rake', ['Rakefile']],
  ['task', ['Taskfile.yml', 'Taskfile.yaml']],
]);

const INTERPRETER = /^(\.|source|(ba|da|z)?sh|node|tsx|bun|python[\d.]*|ruby|perl|php)$/;
const PACKAGE_MANAGER = /^(npm|pnpm|yarn|bun|npm-run-all|run-[sp])$/;

const Manifest = z.object({ scripts: z.record(z.string(), z.string()) });

async function changedChecks(
  checkout: Checkout,
  { from, to, files }: { from: string; to: string; files: string[] },
  commands: string[],
): Promise<string[]> {
  if (commands.length === 0) return [];
  const hasScripts = commands.some((command) => wordsOf(command).some((word) => PACKAGE_MANAGER.test(word)));
  const before = hasScripts ? await scriptsAt(checkout, from) : new Map<string, string>();
  const after = hasScripts && files.includes('package.json') ? await scriptsAt(checkout, to) : before;
  const lines = new Set(commands);
  const scripts = new Set<string>();
  for (const line of lines) {
    const words = wordsOf(line);
    if (!words.some((word) => PACKAGE_MANAGER.test(word))) continue;
    for (const name of words.flatMap((word) => [word, `pre${word}`, `post${word}`])) {
      scripts.add(name);
      lines.add(before.get(name) ?? '');
    }
  }
  const programs = new Set([...lines].flatMap(programsOf));
  return [
    ...[...scripts]
      .filter((name) => before.get(name) !== after.get(name))
      .map((name) => `changes the script "${headline(name)}" in package.json, which the check runs`),
    ...files
      .filter((file) => programs.has(file) || RUNNER_CONFIG.test(file))
      .map((file) => `changes ${headline(file, 120)}, which is part of the check`),
  ];
}

function programsOf(line: string): string[] {
  return line.split(/[;&|()\n]+/).flatMap((command) => {
    const [program = '', script = ''] = wordsOf(command).filter((word) => !/^(-|\w+=|(exec|env|npx)$)/.test(word));
    const files = [program, ...(INTERPRETER.test(program) ? [script] : []), ...(RECIPES.get(program) ?? [])];
    return files.map((file) => normalize(file));
  });
}

function wordsOf(line: string): string[] {
  return line.match(/[^\s'";&|()]+/g) ?? [];
}

async function scriptsAt(checkout: Checkout, commit: string): Promise<Map<string, string>> {
  const text = await textAt(checkout, commit, 'package.json');
  return new Map(Object.entries(Manifest.safeParse(parseJson(text)).data?.scripts ?? {}));
}
