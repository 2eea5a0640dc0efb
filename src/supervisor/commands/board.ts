import { stillOutside, unknownKey } from '../../kernel/index.ts';
import { OPERATOR } from '../../protocol/agent.ts';
import type { DocumentRow } from '../../protocol/board.ts';
import { Refusal } from '../../protocol/refusal.ts';
import { clock, table } from '../../protocol/table.ts';
import { headline } from '../../protocol/text.ts';
import type { Team } from '../team.ts';
import type { Handlers } from './handler.ts';

/** The size of one page of a document. It is well below Claude Code's limit on a tool result. */
const PAGE_CHARACTERS = 16_000;

const LISTED_FOR_AGENTS = 40;

export const BOARD_COMMANDS: Handlers<'post' | 'board' | 'persist'> = {
  post({ team }, input, { caller }) {
    const id = team.decide('post', input, caller);
    return {
      data: { id },
      text: `Posted ${id}. Anyone can read it with \`board ${id}\`, but nobody is notified.`,
    };
  },

  async board({ team }, { id, page }, { caller }) {
    const all = await documents(team, id);
    if (id === undefined) {
      const data = caller === OPERATOR ? all : all.slice(-LISTED_FOR_AGENTS);
      const rows = data.map(({ id, at, kind, author, task, title }) => [
        id,
        clock(at),
        kind,
        author,
        task ?? '',
        title,
      ]);
      const listing = table(['ID', 'TIME', 'KIND', 'AUTHOR', 'TASK', 'TITLE'], rows, 'The board is empty.');
      const older = all.length - data.length;
      return {
        data,
        text: older > 0 ? `${listing}\nOlder documents, from b1 to b${older}, can be read by id.` : listing,
      };
    }
    const [document] = all;
    if (!document)
      throw new Refusal('document-not-found', `There is no document "${headline(id, 20)}". \`board\` lists them.`);
    const { kind, author, task, title, text = '' } = document;
    const heading = `${id}: ${title}\nA ${kind} by ${author}${task ? `, for ${task}` : ''}`;
    return { data: all, text: `${heading}\n\n${caller === OPERATOR && !page ? text : pageOf(text, page ?? 1)}` };
  },

  persist({ team }, { key, value, remove }, { caller }) {
    if (key === undefined) {
      if (value !== undefined || remove) throw new Refusal('key-needed', 'Give the key to set or remove.');
      const rows = team.state.values.map(({ key, author, value }) => [key, author, headline(value, 60)]);
      return { data: team.state.values, text: table(['KEY', 'SET BY', 'VALUE'], rows, 'No values are stored yet.') };
    }
    if (value !== undefined && remove)
      throw new Refusal('conflicting-options', 'Give either `value` or `remove`, not both.');
    if (value !== undefined || remove) team.decide('persist', { key, value: value ?? null }, caller);
    const data = team.state.values.filter((row) => row.key === key);
    if (remove) return { data, text: `Removed ${key}.` };
    if (!data[0]) throw unknownKey(key);
    return { data, text: value === undefined ? data[0].value : `Kept ${key}.` };
  },
};

async function documents(team: Team, id: string | undefined): Promise<(DocumentRow & { text?: string })[]> {
  const found = [];
  for await (const entry of team.journal.ofKind('board.posted')) {
    if (id === undefined) found.push(entry.document);
    else if (id === entry.document.id) return [{ ...entry.document, text: entry.text }];
  }
  return found;
}

function pageOf(text: string, page: number): string {
  const characters = [...text];
  const pages = Math.ceil(characters.length / PAGE_CHARACTERS);
  if (page > pages) throw new Refusal('page-not-found', `The document's last page is ${pages}.`);
  const start = (page - 1) * PAGE_CHARACTERS;
  const within = stillOutside(characters.slice(0, start).join(''));
  const part = (within && `(Continued${within})\n`) + characters.slice(start, start + PAGE_CHARACTERS).join('');
  return page < pages ? `${part}\n\n(Page ${page} of ${pages}. Call board again with page ${page + 1}.)` : part;
}
