import { expect, test } from 'vitest';
import { footerLine } from '../../../src/ui/content/hints.ts';
import { textOf } from '../../../src/ui/lines.ts';
import { landingView } from '../../ui/landing-view.ts';

test('O leaves the landing view by opening a pull request', async () => {
  const ui = await landingView();
  expect(textOf(footerLine(ui.store.getState()))).toMatch(/O [\w ]*pull request/);
  await ui.press('O', 'y');
  expect([ui.calls.at(-1), ui.store.getState().dialogs]).toEqual([['pr', { id: 't1', plan: 'p1' }], []]);
});

test('O does nothing in another text', async () => {
  const ui = await landingView();
  await ui.press('?', 'O');
  expect([ui.calls.length, ui.store.getState().dialogs.length]).toEqual([2, 1]);
});
