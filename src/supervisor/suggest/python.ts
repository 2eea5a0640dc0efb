import { existsSync } from 'node:fs';
import { basename, dirname, isAbsolute, join } from 'node:path';
import { venvsIn } from '../environment/python.ts';
import { realPlace } from '../environment/redirect.ts';
import type { Sources, Suggestion } from './check.ts';

const SETTINGS = ['pyproject.toml', 'setup.py', 'setup.cfg', 'tox.ini'];
const FOR_TESTS = ['test', 'tests', 'testing', 'dev'];
const REQUIREMENTS = [
  'requirements.txt',
  ...FOR_TESTS.flatMap((name) => [
    `requirements-${name}.txt`,
    `requirements_${name}.txt`,
    `${name}-requirements.txt`,
    `requirements/${name}.txt`,
  ]),
];

/** Matches settings that make an install generate files, such as a compiled extension. */
const GENERATES =
  /\b(ext[-_]modules|cffi_modules|maturin|mesonpy|scikit[-_]build|setuptools[-_]rust|write_to|version[-_]file|hatch\.build\.hooks)\b/;

/**
 * Suggests uv or Poetry if there is a lock file, since they also install packages that agents add.
 * Otherwise suggests the operator's venv, or else a new venv.
 */
export function forPython(sources: Sources): Suggestion | null {
  const run = runnerOf(sources);
  return run ? (fromLock(sources, run) ?? fromTheirs(sources, run) ?? fromNewVenv(sources, run)) : null;
}

const PYTEST = '-m pytest';

function runnerOf(sources: Sources): string | null {
  const { has, read, tracked } = sources;
  if (has('pytest.ini', 'conftest.py')) return PYTEST;
  const settings = settingsOf(sources);
  if (has('manage.py')) return /pytest[-_]django|DJANGO_SETTINGS_MODULE/.test(settings) ? PYTEST : 'manage.py test';
  if (settings.includes('pytest')) return PYTEST;
  const tests = tracked.filter((file) => /(^|\/)(test[^/]*|[^/]*_test)\.py$/.test(file));
  // Require Python project files, since other projects may also have a few Python scripts.
  const isPython = has(...SETTINGS, ...REQUIREMENTS) || venvsIn(sources.root).length > 0;
  if (!isPython || (tests.length === 0 && (tracked.length > 0 || !has('tests', 'test')))) return null;
  const isUnittest = (file: string): boolean =>
    basename(file).startsWith('test') && !/^(async )?def test|^class Test\w*:|\bpytest\b/m.test(read(file));
  if (tests.length === 0 || !tests.every(isUnittest)) return PYTEST;
  // Use unittest only if it can find every test file. It searches only packages, and before Python
  // 3.12 it passes if it finds no tests.
  const reaches = (start: string, folder: string): boolean =>
    folder === start || (folder !== '.' && has(join(folder, '__init__.py')) && reaches(start, dirname(folder)));
  const start = ['.', 'tests', 'test'].find((each) => tests.every((file) => reaches(each, dirname(file))));
  if (!start) return PYTEST;
  return start === '.' ? '-m unittest' : `-m unittest discover -s ${start}`;
}

function fromLock(sources: Sources, run: string): Suggestion | null {
  const { tracks, read, env } = sources;
  const isInstalled = (tool: string): boolean =>
    (env.PATH ?? '').split(':').some((folder) => isAbsolute(folder) && existsSync(join(folder, tool)));
  const test = run === PYTEST ? 'pytest' : `python ${run}`;
  const [extra, group] = [extraOf(sources), groupOf(sources)];
  const withGroup = group && group !== 'dev';
  if (tracks('uv.lock') && isInstalled('uv')) {
    const options = [
      /^\[tool\.uv\.workspace\]/m.test(read('pyproject.toml')) && '--all-packages',
      extra && `--extra ${extra}`,
      withGroup && `--group ${group}`,
    ];
    const lacksPytest = run === PYTEST && !read('uv.lock').includes('name = "pytest"');
    return {
      setup: words('uv sync --locked', ...options),
      check: words('uv run', lacksPytest && '--with pytest', test),
    };
  }
  if (!tracks('poetry.lock') || !isInstalled('poetry')) return null;
  // Name the test group only if it is optional, since Poetry installs the others by default.
  const optional = FOR_TESTS.find((name) =>
    /^optional\s*=\s*true/m.test(tableOf(read('pyproject.toml'), `tool.poetry.group.${name}`)),
  );
  const poetry = 'POETRY_VIRTUALENVS_IN_PROJECT=true poetry';
  return {
    setup: words(poetry, 'install', extra && `--extras ${extra}`, optional && `--with ${optional}`),
    check: `${poetry} run ${test}`,
  };
}

/** Suggests the operator's own venv. Worktrees can read its packages, so no download is needed. */
function fromTheirs(sources: Sources, run: string): Suggestion | null {
  const { root, env } = sources;
  // Ignore conda's `base`, which is active in every shell and says nothing about this project.
  const active = env.VIRTUAL_ENV || (env.CONDA_DEFAULT_ENV === 'base' ? undefined : env.CONDA_PREFIX);
  const canTest = (prefix: string): boolean => existsSync(join(prefix, 'bin', run === PYTEST ? 'pytest' : 'python'));
  const isActive = active !== undefined && canTest(active);
  if (GENERATES.test(settingsOf(sources))) {
    if (!isActive) return null;
    const pip = existsSync(join(active, 'bin/pip')) ? 'python -m pip' : 'uv pip';
    return { setup: `${pip} install --no-deps -e .`, check: `python ${run}` };
  }
  // Name the venv by its path, so that the check works even where the venv is not active.
  const own = venvsIn(root).find((venv) => (isActive ? realPlace(venv) === realPlace(active) : canTest(venv)));
  if (own) return { check: `${basename(own)}/bin/python ${run}` };
  return isActive ? { check: `python ${run}` } : null;
}

function fromNewVenv(sources: Sources, run: string): Suggestion {
  const { has, read } = sources;
  const [extra, group] = [extraOf(sources), groupOf(sources)];
  const pyproject = read('pyproject.toml');
  const isPackage =
    has('setup.py') ||
    extra ||
    /^\[build-system\]/m.test(pyproject) ||
    /^dependencies\s*=\s*\[\s*[^\s\]]/m.test(tableOf(pyproject, 'project'));
  const wanted = words(
    ...REQUIREMENTS.map((file) => has(file) && `-r ${file}`),
    isPackage && (extra ? `-e ".[${extra}]"` : '-e .'),
    group && `--group ${group}`,
  );
  if (!wanted) return { check: `python3 ${run}` };
  // Upgrade pip if `--group` is used, which needs pip 25.1.
  const venv = words('python3 -m venv', group && '--upgrade-deps', '.venv');
  return {
    setup: words(venv, '&& .venv/bin/pip install', wanted, run === PYTEST && 'pytest'),
    check: `.venv/bin/python ${run}`,
  };
}

function settingsOf({ read }: Sources): string {
  return [...SETTINGS, ...REQUIREMENTS].map(read).join('\n');
}

function extraOf({ read }: Sources): string | undefined {
  return testKeyIn(
    tableOf(read('pyproject.toml'), 'project.optional-dependencies') ||
      tableOf(read('pyproject.toml'), 'tool.poetry.extras') ||
      tableOf(read('setup.cfg'), 'options.extras_require') ||
      (/extras_require\s*=\s*\{[^}]*/.exec(read('setup.py'))?.[0] ?? ''),
  );
}

function groupOf({ read }: Sources): string | undefined {
  return testKeyIn(tableOf(read('pyproject.toml'), 'dependency-groups'));
}

function testKeyIn(table: string): string | undefined {
  return FOR_TESTS.find((name) => new RegExp(`(^|["'])${name}["']?\\s*[=:](?!=)`, 'm').test(table));
}

function tableOf(text: string, name: string): string {
  return text.split(/^(?=\[)/m).find((table) => table.startsWith(`[${name}]`)) ?? '';
}

function words(...parts: (string | false | undefined)[]): string {
  return parts.filter(Boolean).join(' ');
}
