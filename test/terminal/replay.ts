import { Screen } from '../../src/terminal/screen.ts';

/** A headless terminal in the modes that the dashboard puts the operator's in. */
export function replay(size) {
  const screen = new Screen(
    size,
    () => ({}),
    () => undefined,
  );
  screen.write('\x1b[?7l');
  const line = (y) => screen.terminal.buffer.active.getLine(screen.terminal.buffer.active.baseY + y);
  return {
    screen,
    write: (output) => screen.write(output),
    cell: (x, y) => line(y).getCell(x),
    text: () =>
      Array.from({ length: size.height }, (_, y) => line(y).translateToString().trimEnd())
        .join('\n')
        .trimEnd(),
  };
}
