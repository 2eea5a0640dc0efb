import { afterEach, beforeEach, expect, test, vi } from 'vitest';
import { frameLength } from '../../src/protocol/panes.ts';
import { Frames } from '../../src/supervisor/pane-frames.ts';
import { Screen } from '../../src/terminal/screen.ts';
import { Viewport } from '../../src/terminal/viewport.ts';

beforeEach(() => vi.useFakeTimers());
afterEach(() => vi.useRealTimers());

function setUp(count = 1, writeDirectly = (_output) => false) {
  const rect = { x: 0, y: 0, width: 100, height: 30 };
  const sent = [];
  let unshown = 0;
  const frames = new Frames((reply) => {
    if (reply.type !== 'frame') return;
    sent.push(reply.paint);
    unshown += frameLength(reply.paint, reply.cursor);
  }, writeDirectly);
  const catchUp = () => {
    frames.shown(unshown);
    unshown = 0;
  };
  const viewports = Array.from({ length: count }, (_, index) => {
    const screen = new Screen(
      rect,
      () => ({}),
      () => undefined,
    );
    return new Viewport(
      screen,
      { agent: `a${index}`, rect, keyboard: index === 0 },
      { cover: null, depth: 24 },
      () => undefined,
    );
  });
  frames.begin(1, viewports);
  sent.length = 0;
  const output = (text, viewport = viewports[0]) => {
    viewport.screen.write(text);
    frames.changed(viewport);
  };
  return { frames, viewports, sent, output, catchUp };
}

test('an echo is painted at once, and other output by the timer, which then stops', () => {
  const { frames, viewports, sent, output } = setUp();
  output('a');
  output('b');
  expect(sent).toEqual([]);
  vi.runAllTimers();
  expect(sent).toEqual(['\x1b[1;1Hab']);
  frames.expectEcho(viewports[0]);
  output('c');
  expect([sent.at(-1), vi.getTimerCount()]).toEqual(['\x1b[1;3Hc', 0]);
});

test('a tile without the keyboard gets fewer frames', () => {
  const { viewports, sent, output } = setUp(2);
  for (let step = 0; step < 100; step++) {
    output(`\r${step}`);
    output(`\r\x1b[31m${step}`, viewports[1]);
    vi.advanceTimersByTime(10);
  }
  const far = sent.filter((paint) => paint.includes('\x1b[31m')).length;
  expect(far).toBeGreaterThan(5);
  expect(far * 3).toBeLessThan(sent.length);
});

test('a half-drawn synchronized screen is held back, but not for ever', () => {
  const { sent, output } = setUp();
  output('\x1b[?2026hhalf');
  vi.advanceTimersByTime(100);
  expect(sent).toEqual([]);
  vi.advanceTimersByTime(200);
  expect(sent).toEqual(['\x1b[1;1Hhalf']);
});

test('a client that falls behind is sent nothing, and then only the newest screen', () => {
  const { frames, sent, output } = setUp();
  for (let step = 0; step < 200; step++) {
    output(`\x1b[H${String(step % 10).repeat(2990)}`);
    vi.advanceTimersByTime(40);
  }
  expect(sent.length).toBeLessThan(20);
  output('\x1b[H\x1b[2Jnewest');
  frames.shown(sent.splice(0).join('').length);
  vi.runAllTimers();
  expect(sent).toEqual([expect.stringContaining('newest')]);
});

test('an echo goes straight to the terminal, unless it would overtake a frame or the terminal is full', () => {
  const terminal = { full: false, written: [] };
  const { frames, viewports, sent, output, catchUp } = setUp(
    1,
    (text) => !terminal.full && terminal.written.push(text) > 0,
  );
  const echo = (text) => {
    frames.expectEcho(viewports[0]);
    output(text);
  };
  echo('a');
  expect([sent, terminal.written]).toEqual([['\x1b[1;1Ha'], []]);
  catchUp();
  echo('b');
  expect(terminal.written).toEqual([expect.stringContaining('b')]);
  terminal.full = true;
  echo('c');
  expect(sent.at(-1)).toBe('\x1b[1;3Hc');
});
