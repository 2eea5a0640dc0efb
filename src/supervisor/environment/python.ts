import { existsSync, readdirSync, readFileSync } from 'node:fs';
import { rm } from 'node:fs/promises';
import { basename, dirname, isAbsolute, join, relative } from 'node:path';
import { listPaths } from '../../git/paths.ts';
import { recordFile } from '../../git/private-files.ts';
import { inTurn } from '../../git/turns.ts';
import { OPERATOR } from '../../protocol/agent.ts';
import { headline } from '../../protocol/text.ts';
import type { Variables } from '../../store/environment-files.ts';
import { ifPresent, isWithin, writeWhole } from '../../system/files.ts';
import { packagePath } from '../../system/package.ts';
import { runTool } from '../../system/spawner.ts';
import type { Team } from '../team.ts';
import { type Move, realPlace } from './redirect.ts';
import { toolsFolder } from './tools-folder.ts';

// A worktree gets a venv of its own that is layered over the operator's Python: it reads their packages, and takes
// what is installed. `hooks/python/` makes it, and turns their editable installs to the worktree.

const MANIFESTS = ['*pyproject.toml', '*setup.py', '*setup.cfg', '*requirements*.txt', '*Pipfile'];

/** Each would send an install past the worktree's venv. */
const INSTALLS_ELSEWHERE = ['PIP_TARGET', 'PIP_PREFIX', 'PIP_USER', 'PIP_PYTHON', 'UV_SYSTEM_PYTHON'];

/** In a layered venv: the Python that it was made from. */
const LAYER_MARK = 'nexus-layer';

/** It takes a tenth of a second, but runs whatever the operator's `.pth` files do. */
const TIMEOUT_MS = 60_000;

/** `moves` are to be made in the variables, and `finish` is then to be applied to them. */
export type Python = { moves: Move[]; finish(variables: Variables): Variables };

/** Null if neither the project nor the environment has anything to do with Python. */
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
  // A command may name a venv of the checkout that is not active. It stays off PATH, as it is for the operator.
  for (const inactive of hasSetup ? [] : venvsIn(root)) {
    const own = join(path, basename(inactive));
    // One that git tracks came with the clone, and nobody has approved running its Python.
    if (own !== twin && isFree(own) && !(await tracks(`:(icase)${basename(inactive)}`)))
      await venvFor(team, { program: join(inactive, 'bin/python'), theirs, path, twin: own, hasSetup });
  }
  const conda = theirs.CONDA_PREFIX && realPlace(theirs.CONDA_PREFIX);
  const moves = [
    ...(isVenv ? [{ from: realPlace(prefix), to: venv || layerFolder(team, path) }] : []),
    // It holds compilers and libraries too, and may lie in the checkout.
    ...(conda ? [{ from: conda, to: conda }] : []),
  ];
  const places = join(toolsFolder(team.project, path), 'python');
  writeWhole(places, [root, path, program ?? '', venv ?? ''].join('\0'));
  const finish = (moved: Variables): Variables => {
    const PYTHONPATH = [packagePath('hooks/python/site'), moved.PYTHONPATH].filter(Boolean).join(':');
    const variables: Variables = { ...moved, PYTHONPATH, NEXUS_PYTHON: places };
    // `uv run` would install this worktree into it. Without it, uv uses the worktree's `.venv`.
    const uv = variables.UV_PROJECT_ENVIRONMENT ?? '';
    if (isAbsolute(uv) && uv !== venv && !isWithin(uv, path)) delete variables.UV_PROJECT_ENVIRONMENT;
    if (!venv) return variables;
    for (const name of INSTALLS_ELSEWHERE) delete variables[name];
    if (theirs.VIRTUAL_ENV || theirs.CONDA_PREFIX) variables.VIRTUAL_ENV = venv;
    const folders = (moved.PATH ?? '').split(':');
    const place = (theirs.PATH ?? '').split(':').findIndex((folder) => realPlace(folder) === dirname(program));
    // The twin too, for a setup that makes it and goes on to use it.
    const own = [twin && !existsSync(twin) ? twin : venv, venv].map((folder) => join(folder, 'bin'));
    folders.splice(Math.max(place, 0), 0, ...own);
    return { ...variables, PATH: [...new Set(folders)].join(':') };
  };
  return { moves, finish };
}

/** Whether a setup has installed into the worktree's layered venv, which no copy of the worktree would have. */
export function hasLayeredInstalls(team: Team, path: string): boolean {
  const lib = join(layerFolder(team, path), 'lib');
  const list = (folder: string): string[] => ifPresent(() => readdirSync(folder)) ?? [];
  return list(lib).some((version) =>
    list(join(lib, version, 'site-packages')).some((name) => /\.(dist-info|egg-info|egg-link|egg)$/.test(name)),
  );
}

/** The venvs that a checkout has under the usual names. */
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

/** `twin` is where the worktree would have the venv that the operator has in their checkout. */
type Wanted = { program: string; theirs: Variables; path: string; twin: string | undefined; hasSetup: boolean };

/** The venv that the worktree's setup made, or else a layered one. Null if their Python cannot make that. */
function venvFor(team: Team, { program, theirs, path, twin, hasSetup }: Wanted): Promise<string | null> {
  return inTurn(team.checkout(), `venv ${path}`, async () => {
    // Through a link it could be the operator's own.
    const isInside = twin && realPlace(twin) === twin;
    if (isInside && hasSetup && existsSync(join(twin, 'pyvenv.cfg')) && !markIn(twin)) return twin;
    // With no setup to make it, the twin is ours to make, so that a command may name `.venv/bin/pytest`.
    const venv = twin && !hasSetup && isFree(twin) ? twin : layerFolder(team, path);
    const remove = (): Promise<void> => rm(venv, { recursive: true, force: true });
    // A fresh checkout has the path of the last, but not its records, and must not get its installs.
    const record = recordFile(team.checkout(path), LAYER_MARK) ?? join(path, '.git', LAYER_MARK);
    if (markIn(venv) === program && existsSync(record)) return venv;
    await remove();
    const { code, stderr } = await runTool(
      {
        file: program,
        args: ['-B', packagePath('hooks/python/layer.py'), venv, team.project.root, path],
        // Where pyenv and its like choose the version as they do for the operator.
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
    const text = `${program} cannot make a venv (${reason}), so agents and checks get none of its packages that are in a venv, and \`pip install\` is not kept to their worktrees. Mend it, or give the project a \`setup\`.`;
    team.decide('noteOnce', { to: OPERATOR, text });
    return null;
  });
}

function markIn(folder: string): string | null {
  return ifPresent(() => readFileSync(join(folder, LAYER_MARK), 'utf8'));
}

/** Whether a layered venv may be made at this place in a worktree. */
function isFree(twin: string): boolean {
  return realPlace(twin) === twin && (!existsSync(twin) || markIn(twin) !== null);
}
