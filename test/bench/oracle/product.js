import { mkdtempSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { fileURLToPath, pathToFileURL } from 'node:url';
import { build } from 'esbuild';

const root = fileURLToPath(new URL('../../..', import.meta.url));

/**
 * Returns what `test/bench/exports.ts` lists, and the exports of these files beneath `test/`. Node 20 cannot import
 * TypeScript, so they are bundled beside the built product.
 */
export async function load(...files) {
  const folder = mkdtempSync(join(root, 'dist/bench-'));
  const outfile = join(folder, 'product.mjs');
  try {
    await build({
      stdin: {
        contents: ['bench/exports.ts', ...files].map((file) => `export * from './test/${file}';`).join('\n'),
        resolveDir: root,
      },
      bundle: true,
      packages: 'external',
      platform: 'node',
      format: 'esm',
      // The product finds its own files from where its code is.
      define: { 'import.meta.dirname': JSON.stringify(root) },
      outfile,
    });
    const { product, ...others } = await import(pathToFileURL(outfile).href);
    return { ...product, ...others };
  } finally {
    rmSync(folder, { recursive: true });
  }
}

export function question(text, files = []) {
  return { text, files, task: null, roles: [], classes: [], now: Date.now() };
}
