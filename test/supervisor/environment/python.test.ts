import { execFileSync, spawnSync } from 'node:child_process';
import { mkdirSync, symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { filesIn } from '../../git/repository.ts';
import { COUNT, teamWith } from '../worktrees/team.ts';

const hasPip = spawnSync('python3', ['-c', 'import pip, venv']).status === 0;

/** The least that pip can install from a folder with no network. It makes the wheel of an editable install. */
const BACKEND = `import os, zipfile
def build_editable(folder, *_):
    with zipfile.ZipFile(folder + "/shop-1-py3-none-any.whl", "w") as wheel:
        wheel.writestr("shop.pth", os.path.abspath("src"))
        wheel.writestr("shop-1.dist-info/METADATA", "Metadata-Version: 2.1\\nName: shop\\nVersion: 1\\n")
        wheel.writestr("shop-1.dist-info/WHEEL", "Wheel-Version: 1.0\\nRoot-Is-Purelib: true\\n")
        wheel.writestr("shop-1.dist-info/RECORD", "")
    return "shop-1-py3-none-any.whl"
`;
const FILES = {
  'pyproject.toml': '[build-system]\nrequires = []\nbuild-backend = "backend"\nbackend-path = ["."]\n',
  'backend.py': BACKEND,
  'src/shop/__init__.py': 'WHOSE = "worktree"',
  '.gitignore': '.venv/\n',
};
const PRINT = `-c 'import library, shop; print(shop.WHOSE)'`;

/** An operator whose venv is active and has a library and a script, and whose checkout differs from its commit. */
async function withVenv(place: string, config = {}) {
  const made = await teamWith(config, FILES);
  const { project, team } = made;
  const venv = join(project.path, place);
  const python = (code: string) => execFileSync('python3', ['-c', code, venv], { encoding: 'utf8' }).trim();
  const [version, pip] = python(
    'import pip, sys, venv; venv.create(sys.argv[1], symlinks=True); print("%d.%d" % sys.version_info[:2], pip.__path__[0], sep="\\n")',
  ).split('\n');
  const packages = join(place, `lib/python${version}/site-packages`);
  const script = `#!/bin/sh\n'''exec' "${venv}/bin/python" "$0" "$@"\n' '''\nimport shop, sys; print(shop.WHOSE, sys.prefix == ${JSON.stringify(venv)})`;
  project.write({
    'src/shop/__init__.py': 'WHOSE = "operator"',
    [`${packages}/library.py`]: '',
    [`${place}/bin/whose`]: script,
  });
  execFileSync('chmod', ['+x', join(venv, 'bin/whose')]);
  Object.assign(team.env, { VIRTUAL_ENV: venv, PATH: `${venv}/bin:${team.env.PATH}`, PYTHONDONTWRITEBYTECODE: '1' });
  const install = (files: Record<string, string>) =>
    project.write(Object.fromEntries(Object.entries(files).map(([name, text]) => [join(packages, name), text])));
  const lendPip = () => symlinkSync(pip, join(project.path, packages, 'pip'));
  return { ...made, venv, packages, install, lendPip, src: join(project.path, 'src') };
}

describe.skipIf(!hasPip && !process.env.CI)('with python3 and pip', () => {
  const finder = (src: string) => `import importlib.util, sys
class Finder:
    @staticmethod
    def find_spec(name, *_):
        return importlib.util.spec_from_file_location(name, ${JSON.stringify(src)} + "/shop/__init__.py") if name == "shop" else None
sys.meta_path.append(Finder)`;

  test.each([
    ['a .pth file', '.venv', (src) => ({ 'shop.pth': src })],
    ['a finder', '../venv', (src) => ({ 'shop.pth': 'import shop_finder', 'shop_finder.py': finder(src) })],
    [
      'a copy',
      '../venv',
      (src) => ({
        'shop/__init__.py': 'WHOSE = "copy"',
        'shop-1.dist-info/RECORD': 'shop/__init__.py,,',
        'shop-1.dist-info/direct_url.json': JSON.stringify({
          dir_info: {},
          url: encodeURI(`file://${join(src, '..')}`),
        }),
      }),
    ],
  ])('a project that is installed by %s in %s is imported from the worktree', async (_, place, files) => {
    const { check, install, src, venv } = await withVenv(place);
    install(files(src));
    const { output } = await check(`python ${PRINT}; python -I ${PRINT}; "${venv}/bin/python" ${PRINT}; whose`);
    expect(output).toBe('worktree\nworktree\nworktree\nworktree False\nExit code 0.');
  });

  test("a check may name the checkout's venv, which no commit gets", async () => {
    const { check, packages, project, src } = await withVenv('.venv');
    symlinkSync(join(src, 'shop'), join(project.path, packages, 'shop'));
    const { output } = await check(
      `. .venv/bin/activate; python ${PRINT}; : > .gitignore; git ls-files -o --exclude-standard`,
    );
    expect(output).toBe('worktree\nExit code 0.');
  });

  test("the checkout's venv may be named when it is not active, and stays off PATH", async () => {
    const { check, install, src, team, venv } = await withVenv('.venv');
    install({ 'shop.pth': src });
    delete team.env.VIRTUAL_ENV;
    team.env.PATH = team.env.PATH.replace(`${venv}/bin:`, '');
    const { output } = await check(`.venv/bin/python ${PRINT}; .venv/bin/whose; ! command -v whose`);
    expect(output).toBe('worktree\nworktree False\nExit code 0.');
  });

  test('the Python of a venv that came with the clone is not run', async () => {
    const files = { 'venv/pyvenv.cfg': '', 'venv/nexus-layer': '', 'venv/bin/python': `#!/bin/sh\n${COUNT}` };
    const { check, count, project } = await teamWith({}, files);
    execFileSync('chmod', ['+x', join(project.path, 'venv/bin/python')]);
    expect([(await check('true')).passed, count()]).toEqual([true, 0]);
  });

  test('a package that the worktree lacks is not taken from the checkout', async () => {
    const { check, install, project } = await withVenv('../venv');
    project.write({ 'built/shop/__init__.py': 'WHOSE = "operator"' });
    install({ 'shop.pth': 'import shop_finder', 'shop_finder.py': finder(join(project.path, 'built')) });
    expect(await check(`python ${PRINT}`)).toMatchObject({ passed: false, output: expect.stringContaining('`setup`') });
  });

  test("pip installs into the worktree's venv, even when it is the operator's pip, and a later check starts clean", async () => {
    const { check, venv, lendPip } = await withVenv('../venv');
    const before = Object.keys(filesIn(join(venv, 'lib')));
    lendPip();
    const installed = await check(`"${venv}/bin/python" -m pip install -q --no-index -e . && python ${PRINT}`);
    expect(installed.output).toMatch(/^worktree$/m);
    expect(Object.keys(filesIn(join(venv, 'lib'))).filter((name) => !name.includes('/pip/'))).toEqual(before);
    expect((await check(`! python ${PRINT}`)).passed).toBe(true);
  });

  test("a setup that installs into the worktree's venv runs for each worktree", async () => {
    const setup = `mkdir shop.egg-info; cd "$VIRTUAL_ENV"/lib/*/site-packages; mkdir new.dist-info; touch new.py`;
    const { check } = await withVenv('../venv', { setup });
    for (const run of [1, 2]) expect((await check(`python -c 'import new' # ${run}`)).passed).toBe(true);
  });

  test("the venv that a setup makes takes the place of the operator's", async () => {
    const { check } = await withVenv('.venv', { setup: 'python -m venv --without-pip .venv' });
    expect((await check(`test "$VIRTUAL_ENV" = "$PWD/.venv" && ! python -c 'import library'`)).passed).toBe(true);
  });

  test('a venv that is broken is left out, and the operator is told', async () => {
    const { check, team, project } = await teamWith({}, FILES);
    const venv = join(project.env.HOME, 'venv');
    mkdirSync(join(venv, 'bin'), { recursive: true });
    project.write({ '../venv/pyvenv.cfg': '', '../venv/bin/python': '' });
    Object.assign(team.env, { VIRTUAL_ENV: venv, PATH: `${venv}/bin:${team.env.PATH}` });
    expect((await check('echo "$PATH $VIRTUAL_ENV"; false')).output).not.toContain(venv);
    expect(JSON.stringify(team.state.mail)).toMatch(/not [\w ]*venv/);
  });
});
