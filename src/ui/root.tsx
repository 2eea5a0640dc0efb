import type { ReactElement } from 'react';
import type { Rect, Size } from '../protocol/panes.ts';
import { AgentTile, DialogBox, Footer, Header, List, NeedDetail, Welcome } from './components/panes.tsx';
import { LISTS } from './keymap.ts';
import { layoutOf } from './layout.ts';
import type { Store } from './store.ts';

type Placed = { key: string; rect: Rect; element: ReactElement };

/** Lays out the panes. Each is an Ink root of its own, so a change in one costs nothing in the others. */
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
    ...place('footer', footer, (props) => <Footer {...props} />),
    ...place('dialog', dialog, (props) => <DialogBox {...props} />),
  ];
}
