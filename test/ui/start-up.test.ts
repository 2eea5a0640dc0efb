import { build } from 'esbuild';
import { expect, test } from 'vitest';

const { metafile } = await build({
  entryPoints: ['src/cli/main.ts'],
  bundle: true,
  format: 'esm',
  platform: 'node',
  packages: 'external',
  metafile: true,
  write: false,
});

/** The libraries that are run before a file's first line is. */
function librariesOf(entry) {
  const loaded = new Set([entry]);
  for (const file of loaded)
    for (const { path, kind } of metafile.inputs[file]?.imports ?? []) if (kind !== 'dynamic-import') loaded.add(path);
  return [...loaded].filter((path) => !/^(src\/|node:|package\.json)/.test(path)).sort();
}

// Croner is there because the command table checks a schedule.
const COMMAND_TABLE = ['croner', 'zod'];

test('a command loads only what reads its arguments', () => {
  expect(librariesOf('src/cli/main.ts')).toEqual(['commander', ...COMMAND_TABLE]);
});

test('the first frame loads only what draws it', () => {
  const drawing = /^(chalk|ink|ink-spinner|react|string-width|strip-json-comments|zustand)(\/|$)/;
  expect(librariesOf('src/ui/dashboard.tsx').filter((name) => !drawing.test(name))).toEqual(COMMAND_TABLE);
});
