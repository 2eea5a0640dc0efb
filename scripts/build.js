// Bundles the product into dist/. Loaded module by module, the dashboard takes more than twice as long to start.
import { mkdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { isBuiltin } from 'node:module';
import { basename, dirname, join, relative } from 'node:path';
import { fileURLToPath } from 'node:url';
import { build } from 'esbuild';

const root = fileURLToPath(new URL('..', import.meta.url));

/** The first two are native. Ink loads the third only when DEV is set. */
const EXTERNAL = ['node-pty', 'fs-native-extensions', 'react-devtools-core'];

/** Ink takes `fs` whole. Node 24 warns as soon as the first four are read, and reading the others loads more modules. */
const UNREAD = /^fs\.([FRWX]_OK|promises|(File)?(Read|Write)Stream|Dir|opendir(Sync)?)$/;

rmSync(`${root}dist`, { recursive: true, force: true });
mkdirSync(`${root}dist`);
await Promise.all([
  buildCommandLine(),
  buildProgram('supervisor', 'src/supervisor/main.ts'),
  buildProgram('oracle', 'src/supervisor/oracle-thread.ts'),
  buildProgram('tampering', 'src/supervisor/tampering/thread.ts'),
  buildProgram('screening', 'src/supervisor/screening/thread.ts'),
  buildProgram('spawner', 'src/system/spawner-main.ts'),
]);

/**
 * cli.js holds only what every command needs, since even code that never runs takes time to read. Whatever it would
 * `import()` comes from cli-whole.js, which shares no module with it, and gives each of those by its path.
 */
async function buildCommandLine() {
  const main = 'src/cli/main.ts';
  const shortcuts = /^(string-width|slice-ansi|@alcalzone\/ansi-tokenize|zod)$/;
  const parts = new Set([main]);
  const leaveOutParts = (bundler) =>
    bundler.onLoad({ filter: /\.ts$/ }, ({ path }) => ({
      loader: 'ts',
      contents: readFileSync(path, 'utf8').replace(/\bimport\('(\..+?)'\)/g, (_, target) => {
        const part = relative(root, join(dirname(path), target));
        parts.add(part);
        return `import.meta.run('cli-whole.js').then((parts) => parts['${part}']())`;
      }),
    }));
  await buildScript('cli.js', { entryPoints: [main] }, shortcuts, [{ name: 'parts', setup: leaveOutParts }]);
  const table = [...parts].sort().map((part) => `'${part}': () => import('./${part}')`);
  const stdin = { contents: `import.meta.result = { ${table.join(', ')} };`, resolveDir: root };
  await buildScript('cli-whole.js', { stdin }, shortcuts);
}

/** A script, and the module that Node is given to start it. */
async function buildProgram(name, entry) {
  await buildScript(`${name}-script.js`, { entryPoints: [entry] }, /^string-width$/);
  writeFileSync(
    `${root}dist/${name}.js`,
    `import { createRequire } from 'node:module';
await createRequire(import.meta.url)('../bin/kept-code.js')('${name}-script.js', '${name}');\n`,
  );
}

/**
 * One function for bin/kept-code.js to call, since Node can keep the compiled code of a script and not of a module.
 * It is async because some modules await as they load, and ASCII because that is quicker to read.
 */
async function buildScript(name, entry, shortcuts, plugins = []) {
  const { outputFiles } = await build({
    absWorkingDir: root,
    ...entry,
    bundle: true,
    format: 'esm',
    platform: 'node',
    target: 'node20',
    write: false,
    // Names and short lines stay, for stack traces.
    minifyWhitespace: true,
    lineLimit: 120,
    // Fixed here, so that React is in production mode without NODE_ENV being set for agents to inherit.
    define: { 'process.env.NODE_ENV': '"production"', 'process.env.DEV': '"false"', 'import.meta': '__meta' },
    plugins: [
      { name: 'externals', setup: requireExternals },
      { name: 'shortcuts', setup: (bundler) => takeShortcuts(bundler, shortcuts) },
      ...plugins,
    ],
    logLevel: 'warning',
  });
  const spell = (character) => `\\u${character.charCodeAt(0).toString(16).padStart(4, '0')}`;
  const code = outputFiles[0].text.replace(/[^\0-\x7f]/g, spell);
  writeFileSync(
    `${root}dist/${name}`,
    `(async function (require, __meta) {'use strict';${code};return __meta.result})`,
  );
}

/** A script cannot import. This way each of Node's own modules is also loaded only by the commands that use it. */
function requireExternals(bundler) {
  bundler.onResolve({ filter: /^[^.]/ }, ({ path, kind }) => {
    if (!isBuiltin(path) && !EXTERNAL.includes(path)) return undefined;
    return kind === 'require-call' ? { path, external: true } : { path, namespace: 'required' };
  });
  bundler.onLoad({ filter: /./, namespace: 'required' }, async ({ path }) => {
    if (!isBuiltin(path)) return { contents: `module.exports = require('${path}');` };
    // Name by name, so that the unused are left out. Copying a whole module for each file that imports it is slow.
    const isRead = (name) => name !== 'default' && !UNREAD.test(`${path.replace('node:', '')}.${name}`);
    const names = Object.keys(await import(path)).filter(isRead);
    const exported = names.map((name) => `export const ${name} = /* @__PURE__ */ Reflect.get(all, '${name}');`);
    return { contents: `const all = require('${path}'); export default all; ${exported.join('')}` };
  });
}

/** Goes round what is slowest to start in the libraries whose names match `filter`. */
function takeShortcuts(bundler, filter) {
  const folder = `${root}scripts/shortcuts/`;
  bundler.onResolve({ filter }, ({ path, importer }) =>
    importer.startsWith(folder) ? undefined : { path: `${folder}${basename(path)}.js` },
  );
  // Yoga would load Node's whole HTTP client to fetch a data URL that it can also decode by itself.
  bundler.onLoad({ filter: /yoga-wasm-base64-esm\.js$/ }, ({ path }) => ({
    contents: `const fetch = undefined; ${readFileSync(path, 'utf8')}`,
  }));
}
