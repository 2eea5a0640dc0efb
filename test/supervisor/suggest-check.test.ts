import { execFileSync } from 'node:child_process';
import { symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { suggestCheck } from '../../src/supervisor/suggest/check.ts';
import { checkout, repository, temporaryFolder } from '../git/repository.ts';

const manifest = (fields) => ({ 'package.json': JSON.stringify({ scripts: { test: 'vitest' }, ...fields }) });
const needsInstall = manifest({ devDependencies: { vitest: '4' } });

async function guess(project, env = {}) {
  const suggestion = await suggestCheck({ path: project.path, env: { ...project.env, ...env } });
  return suggestion && [suggestion.setup, suggestion.check].filter(Boolean).join(' | ');
}

test.each([
  [null, {}],
  [null, { 'package.json': '{ broken' }],
  [null, manifest({ scripts: { test: 'echo "Error: no test specified" && exit 1' } })],
  ['npm test', manifest({})],
  ['pnpm test', manifest({ packageManager: 'pnpm@9.0.0' })],
  ['npm install --no-package-lock | npm test', needsInstall],
  ['npm ci | npm test', { ...needsInstall, 'package-lock.json': '' }],
  ['pnpm install --frozen-lockfile | pnpm test', { ...needsInstall, 'pnpm-lock.yaml': '' }],
  ['yarn install --frozen-lockfile | yarn test', { ...needsInstall, 'yarn.lock': '' }],
  ['yarn install --immutable | yarn test', { ...needsInstall, 'yarn.lock': '', '.yarnrc.yml': '' }],
  ['bun install --frozen-lockfile | bun run test', { ...needsInstall, 'bun.lock': '' }],
  ['cargo fetch | cargo test', { 'Cargo.toml': '', ...manifest({ scripts: {} }) }],
  ['go mod download | go test ./...', { 'go.mod': '' }],
  ['mix deps.get | mix test', { 'mix.exs': '' }],
  [null, { 'requirements.txt': 'requests' }],
  ['python3 -m pytest', { 'pyproject.toml': '', 'tests/test_a.py': '' }],
  ['python3 manage.py test', { 'manage.py': '' }],
  ['make -B test', { Makefile: 'check:\n\ttrue\nlint test: all\n\ttrue\n' }],
  [
    'make deps | make test',
    { Makefile: '.PHONY: deps \\\r\n  test\r\ninstall:\n\ttrue\ndeps:\n\ttrue\ntest:\n\ttrue\n' },
  ],
  [
    'python3 -m venv .venv && .venv/bin/pip install -r requirements.txt -e . pytest | .venv/bin/python -m pytest',
    { 'requirements.txt': 'pytest', 'setup.py': '' },
  ],
  ['make -B check', { Makefile: 'test := 1\n.PHONY: test\ncheck:\n\techo test: yes\n' }],
])('outside git, suggests %s', async (command, files) => {
  const project = checkout(temporaryFolder(), { PATH: process.env.PATH });
  project.write(files);
  expect(await guess(project)).toBe(command);
});

const GIT = execFileSync('sh', ['-c', 'command -v git'], { encoding: 'utf8' }).trim();
const json = (fields) => JSON.stringify(fields);
const member = { 'packages/a/package.json': json({ name: 'a', scripts: { test: 'vitest' } }) };
const built = {
  'packages/a/package.json': json({ name: 'a', main: 'dist/a.js', scripts: { build: 'tsc' } }),
  'packages/b/package.json': json({ dependencies: { a: '*' }, scripts: { test: 'vitest' } }),
};
const pnpm = { 'package.json': '{}', 'pnpm-workspace.yaml': '', 'pnpm-lock.yaml': '' };
const pyproject = (text: string) => ({ 'pyproject.toml': `[build-system]\n${text}\n[tool.pytest]\n` });
const UNITTEST = 'import unittest\nclass TestA(unittest.TestCase):\n    def test_a(self): pass\n';
const UV = { 'uv.lock': 'name = "pytest"' };
const POETRY = 'POETRY_VIRTUALENVS_IN_PROJECT=true poetry';
const NEW_VENV = 'python3 -m venv .venv && .venv/bin/pip install';
const venv = (place: string, ...programs: string[]) =>
  Object.fromEntries(
    ['pyvenv.cfg', 'bin/python', ...programs.map((name) => `bin/${name}`)].map((file) => [`${place}/${file}`, '']),
  );

/** The guess for a repository that tracks `files`, and has `untracked` in or beside it. Paths in `env` are from its top. */
async function guessIn(files, untracked = {}, env: Record<string, string> = {}) {
  const project = repository();
  project.write(files);
  project.git('add', '-A');
  project.write(untracked);
  const paths = Object.entries(env).map(([name, value]) => [name, value.replace(/^(?=\.)/, `${project.path}/`)]);
  // Only git, so that this machine's uv or Poetry changes nothing.
  project.write({ '../bin/.keep': '' });
  symlinkSync(GIT, join(project.env.HOME, 'bin/git'));
  return guess(project, { PATH: join(project.env.HOME, 'bin'), ...Object.fromEntries(paths) });
}

test.each([
  ['pnpm install --frozen-lockfile | pnpm -r run test', { ...pnpm, ...member }],
  ['pnpm install | pnpm -r run test', { 'pnpm-workspace.yaml': '', ...member }],
  [null, { ...pnpm, 'packages/a/package.json': '{}' }],
  [null, { 'package.json': '{}', ...member }],
  ['pnpm install --frozen-lockfile | pnpm -r run build && pnpm -r run test', { ...pnpm, ...built }],
  [
    'pnpm install --frozen-lockfile | pnpm run build && pnpm test',
    { ...pnpm, ...built, ...manifest({ scripts: { build: 'tsc -b', test: 'vitest' } }) },
  ],
  [
    'pnpm install --frozen-lockfile | pnpm test',
    { ...pnpm, ...built, ...manifest({ scripts: { pretest: 'pnpm build', test: 'vitest' } }) },
  ],
  [
    'npm ci | npm run test --workspaces --if-present',
    { 'package.json': json({ workspaces: ['packages/*'] }), 'package-lock.json': '', ...member },
  ],
  ['npm install --no-package-lock | npm test', needsInstall, { 'package-lock.json': '' }],
  ['cargo fetch | cargo test --workspace', { 'Cargo.toml': '[package]\n[workspace]\n' }],
  ['cargo fetch | cargo test', { 'Cargo.toml': '[workspace]\ndefault-members = ["a"]\n' }],
  ['go mod download | modules=$(go list -m -f "{{.Path}}/...") && go test $modules', { 'go.work': '' }],
  ['go mod download | go test ./...', { 'go.mod': '' }, { 'go.work': '' }],
  ['go test ./...', { 'go.mod': '', 'vendor/modules.txt': '' }],
])('in a repository, suggests %s', async (command, files, untracked?) => {
  expect(await guessIn(files, untracked)).toBe(command);
});

test.each([
  ['python -m pytest', venv('../venv', 'pytest'), { VIRTUAL_ENV: '../venv' }],
  ['python -m pytest', { ...venv('../venv', 'pytest'), ...venv('.venv', 'pytest') }, { VIRTUAL_ENV: '../venv' }],
  ['.venv/bin/python -m pytest', venv('.venv', 'pytest'), { VIRTUAL_ENV: './.venv' }],
  ['venv/bin/python -m pytest', venv('venv', 'pytest'), {}],
  ['python -m pytest', venv('../conda', 'pytest'), { CONDA_PREFIX: '../conda', CONDA_DEFAULT_ENV: 'shop' }],
  [
    `${NEW_VENV} -e . pytest | .venv/bin/python -m pytest`,
    venv('../conda', 'pytest'),
    { CONDA_PREFIX: '../conda', CONDA_DEFAULT_ENV: 'base' },
  ],
  [`${NEW_VENV} -e . pytest | .venv/bin/python -m pytest`, venv('../venv'), { VIRTUAL_ENV: '../venv' }],
])("with the operator's own packages, suggests %s", async (command, untracked, env) => {
  expect(await guessIn(pyproject(''), untracked, env)).toBe(command);
});

test.each([
  ['python -m pip install --no-deps -e .', ['pip'], pyproject('version-file = "a/_version.py"')],
  ['uv pip install --no-deps -e .', [], { ...pyproject('requires = ["maturin"]'), 'Cargo.toml': '' }],
])('where an install makes sources, suggests %s', async (setup, programs, files) => {
  const theirs = venv('.venv', 'pytest', ...programs);
  expect(await guessIn(files, theirs, { VIRTUAL_ENV: './.venv' })).toBe(`${setup} | python -m pytest`);
});

const tools = { '../bin/uv': '', '../bin/poetry': '' };

test.each([
  ['python3 -m unittest', { 'setup.cfg': '', 'tests/__init__.py': '', 'tests/test_a.py': UNITTEST }],
  ['python3 -m unittest discover -s tests', { 'setup.cfg': '', 'tests/test_a.py': UNITTEST }],
  ['python3 -m pytest', { 'setup.cfg': '', 'tests/test_a.py': UNITTEST, 'tests/more/test_b.py': UNITTEST }],
  ['python3 -m pytest', { 'setup.cfg': '', 'test_a.py': UNITTEST, 'test_b.py': 'def test_b(): pass' }],
  ['make -B test', { 'requirements.txt': '', 'tests/a.c': '', Makefile: 'test:\n' }],
  ['python3 -m pytest', { 'manage.py': '', 'setup.cfg': '[tool:pytest]\nDJANGO_SETTINGS_MODULE = a' }],
  [
    `${NEW_VENV} -e ".[tests]" pytest | .venv/bin/python -m pytest`,
    pyproject('[project.optional-dependencies]\ndocs = []\ntests = [\n  "mock",\n]'),
  ],
  [
    `${NEW_VENV} -r requirements/test.txt -e ".[dev]" pytest | .venv/bin/python -m pytest`,
    { 'setup.py': 'setup(extras_require={"dev": ["pytest"]})', 'requirements/test.txt': '' },
  ],
  [
    'python3 -m venv --upgrade-deps .venv && .venv/bin/pip install -e . --group test pytest | .venv/bin/python -m pytest',
    pyproject('[dependency-groups]\ndev = []\ntest = []'),
  ],
  ['uv sync --locked | uv run pytest', { ...pyproject('[dependency-groups]\ndev = []'), ...UV }, tools],
  ['uv sync --locked | uv run --with pytest pytest', { ...pyproject(''), 'uv.lock': '' }, tools],
  [
    'uv sync --locked --all-packages --extra test --group tests | uv run pytest',
    {
      ...pyproject('[project.optional-dependencies]\ntest = []\n[dependency-groups]\ntests = []\n[tool.uv.workspace]'),
      ...UV,
    },
    tools,
  ],
  ['.venv/bin/python -m pytest', { ...pyproject(''), ...UV }, venv('.venv', 'pytest')],
  ['.venv/bin/python -m pytest', pyproject(''), { ...UV, ...tools, ...venv('.venv', 'pytest') }],
  [
    `${POETRY} install --with test | ${POETRY} run pytest`,
    { ...pyproject('[tool.poetry.group.test]\noptional = true'), 'poetry.lock': '' },
    tools,
  ],
])('for Python, suggests %s', async (command, files, untracked?) => {
  expect(await guessIn(files, untracked)).toBe(command);
});
