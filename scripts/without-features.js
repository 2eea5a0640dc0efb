// Shows that features can be removed: node scripts/without-features.js [FEATURE...] [-- VITEST_ARGUMENTS]
// In a copy, it deletes their folders and their lines in the lists, by default for all of them. Then it checks the types,
// builds, and runs the tests.
import { execFileSync } from 'node:child_process';
import { cpSync, mkdtempSync, readdirSync, readFileSync, rmSync, symlinkSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { basename, join } from 'node:path';
import { fileURLToPath } from 'node:url';

/** These test the product with every feature in it. A test that needs several features goes in the first. */
const WHOLE_PRODUCT = ['test/features/combined', 'test/simulation', 'test/docs', 'test/ui/start-up.test.ts'];

const root = fileURLToPath(new URL('..', import.meta.url));
const given = [...process.argv.slice(2), '--'];
const [named, forVitest] = [given.slice(0, given.indexOf('--')), given.slice(given.indexOf('--') + 1, -1)];
const entries = readdirSync(join(root, 'src/features'), { withFileTypes: true });
const all = entries.filter((entry) => entry.isDirectory()).map(({ name }) => name);
const lists = entries.filter((entry) => entry.isFile()).map(({ name }) => `src/features/${name}`);

const copy = mkdtempSync(join(tmpdir(), 'nexus-without-'));
try {
  cpSync(root, copy, { recursive: true, filter: (path) => !['node_modules', '.git', 'dist'].includes(basename(path)) });
  symlinkSync(join(root, 'node_modules'), join(copy, 'node_modules'));
  for (const feature of named.length > 0 ? named : all) {
    for (const top of ['src', 'test']) rmSync(join(copy, top, 'features', feature), { recursive: true });
    for (const list of lists) removeLines(join(copy, list), feature);
  }
  for (const path of WHOLE_PRODUCT) rmSync(join(copy, path), { recursive: true });
  const run = (program, ...args) => execFileSync(program, args, { cwd: copy, stdio: 'inherit' });
  run('npx', 'tsc');
  run('node', 'scripts/build.js');
  run('npx', 'vitest', 'run', ...forVitest);
} finally {
  rmSync(copy, { recursive: true, force: true });
}

function removeLines(file, feature) {
  const lines = readFileSync(file, 'utf8').split('\n');
  const imports = lines.filter((line) => line.startsWith('import') && line.includes(`/${feature}/`));
  const items = imports.map((line) => `  ${/\{ (\w+) \}/.exec(line)[1]},`);
  writeFileSync(file, lines.filter((line) => !imports.includes(line) && !items.includes(line)).join('\n'));
}
