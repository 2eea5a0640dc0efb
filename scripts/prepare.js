// npm runs this after `npm ci`, before `npm pack`, and in its own clone when it installs from a git URL.
import { execFileSync } from 'node:child_process';
import { existsSync, readFileSync, writeFileSync } from 'node:fs';

// In a global install from git, npm passes --global on to its install of the clone's dependencies, so it fetches none.
if (!existsSync('node_modules/esbuild')) {
  // Without --install-links, npm has also linked the global folder to this clone, which it is about to delete.
  if (process.env._PACOTE_NO_PREPARE_ && process.env.npm_config_install_links !== 'true') {
    console.error('npm cannot install a git URL globally as a link. Run the same command with --install-links.');
    process.exit(1);
  }
  installForBuild();
}
await import('./build.js');

/** Installs the locked dependencies, except the agent CLIs and other test tools, which take most of a gigabyte. */
function installForBuild() {
  const original = readFileSync('package.json', 'utf8');
  const manifest = JSON.parse(original);
  for (const name of Object.keys(manifest.devDependencies))
    if (/(claude-code|gemini-cli|codex|biome|typescript|vitest|jest|mocha)$/.test(name))
      delete manifest.devDependencies[name];
  const here = ['--global=false', '--location=project', '--prefix', process.cwd(), '--ignore-scripts', '--no-audit'];
  writeFileSync('package.json', JSON.stringify(manifest));
  try {
    execFileSync(process.execPath, [process.env.npm_execpath, 'ci', '--include=dev', ...here], {
      stdio: ['ignore', process.stderr, process.stderr],
    });
  } finally {
    writeFileSync('package.json', original);
  }
}
