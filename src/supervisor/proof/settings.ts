import { basename, normalize } from 'node:path';
import * as z from 'zod';
import type { Checkout } from '../../git/git.ts';
import { textAt } from '../../git/history.ts';
import { parseJson } from '../../system/json-file.ts';

// Finds the files, scripts and settings that decide what a check runs.

const RUNNER_CONFIG =
  /(^|\/)((vite|vitest|jest|playwright|cypress|karma|ava)\.(config|conf|workspace|setup)\.[\w.]+|\.mocharc\.\w+|\.rspec|\.npmrc|\.cargo\/config(\.toml)?|conftest\.py|\.?(pytest|tox)\.(ini|toml)|noxfile\.py|phpunit\.xml(\.dist)?)$/;

const RECIPES = new Map([
  ['make', ['Makefile', 'makefile', 'GNUmakefile']],
  ['just', ['justfile', 'Justfile']],
  ['rake', ['Rakefile']],
  ['task', ['Taskfile.yml', 'Taskfile.yaml']],
]);

const INTERPRETER = /^(\.|source|(ba|da|z)?sh|node|tsx|bun|python[\d.]*|ruby|perl|php)$/;
const PACKAGE_MANAGER = /^(npm|pnpm|yarn|bun|npm-run-all|run-[sp])$/;

const Manifest = z.object({ scripts: z.record(z.string(), z.string()) });

/** Finds the scripts of package.json that the check `commands` run at a commit, and the files that they consist of. */
export async function checkFiles(
  checkout: Checkout,
  commit: string,
  commands: string[],
): Promise<{ scripts: Map<string, string | undefined>; includes(path: string): boolean }> {
  const hasScripts = commands.some((command) => wordsOf(command).some((word) => PACKAGE_MANAGER.test(word)));
  const defined = hasScripts ? await scriptsAt(checkout, commit) : new Map<string, string>();
  const lines = new Set(commands);
  const scripts = new Map<string, string | undefined>();
  for (const line of lines) {
    const words = wordsOf(line);
    if (!words.some((word) => PACKAGE_MANAGER.test(word))) continue;
    for (const name of words.flatMap((word) => [word, `pre${word}`, `post${word}`])) {
      scripts.set(name, defined.get(name));
      lines.add(defined.get(name) ?? '');
    }
  }
  const programs = new Set([...lines].flatMap(programsOf));
  return { scripts, includes: (path) => programs.has(path) || RUNNER_CONFIG.test(path) };
}

/** The keys of package.json, and the sections of pyproject.toml and setup.cfg, that configure a test runner. */
const RUNNER_KEYS = ['scripts', 'jest', 'mocha', 'ava', 'tap'];
const RUNNER_SECTION = /^\[tool[.:]pytest.*\r?\n(?:(?!\[).*(?:\r?\n|$))*/gm;

/** Returns a manifest's `text` with the test settings of `other`, or null if their settings are the same. */
export function withRunnerSettings(path: string, text: string, other: string): string | null {
  if (basename(path) === 'package.json') {
    const [own = {}, theirs = {}] = [text, other].map(
      (each) => z.record(z.string(), z.unknown()).safeParse(parseJson(each.trim())).data,
    );
    const settings = Object.fromEntries(RUNNER_KEYS.map((key) => [key, theirs[key]]));
    const mixed = JSON.stringify({ ...own, ...settings }, null, 2);
    return mixed === JSON.stringify(own, null, 2) ? null : `${mixed}\n`;
  }
  const sections = (each: string): string => (each.match(RUNNER_SECTION) ?? []).join('\n').trim();
  if (!/(pyproject\.toml|setup\.cfg)$/.test(path) || sections(text) === sections(other)) return null;
  return `${text.replace(RUNNER_SECTION, '')}\n${sections(other)}\n`;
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

export async function scriptsAt(checkout: Checkout, commit: string): Promise<Map<string, string>> {
  const text = await textAt(checkout, commit, 'package.json');
  return new Map(Object.entries(Manifest.safeParse(parseJson(text)).data?.scripts ?? {}));
}
