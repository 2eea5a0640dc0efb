import { type FileDiff, type Hunk, linesIn } from '../../protocol/review.ts';
import type { Side } from './colors.ts';
import type { Stretch, Token } from './highlighter.ts';

export type Highlighter = typeof import('./highlighter.ts');

/** Syntax is coloured in blocks of this many lines, so that the size of a file does not matter. */
const BLOCK = 100;
/** How far back to look for a line that is unlikely to be inside a comment or a string. */
const LOOK_BACK = 400;
const DEFINITION =
  /^\s*(?:(?:export|public|private|protected|static|async|pub(?:\(\w+\))?) )*(?:def|class|func|fn|function|impl|interface|struct|enum|module) /;
/** A longer line is data or minified code, and is too slow to colour. */
const LONGEST_COLOURED = 1000;

/** The two versions of a file, with their colours worked out as lines come into view. */
export class FileText {
  readonly lines: Record<Side, string[]>;
  readonly hunks: Hunk[];
  readonly isBinary: boolean;
  /** What the lines do not show: a missing newline at the end. */
  readonly remark: string | null;
  /** Whether every line ends in CRLF, so that the carriage returns say nothing. */
  readonly #isCrlf: boolean;
  readonly #isUnended: Record<Side, boolean>;
  readonly #name: string;
  readonly #highlighter: Highlighter;
  readonly #blocks = new Map<string, Token[][]>();
  readonly #words = new Map<number, [Stretch[], Stretch[]]>();

  constructor(path: string, { before, after, hunks, isBinary }: FileDiff, highlighter: Highlighter) {
    this.lines = { old: linesIn(before), now: linesIn(after) };
    this.hunks = hunks;
    this.isBinary = isBinary;
    const [was = false, is = false] = [before, after].map((text) => text !== '' && !text.endsWith('\n'));
    this.#isUnended = { old: was, now: is };
    this.remark =
      was === is || !after ? null : is ? 'No newline at the end of the file' : 'A newline now ends the file';
    this.#isCrlf = [before, after].every((text) => !text.includes('\n') || text[text.indexOf('\n') - 1] === '\r');
    this.#name = path.slice(path.lastIndexOf('/') + 1);
    this.#highlighter = highlighter;
  }

  /** A line as it is shown. A line ending that differs from the rest of the file's is spelt out. */
  line(side: Side, index: number): string {
    const lines = this.lines[side];
    const line = lines[index] ?? '';
    if (line.endsWith('\r')) return line.slice(0, -1) + (this.#isCrlf ? '' : '␍');
    return this.#isCrlf && (index < lines.length - 1 || !this.#isUnended[side]) ? `${line}␊` : line;
  }

  tokens(side: Side, index: number): Token[] {
    const first = index - (index % BLOCK);
    const key = `${side} ${first}`;
    let block = this.#blocks.get(key);
    if (!block) {
      const lines = this.lines[side];
      const isStart = (at: number): boolean =>
        lines[at - 1]?.trim() === '' &&
        (DEFINITION.test(lines[at] ?? '') || /^(?:\/[/*]|[@#]|[a-z]\w* .*[{(=;]\s*$)/.test(lines[at] ?? ''));
      let start = first;
      while (start > Math.max(0, first - LOOK_BACK) && !isStart(start)) start--;
      const code = lines.slice(start, first + BLOCK).map((line) => (line.length > LONGEST_COLOURED ? '' : line));
      block = this.#highlighter.tokensOf(this.#name, code)?.slice(first - start) ?? [];
      this.#blocks.set(key, block);
    }
    return block[index - first] ?? [];
  }

  /** The words in which the old line `old` differs from the new line `now`, on one side. */
  changedWords(side: Side, old: number, now: number): Stretch[] {
    const [before = '', after = ''] = [this.line('old', old), this.line('now', now)].map((line) =>
      line.slice(0, 4 * LONGEST_COLOURED),
    );
    const both = this.#words.get(old) ?? this.#highlighter.changedWords(before, after);
    this.#words.set(old, both);
    return both[side === 'old' ? 0 : 1];
  }

  /** The definition that a new line is in, as git puts in a hunk's header. */
  heading(index: number): string {
    return this.lines.now.slice(Math.max(0, index - LOOK_BACK), index).findLast((line) => DEFINITION.test(line)) ?? '';
  }
}
