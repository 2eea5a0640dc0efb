import * as z from 'zod';
import { parseJson } from '../../system/json-file.ts';
import type { Sources, Suggestion } from './check.ts';

const Names = z.record(z.string(), z.unknown()).optional();
const Manifest = z.object({
  name: z.string().optional(),
  scripts: z.record(z.string(), z.string().catch('')).default({}),
  packageManager: z.string().optional(),
  dependencies: Names,
  devDependencies: Names,
  workspaces: z.unknown().optional(),
  main: z.unknown().optional(),
  exports: z.unknown().optional(),
});
type Manifest = z.infer<typeof Manifest>;

/** A package manager. `install` must keep the lock file. `each` runs a script in every package. */
type Tool = { name: string; locks: string[]; install: string; test: string; each(script: string): string };

const NPM: Tool = {
  name: 'npm',
  locks: ['package-lock.json', 'npm-shrinkwrap.json'],
  install: 'npm ci',
  test: 'npm test',
  each: (script) => `npm run ${script} --workspaces --if-present`,
};
const PNPM: Tool = {
  name: 'pnpm',
  locks: ['pnpm-lock.yaml'],
  install: 'pnpm install --frozen-lockfile',
  test: 'pnpm test',
  each: (script) => `pnpm -r run ${script}`,
};
const YARN: Tool = {
  name: 'yarn',
  locks: ['yarn.lock'],
  install: 'yarn install --frozen-lockfile',
  test: 'yarn test',
  // Use npm here, because `yarn workspaces run` fails at the first package that lacks the script.
  each: NPM.each,
};
const MODERN_YARN: Tool = {
  ...YARN,
  install: 'yarn install --immutable',
  each: (script) => `yarn workspaces foreach --all --topological-dev run ${script}`,
};
const BUN: Tool = {
  name: 'bun',
  locks: ['bun.lock', 'bun.lockb'],
  install: 'bun install --frozen-lockfile',
  test: 'bun run test',
  each: (script) => `bun run --filter "*" ${script}`,
};

export function forNode(sources: Sources): Suggestion | null {
  const { has, tracks, tracked, read } = sources;
  // Ignore an invalid package.json instead of failing, since the team's job may be to fix it.
  const manifestAt = (file: string): Manifest | undefined => Manifest.safeParse(parseJson(read(file))).data;
  const isPnpm = has('pnpm-workspace.yaml');
  const top = isPnpm && !has('package.json') ? Manifest.parse({}) : manifestAt('package.json');
  if (!top) return null;
  const isWorkspace = isPnpm || Boolean(top.workspaces);
  const packages = isWorkspace
    ? tracked.filter((file) => file.endsWith('/package.json')).flatMap((file) => manifestAt(file) ?? [])
    : [];
  if (![top, ...packages].some(hasTests)) return null;
  const tool = toolOf(sources, top);
  const test = hasTests(top) ? tool.test : tool.each('test');
  const buildsItself = /\b(build|turbo|nx)\b/.test(`${top.scripts.pretest} ${top.scripts.test}`);
  const build = top.scripts.build ? `${tool.name} run build` : tool.each('build');
  const check = !buildsItself && importsBuilt(packages) ? `${build} && ${test}` : test;
  if (dependenciesOf(top).length === 0 && !isWorkspace) return { check };
  if (tracks(...tool.locks)) return { setup: tool.install, check };
  return { setup: tool === NPM ? 'npm install --no-package-lock' : `${tool.name} install`, check };
}

function toolOf({ has }: Sources, { packageManager = '' }: Manifest): Tool {
  const isModern = has('.yarnrc.yml') || /^yarn@(?!1\.)/.test(packageManager);
  const tools = [PNPM, isModern ? MODERN_YARN : YARN, BUN, NPM];
  return (
    tools.find(({ name }) => packageManager.startsWith(`${name}@`)) ??
    tools.find(({ locks }) => has(...locks)) ??
    (has('pnpm-workspace.yaml') ? PNPM : NPM)
  );
}

function hasTests({ scripts: { test = '' } }: Manifest): boolean {
  return test.trim() !== '' && !test.includes('no test specified');
}

function dependenciesOf({ dependencies, devDependencies }: Manifest): string[] {
  return Object.keys({ ...dependencies, ...devDependencies });
}

/** Whether one package imports another's build output, which a fresh checkout lacks. */
function importsBuilt(packages: Manifest[]): boolean {
  const imported = new Set(packages.flatMap(dependenciesOf));
  return packages.some(
    ({ name = '', scripts, main, exports }) =>
      imported.has(name) && scripts.build && /"(\.\/)?(dist|lib|build|out)\//.test(JSON.stringify([main, exports])),
  );
}
