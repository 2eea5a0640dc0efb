import { readdirSync, readFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { expect, test } from 'vitest';
import { packagePath } from '../src/system/package.ts';

/** What each layer may import, beside itself and `protocol`. `node` stands for Node's own modules. */
const LAYERS: Record<string, string[]> = {
  protocol: [],
  kernel: [],
  oracle: [],
  system: ['node'],
  roster: ['node', 'system'],
  store: ['node', 'system'],
  git: ['node', 'system'],
  terminal: ['node', 'system'],
  places: ['node', 'system', 'git'],
  client: ['node', 'system', 'places'],
  engines: ['node', 'system', 'terminal'],
  supervisor: ['node', 'system', 'kernel', 'oracle', 'roster', 'store', 'git', 'terminal', 'engines', 'places'],
  doctor: ['node', 'places', 'system', 'roster', 'store', 'git', 'terminal', 'engines', 'client'],
  housekeeping: ['node', 'system', 'roster', 'store', 'git', 'client'],
  ui: ['node', 'system', 'client', 'terminal', 'git'],
  demo: ['node', 'system', 'client', 'ui', 'engines'],
  cli: ['node', 'system', 'roster', 'store', 'client', 'ui', 'demo', 'doctor', 'housekeeping'],
};

/** Each part of a feature, and the list of those parts, counts as this layer. */
const PARTS = { protocol: 'protocol', records: 'protocol', rules: 'kernel', server: 'supervisor', ui: 'ui' };

/** The other features that a feature is built on. */
const NEEDS: Record<string, string[]> = {
  trust: ['debate'],
  memory: ['trust'],
  hiring: ['debate', 'trust'],
  cron: ['gatekeeper', 'memory', 'github'],
};

const SOURCE = packagePath('src');
const IMPORT = /^(?:import|export)( type)? ([^;']*?) ?from '([^']+)';$|\bimport\('([^']+)'\)/gm;

const imports = readdirSync(SOURCE, { recursive: true, encoding: 'utf8' })
  .filter((file) => /\.tsx?$/.test(file))
  .flatMap((file) =>
    [...readFileSync(join(SOURCE, file), 'utf8').matchAll(IMPORT)].flatMap(([, type, , fixed, dynamic]) => {
      const name = fixed ?? dynamic;
      const target = name.startsWith('node:') ? 'node' : name.startsWith('.') && join(dirname(file), name);
      return target && !target.startsWith('..') ? { file, target, isRunTime: !type } : [];
    }),
  );

const featureOf = (file: string) => /^features\/(\w+)\//.exec(file)?.[1];
const layerOf = (file: string) =>
  file.startsWith('features/') ? PARTS[/^features\/(?:\w+\/)?(\w+)/.exec(file)?.[1] ?? ''] : file.split('/')[0];
const shown = (found: typeof imports) => found.map(({ file, target }) => `${file} imports ${target}`);

test('each layer imports only what the table allows', () => {
  const isAllowed = (from: string, to: string) => [from, 'protocol', ...LAYERS[from]].includes(to);
  expect(imports.length).toBeGreaterThan(1000);
  expect(shown(imports.filter(({ file, target }) => !isAllowed(layerOf(file), layerOf(target))))).toEqual([]);
});

test('the core imports no feature, and a feature only those that it is built on', () => {
  const stray = imports.filter(({ file, target }) => {
    const [from, to] = [featureOf(file), featureOf(target)];
    return to && dirname(file) !== 'features' && from !== to && !NEEDS[from ?? '']?.includes(to);
  });
  expect(shown(stray)).toEqual([]);
});

test('the kernel is imported only through its index', () => {
  const inner = imports.filter(({ target }) => target.startsWith('kernel/') && target !== 'kernel/index.ts');
  expect(shown(inner.filter(({ file }) => !file.startsWith('kernel/')))).toEqual([]);
});

test('no file is in a run-time import cycle', () => {
  let left = imports.filter(({ isRunTime }) => isRunTime);
  for (let before = -1; left.length !== before; ) {
    before = left.length;
    const [importers, imported] = [new Set(left.map(({ file }) => file)), new Set(left.map(({ target }) => target))];
    left = left.filter(({ file, target }) => importers.has(target) && imported.has(file));
  }
  expect(shown(left)).toEqual([]);
});
