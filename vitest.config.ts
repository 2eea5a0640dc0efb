import { defineConfig } from 'vitest/config';

/** These mock modules, to imitate a Mac or to add a feature, so each loads its own. */
const MOCKING = ['test/system/macos.test.ts', 'test/supervisor/sleep.test.ts', 'test/features/toy.test.ts'];

/**
 * Each of these takes a minute or so, since it lands dozens of goals with real git, or runs real test runners dozens of
 * times. `npm run test:slow` runs them.
 */
const SLOW = [
  'test/supervisor/landing/{properties,land,held,hooks}.test.ts',
  'test/supervisor/proof/{runners,prove}.test.ts',
];

/** Tests wait for signals, so these only bound a hang. They allow for a busy machine and a compiler's empty cache. */
const PATIENT = {
  testTimeout: Number(process.env.STORY_TIMEOUT_MS ?? 240_000),
  hookTimeout: 60_000,
  expect: { poll: { timeout: 60_000 } },
};

/** Loading the kernel afresh for each file would take longer than the tests do, so none may mock a module. */
const UNIT = { ...PATIENT, isolate: false, setupFiles: ['test/use-spawner.ts'] };

export default defineConfig({
  test: {
    projects: [
      {
        test: {
          ...UNIT,
          name: 'unit',
          include: ['test/**/*.test.{ts,tsx}'],
          exclude: ['test/e2e/**', ...MOCKING, ...SLOW],
        },
      },
      { test: { ...UNIT, name: 'slow-unit', include: SLOW } },
      {
        test: {
          ...PATIENT,
          name: 'mocking',
          include: MOCKING,
          globalSetup: ['scripts/build-for-tests.js'],
        },
      },
      {
        test: {
          ...PATIENT,
          name: 'e2e',
          include: ['test/e2e/**/*.test.ts', 'test/features/**/*.story.ts'],
          globalSetup: ['scripts/build-for-tests.js'],
          isolate: false,
          tags: [
            { name: 'real', description: 'Runs the real agent CLIs and not the fake, so `npm run test:slow` runs it.' },
            { name: 'slow', description: 'Is slow for another reason, so `npm run test:slow` runs it.' },
          ],
        },
      },
      {
        test: {
          ...PATIENT,
          name: 'cluster',
          include: ['test/cluster/*.story.ts'],
          globalSetup: ['scripts/build-for-tests.js'],
        },
      },
    ],
    // One more than the cores that CI has, since a story spends part of its time waiting.
    maxWorkers: 3,
  },
});
