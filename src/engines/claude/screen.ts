import { headline } from '../../protocol/text.ts';
import type { Pane } from '../../terminal/pane.ts';
import { ruledBox } from '../prompt-box.ts';

export function draftIn(pane: Pane): string | null {
  const box = ruledBox(pane, /^/);
  // Recognise the box by its `❯`, or by "↑ N more" if a long draft has scrolled that away.
  if (!box || !(/^[❯>](\s|$)/.test(pane.row(box.top)) || /^─+ ↑ \d+ more/.test(pane.row(box.top - 1)))) return null;
  const { x, y } = pane.cursor();
  const draft = box.rows.join(' ');
  // Placeholder text is dim, except for its first letter when the cursor is on it.
  const isPlaceholder =
    x === 2 && y === box.top && [...draft.trim()].length <= 1 && pane.row(y).slice(2).trim() !== box.rows[0];
  return isPlaceholder ? '' : draft;
}

/** The text between the command and the question in a permission dialog. Null until the dialog shows that command. */
export function warningIn(screen: string, command: string): string | null {
  const parts = screen.split(/^╌{20,}$/m);
  const warning = /^([\s\S]*?)^ Do you want to /m.exec(parts.at(-1) ?? '')?.[1];
  const letters = (text: string): string => text.replace(/[^\p{L}\p{N}]/gu, '');
  if (warning === undefined || !letters(parts.at(-2) ?? '').includes(letters(command).slice(-20))) return null;
  return headline(warning.replace(/[\s│]+/g, ' '), 400);
}

export type Status = { state: 'idle' | 'working' | 'blocked'; message: string };

const STATUS_OSC = 7501;

/**
 * Listens for the escape sequences in which Claude Code reports its state, which also reveal
 * dialogs that fire no hook. Returns a function that stops listening.
 */
export function onStatus(pane: Pane, listener: (status: Status) => void): () => void {
  const handler = pane.screen.terminal.parser.registerOscHandler(STATUS_OSC, (report) => {
    const field = (name: string): string => new RegExp(`(?:^|:)${name}=([^:]*)`).exec(report)?.[1] ?? '';
    if (report === '?') pane.write(`\x1b]${STATUS_OSC};?\x07`);
    // A report with an id is about a subagent or a job, and not about the session.
    else if (!field('id'))
      listener({
        state: stateOf(field('state')),
        message: headline(Buffer.from(field('msg'), 'base64').toString(), 200),
      });
    return true;
  });
  return () => handler.dispose();
}

function stateOf(reported: string): Status['state'] {
  return reported === 'working' || reported === 'blocked' ? reported : 'idle';
}
