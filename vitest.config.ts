import { defineConfig } from 'vitest/config';

/** These mock modules, to imitate a Mac or to add a feature, so each loads its own. */
const MOCKING = ['test/system/macos.test.ts', 'test/supervisor/sleep.test.ts', 'test/features/toy.test.ts'];

export default defineConfig({
  test: {
    projects: [
      // Loading the kernel afresh for each file would take longer than the tests do, so none may mock a module.
      {
        test: {
          name: 'unit',
          include: ['test/**/*.test.{ts,tsx}'],
          exclude: ['test/e2e/**', ...MOCKING],
          testTimeout: 60_000,
          isolate: false,
        },
      },
      {
        test: { name: 'mocking', include: MOCKING, globalSetup: ['scripts/build-for-tests.js'], testTimeout: 180_000 },
      },
      {
        test: {
          name: 'e2e',
          include: ['test/e2e/**/*.test.ts', 'test/features/**/*.story.ts'],
          globalSetup: ['scripts/build-for-tests.js'],
          // Stories wait for signals, so these only bound a hang.
          testTimeout: Number(process.env.STORY_TIMEOUT_MS ?? 180_000),
          isolate: false,
          tags: [{ name: 'long', description: 'Left to `npm run test:long`, for its length.' }],
          hookTimeout: 60_000,
        },
      },
    ],
    // One more than the cores that CI has, since a story spends part of its time waiting.
    maxWorkers: 3,
  },
});
