import chalk from 'chalk';
import { Box, Transform } from 'ink';
import type { ReactElement } from 'react';
import { clip, type Line, type Tone } from '../lines.ts';

// The chrome uses only the 16 colours of the operator's own theme, so it suits light and dark alike. Ink draws into a
// buffer, and it is the compositor that knows what the real terminal can show.
chalk.level = 1;

const LOOKS: Record<Tone, (text: string) => string> = {
  plain: (text) => text,
  strong: chalk.bold,
  dim: chalk.dim,
  accent: chalk.cyan,
  key: chalk.cyan.bold,
  good: chalk.green,
  warn: chalk.yellow,
  bad: chalk.red,
  focus: chalk.cyan.inverse,
  alert: chalk.yellow.inverse,
  alarm: chalk.red.inverse,
  banner: chalk.magenta.bold,
};

/**
 * One line, cut to a width. Ink keeps every text that it has measured for good, so in a dashboard that runs for days
 * it is given one space to measure, and the line only when it draws.
 */
export function Row({ line, width }: { line: Line; width: number }): ReactElement {
  const styled = clip(line, width)
    .map(({ text, tone }) => LOOKS[tone](text))
    .join('');
  return (
    <Box height={1} flexShrink={0}>
      <Transform transform={() => styled}> </Transform>
    </Box>
  );
}

export function Rows({ lines, width }: { lines: Line[]; width: number }): ReactElement {
  return (
    <Box flexDirection="column">
      {lines.map((line, y) => (
        <Row key={y} line={line} width={width} />
      ))}
    </Box>
  );
}
