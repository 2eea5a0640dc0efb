import { headline } from '../../protocol/text.ts';
import type { Pane } from '../../terminal/pane.ts';

/** `message` says what a `blocked` Claude Code waits for. */
export type Status = { state: 'idle' | 'working' | 'blocked'; message: string };

const STATUS_OSC = 7501;

/**
 * Claude Code asks whether its terminal takes status reports, and on a yes sends its state at each
 * change, also at dialogs that fire no hook. Gives the function that stops listening.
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

/** A turn that ran to its end reports `done`, and to us every state but these two is the same. */
function stateOf(reported: string): Status['state'] {
  return reported === 'working' || reported === 'blocked' ? reported : 'idle';
}
