import { scanMarkdown } from '../../protocol/markdown.ts';
import type { Closing, Signals } from '../../protocol/task.ts';

const HEADINGS: Record<string, keyof Signals> = {
  memoryhandoff: 'memory',
  evolutionsignal: 'evolution',
  crossagentflag: 'flag',
  dispatchrecommendation: 'recommendation',
};

const TITLE =
  'memory[ -]hand[ -]?off|evolution[ -]signals?|cross[ \\u2010-\\u2013-]?agent[ -]flags?|dispatch[ -]recommendations?';

/** Matches a section's title as a heading, in bold or alone on its line. Its text may follow a colon or a dash. */
const HEADING = new RegExp(
  `^[#*_\\s]*(?:\\d[.)][*_\\s]*)?(${TITLE})[#*_\\s]*(?:$|(?:[:\\u2013\\u2014]|-(?!\\w))[*_]*(.*)|(none\\W*)$)`,
  'i',
);

/** Only this many characters of a line are matched, which bounds the time spent on a long line of asterisks. */
const HEADING_LENGTH = 200;

/** Matches "commit message" only as a Markdown heading or in capitals, since ordinary prose may use the phrase too. */
const MESSAGE_HEADING =
  /^\s*(?:#+[*_\s]*(?:Commit [Mm]essage|COMMIT MESSAGE)|[*_]*COMMIT MESSAGE)[*_\s]*(?:$|:[*_]*(.*))/;

type Heading = { key: keyof Signals | 'commitMessage'; line: number; inline: string };

export const CLOSING_REMINDER =
  'If it is finished, give your result and then the four headings ### MEMORY HANDOFF, ### EVOLUTION SIGNAL, ' +
  '### CROSS-AGENT FLAG and ### DISPATCH RECOMMENDATION, each followed by text or NONE. If it is not, carry on, ' +
  'or call `ask` for what you need, or `give-up`.';

/** Parses an agent's final report. Returns null unless all four sections are present, each with text or `NONE`. */
export function parseClosing(message: string): Omit<Closing, 'tree'> | null {
  const lines = message.split(/\r?\n/);
  // If a heading appears twice, the last one starts the section, and the earlier one is ordinary text.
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

function headingsIn(lines: string[]): Heading[] {
  const headings: Heading[] = [];
  for (const { kind, start: line } of scanMarkdown(lines, 'message')) {
    if (kind === 'code') continue;
    const text = lines[line] ?? '';
    const [head, rest] = [text.slice(0, HEADING_LENGTH), text.slice(HEADING_LENGTH)];
    const message = MESSAGE_HEADING.exec(head);
    if (message) headings.push({ key: 'commitMessage', line, inline: (message[1] ?? '') + rest });
    const match = HEADING.exec(head);
    const key = HEADINGS[match?.[1]?.toLowerCase().replace(/[^a-z]|s$/g, '') ?? ''];
    if (match && key) headings.push({ key, line, inline: (match[2] ?? match[3] ?? '') + rest });
  }
  return headings;
}

/** Joins the lines, and drops the trailing `---` that models often put before a heading. */
function withoutRule(lines: string[]): string {
  const text = lines.join('\n').trim();
  return text.replace(/(^|\n)-{3,}$/, '').trim();
}

function isNone(text: string): boolean {
  return /^[\W_]*none[\W_]*$/i.test(text) && !/[^\0-\u2e7f]/.test(text);
}
