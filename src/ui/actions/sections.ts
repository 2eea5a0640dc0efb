import { headline } from '../../protocol/text.ts';
import { prose } from '../content/documents.ts';
import { column, span, type Tone } from '../lines.ts';
import type { Choice } from '../store.ts';
import { openEditor } from './editing.ts';
import { confirm, pick, read, tell, type Ui } from './ui.ts';

/** An action on a row. `run` receives an answer to each prompt in `asks`, and returns a message for the operator. */
export type Option = { label: string; asks: string[]; run(answers: string[]): Promise<string> };

export type Row = {
  id: string;
  state: string;
  tone: Tone;
  /** True if the item is still active. Such rows come first, and are always shown. */
  isOpen: boolean;
  title: string;
  note: string;
  read(): Promise<string>;
  options: Option[];
  /** Turns the row's item on or off. No confirmation is needed, since the same key undoes it. */
  toggle?: Option;
};

export type Section = { title: string; rows(ui: Ui): Promise<Row[]> };

/** The maximum number of finished items per section, so that the next section stays on screen. */
const CLOSED_ROWS = 5;

/** Shows a list with several sections, in which Enter offers the actions for a row. */
export async function showSections(
  ui: Ui,
  title: string,
  sections: Section[],
  place = { index: 1, filter: '' },
): Promise<void> {
  const { dialogs } = ui.store.getState();
  const refresh = async (message: string): Promise<void> => {
    const list = ui.store.getState().dialogs[dialogs.length];
    ui.store.setState({ dialogs });
    if (list?.type === 'picker') await showSections(ui, title, sections, { index: list.index, filter: list.filter });
    tell(ui, message);
  };
  const parts = await Promise.all(
    sections.map(async (section): Promise<Choice[]> => {
      const all = await section.rows(ui);
      const open = all.filter(({ isOpen }) => isOpen);
      const rows = [...open, ...all.filter(({ isOpen }) => !isOpen).slice(0, CLOSED_ROWS)];
      const note =
        all.length === 0 ? '  none yet' : rows.length < all.length ? `  ${rows.length} of ${all.length}` : '';
      const heading = { line: [span(section.title, 'strong'), span(note, 'dim')], open: () => undefined };
      return [heading, ...rows.map((row) => choiceOf(ui, row, refresh))];
    }),
  );
  pick(ui, title, parts.flat(), place);
}

function choiceOf(ui: Ui, row: Row, refresh: (message: string) => Promise<void>): Choice {
  const name = headline(`${row.id} ${row.title}`, 60);
  const show = async (): Promise<void> => read(ui, row.id || name, prose(await row.read()));
  const choices = [
    { line: [span('Read it')], open: show },
    ...row.options.map((option) => ({ line: [span(option.label)], open: () => ask(ui, name, option, [], refresh) })),
  ];
  const { toggle } = row;
  return {
    toggle: toggle && (async () => refresh(await toggle.run([]))),
    line: [
      ...column(` ${row.id}`, 6, 'dim'),
      ...column(row.state, 11, row.tone),
      span(headline(row.title, row.note ? 50 : 200)),
      span(`  ${headline(row.note, 200)}`, 'dim'),
    ],
    open: () => (choices.length > 1 ? pick(ui, name, choices) : show()),
  };
}

function ask(
  ui: Ui,
  name: string,
  option: Option,
  answers: string[],
  refresh: (message: string) => Promise<void>,
): void {
  const placeholder = option.asks[answers.length];
  const run = async (all: string[]): Promise<void> => refresh(await option.run(all));
  if (placeholder === undefined) confirm(ui, `${option.label}?`, name, () => run([]));
  else
    openEditor(ui, {
      title: option.label,
      placeholder,
      history: 'ruling',
      footnotes: () => [[span(name, 'dim')]],
      submit({ draft }) {
        const all = [...answers, draft.text.trim()];
        return all.length < option.asks.length ? ask(ui, name, option, all, refresh) : run(all);
      },
    });
}
