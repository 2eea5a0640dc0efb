import { expect, test } from 'vitest';
import { loadRouting } from '../../src/roster/classes.ts';
import { loadPlaybooks } from '../../src/roster/playbooks.ts';

test('the built-in routing and playbooks load with no fault', () => {
  const { routing, faults } = loadRouting(import.meta.dirname);
  expect([...faults, ...loadPlaybooks(import.meta.dirname).faults]).toEqual([]);
  expect(Object.keys(routing.classes).join(' ')).toBe(
    'code-change security architecture incident infrastructure migration',
  );
  expect(
    loadPlaybooks(import.meta.dirname)
      .playbooks.flatMap(({ aliases }) => aliases)
      .sort()
      .join(''),
  ).toBe('ABCDE');
});
