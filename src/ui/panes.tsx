import { isDeepStrictEqual } from 'node:util';
import chalk from 'chalk';
import { Box, Transform } from 'ink';
import { type ReactElement, useRef } from 'react';
import { useStore } from 'zustand';
import type { Rect, Size } from '../protocol/panes.ts';
import { barLines, titleLine } from './content/bars.ts';
import { dialogShape } from './content/dialogs.ts';
import { footerLine } from './content/hints.ts';
import { listContent } from './content/lists.ts';
import type { PanelContent } from './content/panel.ts';
import { awayContent, needContent, tileContent, welcomeContent } from './content/stage.ts';
import { LISTS, type ListName } from './keymap.ts';
import { layoutOf } from './layout.ts';
import { ansiOf, clip, type Line, span, spread } from './lines.ts';
import { selectedGoal } from './selection.ts';
import type { Store, UiState } from './store.ts';

type Placed = { key: string; rect: Rect; element: ReactElement };

/** Lays out the panes. Each is a separate Ink root, so a change in one does not render the others. */
export function placePanes(store: Store, dialog: Rect | null): Placed[] {
  const { header, footer, lists, tiles, stage, text } = layoutOf(store.getState());
  const place = (
    key: string,
    rect: Rect | null | undefined,
    create: (props: Size & { store: Store }) => ReactElement,
  ): Placed[] => (rect ? [{ key, rect, element: create({ store, width: rect.width, height: rect.height }) }] : []);
  return [
    ...place('header', header, (props) => <Header {...props} />),
    ...LISTS.flatMap((name) => place(name, lists[name], (props) => <List {...props} name={name} />)),
    ...tiles.flatMap(({ rect }, index) =>
      place(`tile ${index}`, rect, (props) => <AgentTile {...props} index={index} />),
    ),
    ...place('need', text === 'need' ? stage : null, (props) => <NeedDetail {...props} />),
    ...place('welcome', text === 'welcome' ? stage : null, (props) => <Welcome {...props} />),
    ...place('away', text === 'away' ? stage : null, (props) => <Away {...props} />),
    ...place('footer', footer, (props) => <Footer {...props} />),
    ...place('dialog', dialog, (props) => <DialogBox {...props} />),
  ];
}

type Props = Size & { store: Store };

export function Header({ store, width }: Props): ReactElement {
  const lines = useContent(store, (state) => [titleLine(state.view, width, selectedGoal(state)), ...barLines(state)]);
  return <Rows lines={lines} width={width} />;
}

export function Footer({ store, width }: Props): ReactElement {
  return <Rows lines={[useContent(store, footerLine)]} width={width} />;
}

export function List({ store, name, ...size }: Props & { name: ListName }): ReactElement {
  return <Panel content={useContent(store, (state) => listContent(state, name, size))} size={size} />;
}

export function AgentTile({ store, index, ...size }: Props & { index: number }): ReactElement | null {
  const content = useContent(store, (state) => {
    const tile = layoutOf(state).tiles[index];
    return tile && tileContent(state, tile);
  });
  return content ? <Panel content={content} size={size} /> : null;
}

export function NeedDetail({ store, ...size }: Props): ReactElement {
  return <Panel content={useContent(store, (state) => needContent(state, size))} size={size} />;
}

export function Welcome({ store, ...size }: Props): ReactElement {
  return <Panel content={useContent(store, (state) => welcomeContent(state, size))} size={size} />;
}

export function Away({ store, ...size }: Props): ReactElement {
  return <Panel content={useContent(store, (state) => awayContent(state, size))} size={size} />;
}

export function DialogBox({ store, ...size }: Props): ReactElement | null {
  const content = useContent(store, (state) => dialogShape(state)?.content);
  return content ? <Panel content={content} size={size} /> : null;
}

/** Selects a pane's content, and skips the render if it is unchanged: rendering is far slower than comparing. */
function useContent<Content>(store: Store, select: (state: UiState) => Content): Content {
  const last = useRef<{ content: Content }>(null);
  return useStore(store, (state) => {
    const content = select(state);
    if (!last.current || !isDeepStrictEqual(last.current.content, content)) last.current = { content };
    return last.current.content;
  });
}

/** The pane that has the keyboard gets a heavy border, which is visible without colour too. */
const BORDERS = {
  rest: { style: 'round', marks: '╭╮╰╯─', tone: 'dim', color: undefined },
  focus: { style: 'round', marks: '╭╮╰╯─', tone: 'accent', color: 'cyan' },
  warn: { style: 'round', marks: '╭╮╰╯─', tone: 'warn', color: 'yellow' },
  keyboard: { style: 'bold', marks: '┏┓┗┛━', tone: 'accent', color: 'cyan' },
} as const;

function Panel({ content, size }: { content: PanelContent; size: Size }): ReactElement {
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
      <Rows lines={[edge(0, content.title, content.status)]} width={size.width} />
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
      <Rows lines={[edge(2, [], content.foot)]} width={size.width} />
    </Box>
  );
}

// Force basic colours in chalk, which Ink uses for borders. Ink draws into a buffer, so the real
// terminal's colour support is irrelevant.
chalk.level = 1;

/**
 * Lines, each cut to a width. Ink caches every text that it measures forever, which would leak memory. So Ink measures
 * only a column of spaces, and gets the real text when it draws.
 */
export function Rows({ lines, width }: { lines: Line[]; width: number }): ReactElement {
  const styled = lines.map((line) => ansiOf(clip(line, width)));
  return <Transform transform={(_, y) => styled[y] ?? ''}>{lines.map(() => ' ').join('\n')}</Transform>;
}
