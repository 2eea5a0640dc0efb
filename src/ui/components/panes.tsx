import { isDeepStrictEqual } from 'node:util';
import { type ReactElement, useRef } from 'react';
import { useStore } from 'zustand';
import type { Size } from '../../protocol/panes.ts';
import { barLines, titleLine } from '../content/bars.ts';
import { dialogShape } from '../content/dialogs.ts';
import { footerLine } from '../content/hints.ts';
import { listContent } from '../content/lists.ts';
import { needContent, tileContent, welcomeContent } from '../content/stage.ts';
import type { ListName } from '../keymap.ts';
import { layoutOf } from '../layout.ts';
import { selectedGoal } from '../selection.ts';
import type { Store, UiState } from '../store.ts';
import { Panel } from './panel.tsx';
import { Row, Rows } from './row.tsx';

type Props = Size & { store: Store };

export function Header({ store, width }: Props): ReactElement {
  const lines = useContent(store, (state) => [titleLine(state.view, width, selectedGoal(state)), ...barLines(state)]);
  return <Rows lines={lines} width={width} />;
}

export function Footer({ store, width }: Props): ReactElement {
  return <Row line={useContent(store, footerLine)} width={width} />;
}

export function List({ store, name, ...size }: Props & { name: ListName }): ReactElement {
  return <Panel content={useContent(store, (state) => listContent(state, name, size))} size={size} />;
}

/** The frame around an agent's terminal, or its result. */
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
  return <Panel content={useContent(store, welcomeContent)} size={size} />;
}

export function DialogBox({ store, ...size }: Props): ReactElement | null {
  const content = useContent(store, (state) => dialogShape(state)?.content);
  return content ? <Panel content={content} size={size} /> : null;
}

/** Working out what a pane shows takes microseconds and rendering it takes milliseconds, so an equal result is not rendered. */
function useContent<Content>(store: Store, select: (state: UiState) => Content): Content {
  const last = useRef<{ content: Content }>(null);
  return useStore(store, (state) => {
    const content = select(state);
    if (!last.current || !isDeepStrictEqual(last.current.content, content)) last.current = { content };
    return last.current.content;
  });
}
