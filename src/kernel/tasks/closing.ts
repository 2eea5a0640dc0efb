import type { Closing, Signals } from '../../protocol/task.ts';

const HEADINGS: Record<string, keyof Signals> = {
  memoryhandoff: 'memory',
  evolutionsignal: 'evolution',
  crossagentflag: 'flag',
  dispatchrecommendation: 'recommendation',
};

const TITLE =
  'memory[ -]hand[ -]?off|evolution[ -]signals?|cross[ \\u2010-\\u2013-]?agent[ -]flags?|dispatch[ -]recommendations?';

/** A heading of any level, or bold, or both, or alone on its line. After a colon or a dash, its text may follow. */
const HEADING = new RegExp(
  `^[#*_\\s]*(?:\\d[.)][*_\\s]*)?(${TITLE})[#*_\\s]*(?:$|[:\\u2013\\u2014-][*_]*(.*)|(none\\W*)$)`,
  'i',
);

export const CLOSING_REMINDER =
  'If it is finished, give your result and then the four headings ### MEMORY HANDOFF, ### EVOLUTION SIGNAL, ' +
  '### CROSS-AGENT FLAG and ### DISPATCH RECOMMENDATION, each followed by text or NONE. If it is not, carry on, ' +
  'or call `ask` for what you need, or `give-up`.';

/** The closing in a last message. Null unless all four sections are there, each with text or `NONE`. */
export function parseClosing(message: string): Omit<Closing, 'tree'> | null {
  const summary: string[] = [];
  const sections = new Map<keyof Signals, string[]>();
  let current = summary;
  let fenced = false;
  for (const line of message.split(/\r?\n/)) {
    if (/^\s*(```|~~~)/.test(line)) fenced = !fenced;
    // In a code block the headings are being quoted, not given.
    const match = fenced ? null : HEADING.exec(line.slice(0, 200));
    const key = HEADINGS[match?.[1]?.toLowerCase().replace(/[^a-z]|s$/g, '') ?? ''];
    if (match && key) {
      current = [(match[2] ?? match[3] ?? '') + line.slice(200)];
      sections.set(key, current);
    } else current.push(line);
  }
  const texts = Object.values(HEADINGS).map((key) => sections.get(key)?.join('\n').trim() ?? '');
  if (texts.includes('')) return null;
  const [memory = null, evolution = null, flag = null, recommendation = null] = texts.map((text) =>
    isNone(text) ? null : text,
  );
  return {
    summary: summary
      .join('\n')
      .trim()
      .replace(/\n-{3,}$/, '')
      .trim(),
    signals: { memory, evolution, flag, recommendation },
  };
}

function isNone(text: string): boolean {
  return /^[\W_]*none[\W_]*$/i.test(text) && !/[^\0-\u2e7f]/.test(text);
}
