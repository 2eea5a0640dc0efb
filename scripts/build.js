// Bundles the product into dist/. Loaded module by module, the dashboard takes more than twice as long to start.
import { cpSync, mkdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { isBuiltin } from 'node:module';
import { basename } from 'node:path';
import { fileURLToPath } from 'node:url';
import { build } from 'esbuild';

const root = fileURLToPath(new URL('..', import.meta.url));

/** The first two modules are native. Ink loads the third only when DEV is set. */
const EXTERNAL = ['node-pty', 'fs-native-extensions', 'react-devtools-core'];

/** Exports of `fs` to leave out, since Ink imports all of it: reading them warns on Node 24, or loads more modules. */
const UNREAD = /^fs\.([FRWX]_OK|promises|(File)?(Read|Write)Stream|Dir|opendir(Sync)?)$/;

rmSync(`${root}dist`, { recursive: true, force: true });
mkdirSync(`${root}dist`);
await Promise.all([
  buildScript('cli.js', 'src/cli/main.ts', /^(string-width|slice-ansi|@alcalzone\/ansi-tokenize|zod)$/),
  buildProgram('supervisor', 'src/supervisor/main.ts'),
  buildProgram('oracle', 'src/supervisor/oracle-thread.ts'),
  buildProgram('proof', 'src/supervisor/proof/thread.ts'),
  buildProgram('screening', 'src/supervisor/screening/thread.ts'),
  buildProgram('spawner', 'src/system/spawner-main.ts'),
  buildProgram('confine', 'src/engines/claude/confine-main.ts'),
  buildRecorder(),
  buildApart('src/ui/review/highlighter.ts', 'highlighter'),
  buildApart('src/supervisor/remote/holder/main.ts', 'holder'),
]);
copyParsers();

/** The recorder is loaded by the project's own Node, which may be older than ours. Its export is a test reporter. */
function buildRecorder() {
  return build({
    absWorkingDir: root,
    entryPoints: ['src/supervisor/proof/recorder/main.ts'],
    outfile: 'dist/recorder.cjs',
    bundle: true,
    platform: 'node',
    target: 'node14',
    // Node before 14.18 does not know the `node:` prefix.
    supported: { 'node-colon-prefix-require': false },
    footer: { js: 'module.exports = module.exports.reporter;' },
    logLevel: 'warning',
  });
}

/** Builds a part that is loaded by itself: late, or on another machine. */
function buildApart(entry, name) {
  return build({
    absWorkingDir: root,
    entryPoints: [entry],
    outfile: `dist/${name}.cjs`,
    external: EXTERNAL,
    define: { 'import.meta.dirname': '__dirname' },
    bundle: true,
    platform: 'node',
    target: 'node20',
    minify: true,
    logLevel: 'warning',
  });
}

/** Copies tree-sitter and the grammars that proof uses, which are a quarter of their package. */
function copyParsers() {
  const from = `${root}node_modules/@vscode/tree-sitter-wasm`;
  const grammars = ['tsx', 'typescript', 'javascript', 'python', 'go', 'rust'].map(
    (name) => `tree-sitter-${name}.wasm`,
  );
  for (const name of ['tree-sitter.wasm', ...grammars]) cpSync(`${from}/wasm/${name}`, `${root}dist/parsers/${name}`);
  cpSync(`${from}/wasm/tree-sitter.js`, `${root}dist/parsers/tree-sitter.cjs`);
  cpSync(`${from}/LICENSE`, `${root}dist/parsers/LICENSE`);
}

/** Builds a bundle, and the small ES module that Node runs to start it. */
async function buildProgram(name, entry) {
  await buildScript(`${name}-script.js`, entry, /^string-width$/);
  writeFileSync(
    `${root}dist/${name}.js`,
    `import { createRequire } from 'node:module';
await createRequire(import.meta.url)('../bin/kept-code.js')('${name}-script.js', '${name}');\n`,
  );
}

/**
 * Builds a bundle as one function for bin/kept-code.js to call, since Node can cache the compiled code of a script but
 * not of a module. The function is async for top-level await, and ASCII because that is quicker to read.
 */
async function buildScript(name, entry, shortcuts) {
  const { outputFiles } = await build({
    absWorkingDir: root,
    entryPoints: [entry],
    bundle: true,
    format: 'esm',
    platform: 'node',
    target: 'node20',
    write: false,
    // Identifiers and short lines are kept, so that stack traces are readable.
    minifyWhitespace: true,
    lineLimit: 120,
    // Fixed here, so that React is in production mode without NODE_ENV being set for agents to inherit.
    define: { 'process.env.NODE_ENV': '"production"', 'process.env.DEV': '"false"', 'import.meta': '__meta' },
    plugins: [
      { name: 'externals', setup: requireExternals },
      { name: 'shortcuts', setup: (bundler) => takeShortcuts(bundler, shortcuts) },
    ],
    logLevel: 'warning',
  });
  const spell = (character) => `\\u${character.charCodeAt(0).toString(16).padStart(4, '0')}`;
  const code = outputFiles[0].text.replace(/[^\0-\x7f]/g, spell);
  writeFileSync(`${root}dist/${name}`, `(async function (require, __meta) {'use strict';${code}})`);
}

/** Turns imports of external modules into `require` calls, since a script cannot import. They also load lazily then. */
function requireExternals(bundler) {
  bundler.onResolve({ filter: /^[^.]/ }, ({ path, kind }) => {
    if (!isBuiltin(path) && !EXTERNAL.includes(path)) return undefined;
    return kind === 'require-call' ? { path, external: true } : { path, namespace: 'required' };
  });
  bundler.onLoad({ filter: /./, namespace: 'required' }, async ({ path }) => {
    if (!isBuiltin(path)) return { contents: `module.exports = require('${path}');` };
    // Export each name separately, so that unused ones are dropped. Copying a module for each importer is slow.
    const isRead = (name) => name !== 'default' && !UNREAD.test(`${path.replace('node:', '')}.${name}`);
    const names = Object.keys(await import(path)).filter(isRead);
    const exported = names.map((name) => `export const ${name} = /* @__PURE__ */ Reflect.get(all, '${name}');`);
    return { contents: `const all = require('${path}'); export default all; ${exported.join('')}` };
  });
}

/** Replaces the libraries that match `filter` with the files of scripts/shortcuts/, which start faster. */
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
