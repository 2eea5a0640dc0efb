import fc from 'fast-check';
import { afterEach, expect, test } from 'vitest';
import { Compositor } from '../../src/terminal/compositor.ts';
import { Chrome } from '../../src/ui/chrome.tsx';
import { layoutOf } from '../../src/ui/layout.ts';
import { replay } from '../terminal/replay.ts';
import { agent, dashboard, ESC, permission, task } from './fixtures.ts';

const open = [];
afterEach(() => {
  for (const chrome of open.splice(0)) chrome.close();
});

async function drawn() {
  await new Promise(setImmediate);
  await new Promise(setImmediate);
}

async function mount(start, size) {
  const ui = dashboard(start, { size });
  // No supervisor paints here, so agents are shown without their terminals.
  ui.store.setState({ screens: [] });
  const terminal = replay(size);
  const written = [];
  const write = (output) => {
    written.push(output);
    terminal.write(output);
  };
  open.push(new Chrome(ui.store, new Compositor(write, 24), () => undefined));
  await drawn();
  return { ...ui, terminal, written };
}

const syscall = (seq, summary) => ({ seq, at: 0, caller: 'api', name: 'send', summary, ok: true, ms: 1 });

test('whatever agents write, borders stay straight and no escape gets through', async () => {
  const { show, store, terminal, written } = await mount({}, { width: 100, height: 30 });
  const awkward = fc.constantFrom(
    '⚠️',
    '➡️',
    '👩‍💻',
    '模块',
    '👍🏽',
    '🇳🇴',
    'e\u0301',
    '\u0301',
    '\t',
    '\n',
    '\x1b[2J',
    '\x1b]0;x\x07',
    '\u200b',
    'a',
    ' ',
  );
  const texts = fc.array(awkward, { maxLength: 60, size: 'max' }).map((parts) => parts.join(''));
  await fc.assert(
    fc.asyncProperty(texts, async (text) => {
      const agents = [agent('api', { state: 'stopped', task: 't1' })];
      show({
        agents,
        tasks: [task('t1', 'api', { state: 'done', title: text, result: text })],
        syscalls: [syscall(1, text)],
      });
      await drawn();
      const { lists, stage } = layoutOf(store.getState());
      for (const { x, y, width, height } of [...Object.values(lists), stage]) {
        for (let row = y; row < y + height; row++) {
          expect(terminal.cell(x, row).getChars() + terminal.cell(x + width - 1, row).getChars()).toMatch(
            /^[╭│╰][╮│╯]$/,
          );
        }
      }
    }),
    { numRuns: 20 },
  );
  expect(written.join('')).not.toMatch(/\x1b\[2J|\x1b\]/);
});

test.each([
  [80, 24],
  [65, 20],
  [20, 5],
  [3, 2],
  [1, 1],
])('every part can be shown at %i by %i, and the screen recovers', async (width, height) => {
  const size = { width: 120, height: 40 };
  const start = {
    agents: [agent('api', { state: 'idle' }), agent('web', { state: 'idle' })],
    decisions: [permission('d1', 'ls')],
  };
  const { press, store, terminal } = await mount(start, size);
  const before = terminal.text();
  store.setState({ size: { width, height } });
  for (const keys of ['d', `some text${ESC}`, 'g', 'g?', `${ESC}x`, 'n:', `${ESC}2`, '3', '5', '1']) await press(keys);
  store.setState({ size });
  await drawn();
  expect(terminal.text()).toBe(before);
});

test('a view that changes nothing on the screen writes nothing', async () => {
  const { store, written } = await mount({ agents: [agent('api', { state: 'idle' })] }, { width: 120, height: 40 });
  written.length = 0;
  store.setState(({ view }) => ({ view: { ...structuredClone(view), seq: 9 } }));
  await drawn();
  expect(written).toEqual([]);
});
