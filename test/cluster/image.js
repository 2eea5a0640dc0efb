// The pods' image, made of this machine's programs and the Claude Code of our node_modules. It has nothing of nexus-tui.
import { chmodSync, cpSync, mkdirSync, realpathSync, rmSync, symlinkSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { build } from 'esbuild';
import { $ } from 'execa';

const here = (path) => fileURLToPath(new URL(path, import.meta.url));

/** With this first on its PATH, a pod runs the stories' fake in place of Claude Code. */
export const STAND_IN = '/stand-in';

export async function buildImage(file, name) {
  const folder = `${file}.parts`;
  const root = join(folder, 'root');
  const copy = (from, to) => cpSync(realpathSync(from), join(root, to));
  const programs = { node: process.execPath, claude: here('../../node_modules/.bin/claude') };
  for (const program of ['bash', 'busybox', 'catatonit', 'git', 'socat'])
    programs[program] = (await $`which ${program}`).stdout;
  for (const [program, path] of Object.entries(programs)) {
    copy(path, `bin/${program}`);
    for (const library of (await $({ reject: false })`ldd ${path}`).stdout.match(/\/\S+/g) ?? []) {
      copy(library, library);
      // node-pty needs it, and any real image has it.
      const util = join(dirname(library), 'libutil.so.1');
      if (library.endsWith('/libc.so.6')) copy(util, util);
    }
  }
  for (const applet of await $({ lines: true })`busybox --list`.then(({ stdout }) => stdout))
    if (!programs[applet]) symlinkSync('busybox', join(root, 'bin', applet));
  for (const empty of ['usr', 'etc', 'tmp']) mkdirSync(join(root, empty), { recursive: true });
  chmodSync(join(root, 'tmp'), 0o1777);
  symlinkSync('../bin', join(root, 'usr/bin'));
  const outfile = join(root, STAND_IN, 'claude.mjs');
  await build({
    entryPoints: [here('../bench/cluster/stand-in.js')],
    outfile,
    bundle: true,
    platform: 'node',
    format: 'esm',
  });
  symlinkSync('claude.mjs', join(root, STAND_IN, 'claude'));

  const inFolder = $({ cwd: folder });
  await inFolder`tar -C root -cf layer.tar .`;
  const layer = `sha256:${(await inFolder`openssl dgst -sha256 -r layer.tar`).stdout.slice(0, 64)}`;
  const config = {
    os: 'linux',
    architecture: process.arch === 'x64' ? 'amd64' : process.arch,
    // With this entry point the image also serves as the pause image.
    config: { Env: ['PATH=/bin'], Entrypoint: ['/bin/catatonit', '-P'] },
    rootfs: { type: 'layers', diff_ids: [layer] },
  };
  writeFileSync(join(folder, 'config.json'), JSON.stringify(config));
  const manifest = [{ Config: 'config.json', Layers: ['layer.tar'], RepoTags: [name] }];
  writeFileSync(join(folder, 'manifest.json'), JSON.stringify(manifest));
  await inFolder`tar -cf ${file} manifest.json config.json layer.tar`;
  rmSync(folder, { recursive: true });
}
