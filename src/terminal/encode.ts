import type { Mouse, TerminalInput } from '../protocol/panes.ts';
import { isDrag, wheelLines } from './mouse.ts';
import type { Screen } from './screen.ts';

/** The old mouse encoding spends one byte on a coordinate, and starts at 33. */
const LAST_BYTE_COORDINATE = 222;
const RELEASE = 3;

/** What a child gets for the operator's input, in the modes that it has asked for. */
export function encodeInput(input: TerminalInput, screen: Screen): string | Buffer {
  const { modes } = screen.terminal;
  if (input.type === 'mouse') return encodeMouse(input, screen);
  if (input.type === 'key') {
    return modes.applicationCursorKeysMode ? input.bytes.replace(/^\x1b\[([A-DHF])$/, '\x1bO$1') : input.bytes;
  }
  // An escape could end the paste early and have the rest run as keys.
  const text = input.text.replaceAll('\x1b', '').replace(/\r?\n/g, '\r');
  return modes.bracketedPasteMode ? `\x1b[200~${text}\x1b[201~` : text;
}

/** A full-screen program has no scrollback, so there the wheel is the child's too. */
export function takesMouse(mouse: Mouse, screen: Screen): boolean {
  const { modes, buffer } = screen.terminal;
  return modes.mouseTrackingMode !== 'none' || (wheelLines(mouse) !== 0 && buffer.active.type === 'alternate');
}

function encodeMouse(mouse: Mouse, screen: Screen): string | Buffer {
  const mode = screen.terminal.modes.mouseTrackingMode;
  if (mode === 'none') {
    const lines = wheelLines(mouse);
    const arrow = encodeInput({ type: 'key', name: '', bytes: lines < 0 ? '\x1b[A' : '\x1b[B' }, screen);
    return String(arrow).repeat(Math.abs(lines));
  }
  if (isDrag(mouse) && mode !== 'drag' && mode !== 'any') return '';
  if (mouse.released && mode === 'x10') return '';
  const x = Math.min(Math.max(mouse.x, 0), screen.size.width - 1);
  const y = Math.min(Math.max(mouse.y, 0), screen.size.height - 1);
  if (screen.sgrMouse) return `\x1b[<${mouse.button};${x + 1};${y + 1}${mouse.released ? 'm' : 'M'}`;
  if (Math.max(x, y) > LAST_BYTE_COORDINATE) return '';
  return Buffer.from([0x1b, 0x5b, 0x4d, 32 + (mouse.released ? mouse.button | RELEASE : mouse.button), 33 + x, 33 + y]);
}
