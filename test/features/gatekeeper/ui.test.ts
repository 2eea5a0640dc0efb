import { expect, test } from 'vitest';
import { dialogShape } from '../../../src/ui/content/dialogs.ts';
import { textOf } from '../../../src/ui/lines.ts';
import { DOWN, dashboard } from '../../ui/fixtures.ts';

const answers = {
  proposals: {
    data: [
      { id: 'p1', state: 'waiting', title: 'Escape \x1b[2Jit', author: 'api', note: '', ticket: null },
      { id: 'p2', state: 'approved', title: 'Upgrade', author: 'web', note: 'ticket k1', ticket: 'k1' },
    ],
  },
  tickets: { data: [{ id: 'k1', state: 'ready', title: 'Upgrade', note: 'waits for your yes', goal: null }] },
  holds: { data: [{ id: 'h1', kind: 'hold', reason: 'critical fixes only', until: null }], text: 'h1\n\nMain is red.' },
  jobs: { data: [{ name: 'security', state: 'off', tier: 'review', schedule: '1d', next: null, note: '' }] },
};

const shown = ({ store }) => dialogShape(store.getState()).content.lines.map(textOf).join('\n');
const changes = ({ calls }) => calls.filter(([name]) => !(name in answers));

test('K lists each section, open rows first', async () => {
  const ui = dashboard({}, { answers });
  await ui.press('K');
  expect(shown(ui)).toMatch(
    /Proposals.*\n.*p1 +waiting +Escape it.*\n.*p2 +approved.*\n.*Tickets.*\n.*k1 +ready.*\n.*Holds.*\n.*h1 +hold +critical.*\n.*Main is red/,
  );
});

test('a ruling asks for its condition and reason, and comes back to the list', async () => {
  const ui = dashboard({}, { answers });
  await ui.press('K', '\r', DOWN, DOWN, DOWN, '\r', 'green', '\r', 'Not now', '\r');
  expect(changes(ui)).toEqual([['triage', { id: 'p1', verdict: 'defer', until: 'green', reason: 'Not now' }]]);
  expect(ui.store.getState().dialogs.map(({ title }) => title)).toEqual(['Gatekeeper']);
});

test('lifting a hold asks first', async () => {
  const ui = dashboard({}, { answers });
  await ui.press('K', ...Array(5).fill(DOWN), '\r', DOWN, '\r');
  expect(changes(ui)).toEqual([]);
  await ui.press('y');
  expect(changes(ui)).toEqual([['holds lift', { id: 'h1' }]]);
});

test('Space turns a job on, does nothing on another row, and keeps the place', async () => {
  const ui = dashboard({}, { answers });
  await ui.press('K', ' ', 'G', ' ', ' ');
  expect(shown(ui)).toMatch(/Jobs.*\n.*off +security +review, 1d/);
  expect(changes(ui)).toEqual(Array(2).fill(['jobs on', { name: 'security' }]));
});
