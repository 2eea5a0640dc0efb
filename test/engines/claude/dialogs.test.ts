import { once } from 'node:events';
import { expect, onTestFinished, test, vi } from 'vitest';
import { Dialogs } from '../../../src/engines/claude/dialogs.ts';

test('a dialog counts as answered in the pane after any key since it opened, however slowly work resumes', async () => {
  vi.useFakeTimers({ now: 10_000, toFake: ['Date'] });
  onTestFinished(() => void vi.useRealTimers());
  const askPermission = vi.fn((_prompt, closed: AbortSignal) => once(closed, 'abort').then(() => null));
  const dialogs = new Dialogs({ askPermission } as never, { top: '/work' } as never, () => '');
  const asked = dialogs.ask(
    { tool: 'WebSearch', input: { query: 'make' }, cwd: '/work' },
    new AbortController().signal,
  );
  await vi.waitUntil(() => askPermission.mock.calls.length > 0, 60_000);
  dialogs.workResumed(9_999);
  expect(askPermission.mock.calls[0][1].aborted).toBe(false);
  vi.setSystemTime(60_000);
  dialogs.workResumed(11_000);
  expect(await asked).toBeNull();
});
