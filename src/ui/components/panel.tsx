import { Box } from 'ink';
import type { ReactElement } from 'react';
import type { Size } from '../../protocol/panes.ts';
import type { PanelContent } from '../content/panel.ts';
import { clip, type Line, span, spread } from '../lines.ts';
import { Row, Rows } from './row.tsx';

/** The agent that has the keyboard gets a heavy line, which shows without colour too. */
const BORDERS = {
  rest: { style: 'round', marks: '╭╮╰╯─', tone: 'dim', color: undefined },
  focus: { style: 'round', marks: '╭╮╰╯─', tone: 'accent', color: 'cyan' },
  warn: { style: 'round', marks: '╭╮╰╯─', tone: 'warn', color: 'yellow' },
  keyboard: { style: 'bold', marks: '┏┓┗┛━', tone: 'accent', color: 'cyan' },
} as const;

/** A bordered pane with words in its top and bottom edges. */
export function Panel({ content, size }: { content: PanelContent; size: Size }): ReactElement {
  const { style, marks, tone, color } = BORDERS[content.border];
  const inner = Math.max(0, size.width - 2);
  const rows = Math.max(0, size.height - 2);
  const edge = (corner: number, left: Line, right: Line = []): Line => {
    const rule = span(marks.charAt(4), tone);
    const end = right.length > 0 ? [span(' '), ...clip(right, inner - 4), span(' '), rule] : [];
    return [span(marks.charAt(corner), tone), ...spread(left, end, inner, rule), span(marks.charAt(corner + 1), tone)];
  };
  return (
    <Box flexDirection="column" width={size.width}>
      <Row line={edge(0, content.title, content.status)} width={size.width} />
      <Box
        height={rows}
        borderStyle={style}
        borderTop={false}
        borderBottom={false}
        borderColor={color}
        borderDimColor={!color}
      >
        <Rows lines={content.lines.slice(0, rows)} width={inner} />
      </Box>
      <Row line={edge(2, [], content.foot)} width={size.width} />
    </Box>
  );
}
