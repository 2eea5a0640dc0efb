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
  `^[#*_\\s]*(?:\\d[.)][*_\\s]*)?(${TITLE})[#*_\\s]*(?:$|(?:[:\\u2013\\u2014]|-(?!\\w))[*_]*(.*)|(none\\W*)$)`,
  'i',
);

/** Only this much of a line is matched, which bounds the time that a line of nothing but stars can take. */
const HEADING_LENGTH = 200;

/** With more backticks further along the line, it is inline code. */
const FENCE = /^\s*(`{3,}(?=[^`]*$)|~{3,})(.*)/;

/** Only as a Markdown heading or in capitals, since a result may well speak of a commit message. */
const MESSAGE_HEADING =
  /^\s*(?:#+[*_\s]*(?:Commit [Mm]essage|COMMIT MESSAGE)|[*_]*COMMIT MESSAGE)[*_\s]*(?:$|:[*_]*(.*))/;

type Heading = { key: keyof Signals | 'commitMessage'; line: number; inline: string };

export const CLOSING_REMINDER =
  'If it is finished, give your result and then the four headings ### MEMORY HANDOFF, ### EVOLUTION SIGNAL, ' +
  '### CROSS-AGENT FLAG and ### DISPATCH RECOMMENDATION, each followed by text or NONE. If it is not, carry on, ' +
  'or call `ask` for what you need, or `give-up`.';

/** The closing in a last message. Null unless all four sections are there, each with text or `NONE`. */
export function parseClosing(message: string): Omit<Closing, 'tree'> | null {
  const lines = message.split(/\r?\n/);
  // The last of each counts: an earlier one is part of what the agent had to say.
  const last = new Map(headingsIn(lines).map((heading) => [heading.key, heading]));
  const headings = [...last.values()].sort((one, other) => one.line - other.line);
  let commitMessage: string | undefined;
  const signals: Signals = { memory: null, evolution: null, flag: null, recommendation: null };
  if (headings.filter(({ key }) => key in signals).length < Object.keys(signals).length) return null;
  for (const [index, { key, line, inline }] of headings.entries()) {
    const text = withoutRule([inline, ...lines.slice(line + 1, headings[index + 1]?.line)]);
    if (key === 'commitMessage') commitMessage = isNone(text) ? undefined : text;
    else if (text === '') return null;
    else signals[key] = isNone(text) ? null : text;
  }
  return { summary: withoutRule(lines.slice(0, headings[0]?.line)), signals, ...(commitMessage && { commitMessage }) };
}

/** Not those in a code block, which are being quoted. */
function headingsIn(lines: string[]): Heading[] {
  const headings: Heading[] = [];
  let fence: string | null = null;
  for (const [line, text] of lines.entries()) {
    const [, marks, info] = FENCE.exec(text) ?? [];
    if (fence !== null) {
      if (marks?.startsWith(fence) && !info?.trim()) fence = null;
    } else if (marks) fence = marks;
    else {
      const message = MESSAGE_HEADING.exec(text.slice(0, HEADING_LENGTH));
      if (message)
        headings.push({ key: 'commitMessage', line, inline: (message[1] ?? '') + text.slice(HEADING_LENGTH) });
      const match = HEADING.exec(text.slice(0, HEADING_LENGTH));
      const key = HEADINGS[match?.[1]?.toLowerCase().replace(/[^a-z]|s$/g, '') ?? ''];
      if (match && key) headings.push({ key, line, inline: (match[2] ?? match[3] ?? '') + text.slice(HEADING_LENGTH) });
    }
  }
  return headings;
}

/** The lines as one text, less the rule that a model likes to draw before a heading. */
function withoutRule(lines: string[]): string {
  const text = lines.join('\n').trim();
  return text.replace(/(^|\n)-{3,}$/, '').trim();
}

function isNone(text: string): boolean {
  return /^[\W_]*none[\W_]*$/i.test(text) && !/[^\0-\u2e7f]/.test(text);
}
