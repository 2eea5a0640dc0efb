import { expect, test } from 'vitest';
import { Refusal } from '../../../src/protocol/refusal.ts';
import { footerLine } from '../../../src/ui/content/hints.ts';
import { textOf } from '../../../src/ui/lines.ts';
import { landingView, reviewAnswers } from '../../ui/landing-view.ts';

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

test("O asks again before it publishes the operator's own commits", async () => {
  const pr = ({ withUnpushed }) => {
    if (!withUnpushed) throw new Refusal('unpushed-commits', 't1 is built on 1 commit of yours.');
    return { text: 'Pushed.' };
  };
  const ui = await landingView({ ...reviewAnswers({ one: ['', 'one\n'] }), pr });
  await ui.press('O', 'y');
  expect(ui.store.getState().dialogs).toMatchObject([{ type: 'confirm', text: expect.stringContaining('1 commit') }]);
  await ui.press('y');
  expect(ui.calls.at(-1)).toEqual(['pr', { id: 't1', plan: 'p1', withUnpushed: true }]);
});
