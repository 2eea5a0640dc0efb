import { existsSync, readdirSync, readFileSync } from 'node:fs';
import { rm } from 'node:fs/promises';
import { basename, dirname, isAbsolute, join, relative } from 'node:path';
import { listPaths } from '../../git/paths.ts';
import { recordFile } from '../../git/private-files.ts';
import { OPERATOR } from '../../protocol/agent.ts';
import { headline } from '../../protocol/text.ts';
import type { Variables } from '../../store/environment-files.ts';
import { ifPresent, isWithin, writeWhole } from '../../system/files.ts';
import { Jobs } from '../../system/jobs.ts';
import { packagePath } from '../../system/package.ts';
import { runTool } from '../../system/spawner.ts';
import type { Team } from '../team.ts';
import { type Move, realPlace } from './redirect.ts';
import { toolsFolder } from './tools.ts';

// Each worktree gets its own venv, which can read the operator's packages but takes all new
// installs. `hooks/python/` creates it, and redirects editable installs to the worktree.

const MANIFESTS = ['*pyproject.toml', '*setup.py', '*setup.cfg', '*requirements*.txt', '*Pipfile'];

const INSTALLS_ELSEWHERE = ['PIP_TARGET', 'PIP_PREFIX', 'PIP_USER', 'PIP_PYTHON', 'UV_SYSTEM_PYTHON'];

/** A marker file in each venv that we create. It names the Python that the venv was made from. */
const LAYER_MARK = 'nexus-layer';

/** Making a venv is quick, but needs a timeout because the operator's `.pth` files may hang. */
const TIMEOUT_MS = 60_000;

const venvJobs = new Jobs();

type Python = { moves: Move[]; finish(variables: Variables): Variables };

/** Prepares a worktree's venv. Returns null if neither the project nor the shell uses Python. */
export async function pythonFor(
  team: Team,
  theirs: Variables,
  path: string,
  hasSetup: boolean,
): Promise<Python | null> {
  const { root } = team.project;
  const tracks = async (...patterns: string[]): Promise<boolean> =>
    (await listPaths(team.checkout(), ['ls-files', '-z', '--', ...patterns], { env: { GIT_LITERAL_PATHSPECS: '0' } }))
      .length > 0;
  const isUsed = theirs.VIRTUAL_ENV || theirs.CONDA_PREFIX || venvsIn(root).length > 0 || (await tracks(...MANIFESTS));
  if (!isUsed) return null;
  const program = findPython(theirs);
  const prefix = program && dirname(dirname(program));
  const isVenv = prefix !== undefined && existsSync(join(prefix, 'pyvenv.cfg'));
  const twin = isVenv && isWithin(prefix, root) && prefix !== root ? join(path, relative(root, prefix)) : undefined;
  const venv = program && (await venvFor(team, { program, theirs, path, twin, hasSetup }));
  // Also give the worktree its own version of each inactive venv, which a command may name by path.
  for (const inactive of hasSetup ? [] : venvsIn(root)) {
    const own = join(path, basename(inactive));
    // Skip a venv that git tracks: it came with the clone, so its Python is not trusted.
    if (own !== twin && isFree(own) && !(await tracks(`:(icase)${basename(inactive)}`)))
      await venvFor(team, { program: join(inactive, 'bin/python'), theirs, path, twin: own, hasSetup });
  }
  const conda = theirs.CONDA_PREFIX && realPlace(theirs.CONDA_PREFIX);
  const moves = [
    ...(isVenv ? [{ from: realPlace(prefix), to: venv || layerFolder(team, path) }] : []),
    // Never redirect conda's folder to the worktree, since it also holds compilers and libraries.
    ...(conda ? [{ from: conda, to: conda }] : []),
  ];
  const places = join(toolsFolder(team.project, path), 'python');
  writeWhole(places, [root, path, program ?? '', venv ?? ''].join('\0'));
  const finish = (moved: Variables): Variables => {
    const PYTHONPATH = [packagePath('hooks/python/site'), moved.PYTHONPATH].filter(Boolean).join(':');
    const variables: Variables = { ...moved, PYTHONPATH, NEXUS_PYTHON: places };
    // Unset a shared uv environment, or `uv run` would install this worktree's code into it.
    const uv = variables.UV_PROJECT_ENVIRONMENT ?? '';
    if (isAbsolute(uv) && uv !== venv && !isWithin(uv, path)) delete variables.UV_PROJECT_ENVIRONMENT;
    if (!venv) return variables;
    for (const name of INSTALLS_ELSEWHERE) delete variables[name];
    if (theirs.VIRTUAL_ENV || theirs.CONDA_PREFIX) variables.VIRTUAL_ENV = venv;
    const folders = (moved.PATH ?? '').split(':');
    const place = (theirs.PATH ?? '').split(':').findIndex((folder) => realPlace(folder) === dirname(program));
    // Put the worktree's venv on PATH even before it exists, since a setup may create and use it.
    const own = [twin && !existsSync(twin) ? twin : venv, venv].map((folder) => join(folder, 'bin'));
    folders.splice(Math.max(place, 0), 0, ...own);
    return { ...variables, PATH: [...new Set(folders)].join(':') };
  };
  return { moves, finish };
}

/** Whether packages were installed in the worktree's external venv, which the setup cache does not cover. */
export function hasLayeredInstalls(team: Team, path: string): boolean {
  const lib = join(layerFolder(team, path), 'lib');
  const list = (folder: string): string[] => ifPresent(() => readdirSync(folder)) ?? [];
  return list(lib).some((version) =>
    list(join(lib, version, 'site-packages')).some((name) => /\.(dist-info|egg-info|egg-link|egg)$/.test(name)),
  );
}

export function venvsIn(root: string): string[] {
  return ['.venv', 'venv', 'env']
    .map((name) => join(root, name))
    .filter((venv) => ['pyvenv.cfg', 'bin/python'].every((file) => existsSync(join(venv, file))));
}

function findPython({ VIRTUAL_ENV, PATH = '' }: Variables): string | undefined {
  return [...(VIRTUAL_ENV ? [join(VIRTUAL_ENV, 'bin')] : []), ...PATH.split(':')]
    .filter(isAbsolute)
    .flatMap((folder) => [join(folder, 'python3'), join(folder, 'python')])
    .filter((program) => existsSync(program))
    .map(realPlace)[0];
}

function layerFolder(team: Team, path: string): string {
  return join(toolsFolder(team.project, path), 'venv');
}

/** `twin` is the path in the worktree that corresponds to the venv in the operator's checkout. */
type Wanted = { program: string; theirs: Variables; path: string; twin: string | undefined; hasSetup: boolean };

function venvFor(team: Team, { program, theirs, path, twin, hasSetup }: Wanted): Promise<string | null> {
  return venvJobs.queue(path, async () => {
    // Reject a path that goes through a symlink, which could lead to the operator's own venv.
    const isInside = twin && realPlace(twin) === twin;
    if (isInside && hasSetup && existsSync(join(twin, 'pyvenv.cfg')) && !markIn(twin)) return twin;
    // With no setup, put the venv at its usual path, so that `.venv/bin/pytest` works.
    const venv = twin && !hasSetup && isFree(twin) ? twin : layerFolder(team, path);
    const remove = (): Promise<void> => rm(venv, { recursive: true, force: true });
    // This marker is deleted with the worktree, so a new worktree at the same path gets a new venv.
    const record = recordFile(team.checkout(path), LAYER_MARK) ?? join(path, '.git', LAYER_MARK);
    if (markIn(venv) === program && existsSync(record)) return venv;
    await remove();
    const { code, stderr } = await runTool(
      {
        file: program,
        args: ['-B', packagePath('hooks/python/layer.py'), venv, team.project.root, path],
        // Run in the project, so that tools such as pyenv choose the operator's Python version.
        cwd: team.project.root,
        env: theirs,
        input: '',
        maxBytes: 1024 * 1024,
      },
      AbortSignal.timeout(TIMEOUT_MS),
    );
    if (code === 0) {
      for (const file of [join(venv, LAYER_MARK), record]) writeWhole(file, program);
      return venv;
    }
    await remove();
    const reason = headline(stderr.trim().split('\n').at(-1) ?? '', 200);
    const text = `${program} cannot make a venv (${reason}), so agents and checks cannot use your venv's packages, and \`pip install\` is not confined to their worktrees. Fix that Python, or give the project a \`setup\`.`;
    team.decide('noteOnce', { to: OPERATOR, text });
    return null;
  });
}

function markIn(folder: string): string | null {
  return ifPresent(() => readFileSync(join(folder, LAYER_MARK), 'utf8'));
}

function isFree(twin: string): boolean {
  return realPlace(twin) === twin && (!existsSync(twin) || markIn(twin) !== null);
}
