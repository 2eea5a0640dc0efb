import { defineConfig } from 'vitest/config';

/** These imitate a Mac by mocking modules, so each loads its own. */
const MACOS = ['test/system/macos.test.ts', 'test/supervisor/sleep.test.ts'];

export default defineConfig({
  test: {
    projects: [
      // Loading the kernel afresh for each file would take longer than the tests do, so none may mock a module.
      {
        test: {
          name: 'unit',
          include: ['test/**/*.test.{ts,tsx}'],
          exclude: ['test/e2e/**', ...MACOS],
          testTimeout: 60_000,
          isolate: false,
        },
      },
      { test: { name: 'macos', include: MACOS } },
      {
        test: {
          name: 'e2e',
          include: ['test/e2e/**/*.test.ts'],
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
