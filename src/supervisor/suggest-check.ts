import { existsSync, readFileSync, statSync } from 'node:fs';
import { join } from 'node:path';
import * as z from 'zod';

const Names = z.record(z.string(), z.unknown()).optional();
const Manifest = z.object({
  scripts: z.object({ test: z.string() }),
  packageManager: z.string().optional(),
  dependencies: Names,
  devDependencies: Names,
  workspaces: z.unknown().optional(),
});

/** `install` is for a project with a lock file, which a check must not rewrite. */
const NPM = { name: 'npm', locks: ['package-lock.json', 'npm-shrinkwrap.json'], install: 'npm ci', test: 'npm test' };
const PACKAGE_MANAGERS = [
  { name: 'pnpm', locks: ['pnpm-lock.yaml'], install: 'pnpm install --frozen-lockfile', test: 'pnpm test' },
  { name: 'yarn', locks: ['yarn.lock'], install: 'yarn install --frozen-lockfile', test: 'yarn test' },
  { name: 'bun', locks: ['bun.lock', 'bun.lockb'], install: 'bun install --frozen-lockfile', test: 'bun run test' },
  NPM,
];

/** The command that a project's build files imply for testing it in a fresh worktree. */
export function suggestCheck(root: string): string | null {
  const fixed = (file: string, command: string): string | null => (has(root, file) ? command : null);
  return (
    nodeCheck(root) ??
    fixed('Cargo.toml', 'cargo test') ??
    fixed('go.mod', 'go test ./...') ??
    fixed('mix.exs', 'mix deps.get && mix test') ??
    pythonCheck(root) ??
    makeCheck(root)
  );
}

function nodeCheck(root: string): string | null {
  const manifest = Manifest.safeParse(parseJson(read(root, 'package.json'))).data;
  if (!manifest?.scripts.test.trim() || manifest.scripts.test.includes('no test specified')) return null;
  const tool =
    PACKAGE_MANAGERS.find(({ name }) => manifest.packageManager?.startsWith(`${name}@`)) ??
    PACKAGE_MANAGERS.find(({ locks }) => has(root, ...locks)) ??
    NPM;
  const dependencies = Object.keys({ ...manifest.dependencies, ...manifest.devDependencies });
  if (dependencies.length === 0 && !manifest.workspaces && !has(root, 'pnpm-workspace.yaml')) return tool.test;
  if (!has(root, ...tool.locks))
    return `${tool === NPM ? 'npm install --no-package-lock' : `${tool.name} install`} && ${tool.test}`;
  const isModernYarn = tool.name === 'yarn' && has(root, '.yarnrc.yml');
  return `${isModernYarn ? 'yarn install --immutable' : tool.install} && ${tool.test}`;
}

function pythonCheck(root: string): string | null {
  if (has(root, 'manage.py') && !has(root, 'pytest.ini', 'conftest.py')) return 'python3 manage.py test';
  const settings = ['pyproject.toml', 'setup.py', 'setup.cfg', 'requirements.txt', 'requirements-dev.txt', 'tox.ini'];
  const namesPytest =
    has(root, 'pytest.ini', 'conftest.py') || settings.some((file) => /pytest/.test(read(root, file)));
  if (!namesPytest && !(has(root, ...settings) && has(root, 'tests', 'test'))) return null;
  if (has(root, 'uv.lock')) return namesPytest ? 'uv run pytest' : 'uv run --with pytest pytest';
  if (has(root, 'poetry.lock')) return 'poetry install && poetry run pytest';
  return 'python3 -m pytest';
}

function makeCheck(root: string): string | null {
  const makefile = ['GNUmakefile', 'makefile', 'Makefile'].map((file) => read(root, file)).find(Boolean) ?? '';
  const targets = [...makefile.matchAll(/^([^\s#:=][^\n#:=]*)::?(?![:=])/gm)].flatMap((rule) => rule[1]?.split(/\s+/));
  const target = ['test', 'check'].find((name) => targets.includes(name));
  return target ? `make ${target}` : null;
}

function has(root: string, ...files: string[]): boolean {
  return files.some((file) => existsSync(join(root, file)));
}

function read(root: string, file: string): string {
  const path = join(root, file);
  return statSync(path, { throwIfNoEntry: false })?.isFile() ? new TextDecoder().decode(readFileSync(path)) : '';
}

/** A manifest that is broken implies no check; mending it may well be the goal. */
function parseJson(text: string): unknown {
  try {
    return JSON.parse(text);
  } catch {
    return null;
  }
}
