import { scanMarkdown } from '../../protocol/markdown.ts';
import type { Closing, Signals, Task } from '../../protocol/task.ts';
import type { Change } from '../change.ts';
import { paragraphs } from '../prose.ts';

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

/** Starts a final report that has no other section. */
const RESULT_HEADING = /^\s*(?:#+[*_\s]*(?:Result|RESULT)|[*_]*RESULT)[*_\s]*(?:$|:[*_]*(.*))/;

/** `isMarked` is false for a line that could be ordinary prose, such as "Memory handoff: it is never written." */
type Heading = { key: keyof Signals | 'commitMessage' | 'result'; line: number; inline: string; isMarked: boolean };

export const NO_SIGNALS: Signals = { memory: null, evolution: null, flag: null, recommendation: null };

export const CLOSING_REMINDER =
  'If it is finished, give your final report, starting with the heading ### RESULT. If it is not, carry on, ' +
  'or call `ask` for what you need, or `give-up`.';

/** Parses an agent's final report. Returns null unless it has one of the report's headings. */
export function parseClosing(message: string): Omit<Closing, 'tree'> | null {
  const lines = message.split(/\r?\n/);
  const found = headingsIn(lines);
  const hasAll = Object.keys(NO_SIGNALS).every((key) => found.some((heading) => heading.key === key));
  // If a heading appears twice, the last one starts the section, and the earlier one is ordinary text.
  const last = new Map(found.filter(({ isMarked }) => isMarked || hasAll).map((heading) => [heading.key, heading]));
  last.delete('result');
  const result = found.find(({ key }) => key === 'result');
  const headings = [...last.values(), ...(result ? [result] : [])].sort((one, other) => one.line - other.line);
  // Any answer may have a section called "Result" or "Commit message", so one of those alone must be in capitals.
  const isSure = ({ key, line }: Heading): boolean =>
    key in NO_SIGNALS || /RESULT|COMMIT MESSAGE/.test(lines[line] ?? '');
  if (headings.length < 2 && !headings.some(isSure)) return null;
  const closing = { summary: withoutRule(lines.slice(0, headings[0]?.line)), signals: { ...NO_SIGNALS } };
  let commitMessage: string | undefined;
  for (const [index, { key, line, inline }] of headings.entries()) {
    const text = withoutRule([inline, ...lines.slice(line + 1, headings[index + 1]?.line)]);
    if (key === 'result') closing.summary = paragraphs(closing.summary, text);
    else if (text === '' || isNone(text)) continue;
    else if (key === 'commitMessage') commitMessage = text;
    else closing.signals[key] = text;
  }
  return { ...closing, ...(commitMessage && { commitMessage }) };
}

/** Submits a task with a final report that its agent did not have to write out. */
export function submit(change: Change, { id, role }: Task, closing: Closing): void {
  change.emit({ type: 'task.closed', task: id, role, closing });
  change.emit({ type: 'task.submitted', task: id, submission: change.state.seq + 1 });
}

function headingsIn(lines: string[]): Heading[] {
  const headings: Heading[] = [];
  for (const { kind, start: line } of scanMarkdown(lines, 'message')) {
    if (kind === 'code') continue;
    const text = lines[line] ?? '';
    const [head, rest] = [text.slice(0, HEADING_LENGTH), text.slice(HEADING_LENGTH)];
    const isMarked = /^\s*[#*_]{2}|^\s*# |^[^a-z]{12}/.test(head);
    for (const [key, pattern] of [
      ['commitMessage', MESSAGE_HEADING],
      ['result', RESULT_HEADING],
    ] as const) {
      const match = pattern.exec(head);
      if (match) headings.push({ key, line, inline: (match[1] ?? '') + rest, isMarked: true });
    }
    const match = HEADING.exec(head);
    const key = HEADINGS[match?.[1]?.toLowerCase().replace(/[^a-z]|s$/g, '') ?? ''];
    if (match && key) headings.push({ key, line, inline: (match[2] ?? match[3] ?? '') + rest, isMarked });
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
