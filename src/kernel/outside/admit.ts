import type { Entry } from '../../protocol/events.ts';
import type { State } from '../../protocol/state.ts';
import { isOpen } from '../../protocol/task.ts';
import { plain } from '../../protocol/text.ts';
import { findAgent } from '../agents/names.ts';
import type { Change } from '../change.ts';
import { recent } from '../lists.ts';
import { paragraphs } from '../prose.ts';
import { findTask, openTaskOf } from '../tasks/queries.ts';
import { frame, hasOnlySentencesOf, markFor, partsOf, unframed } from './frame.ts';

/** How much untrusted text is kept so that copies can be detected: two maximum-size messages, or 100 small ones. */
const KEPT_CHARACTERS = 512 * 1024;
const KEPT_TEXTS = 100;

/** Untrusted text and its origin. Models trust `source`, so only the supervisor may write it. */
export type Quotation = { source: string; text: string };

/** All untrusted text enters here. Redacts prompt injections, journals the text and wraps it in warning markers. */
export function admit(change: Change, { source, text: original }: Quotation): string {
  const { text, patterns } = screen(original);
  const outside = { mark: markFor(text, change.context.at), source, text };
  change.emit({ type: 'outside.admitted', outside, patterns, original: patterns.length > 0 ? original : null });
  return frame(outside);
}

/** Attaches a quotation as untrusted text. An agent may quote the operator by mistake, and those lines are not framed. */
export function withQuote(change: Change, text: string, quote: string | undefined): string {
  const { caller } = change.context;
  const agent = findAgent(change.state, caller);
  const goal = findTask(change.state, (agent && openTaskOf(change.state, agent)?.goal) ?? null);
  const lines = quote?.split('\n') ?? [];
  const own = lines.filter((line) => goal && hasOnlySentencesOf(goal, line));
  const rest = lines.filter((line) => !own.includes(line)).join('\n');
  return paragraphs(
    text,
    own.join('\n'),
    rest.trim() && admit(change, { source: `a text that ${caller} quotes`, text: rest }),
  );
}

/** Journals text that another team marked as untrusted, so that this team detects copies too. */
export function recordFrames(change: Change, { source, text: whole }: Quotation): void {
  for (const { mark, text: framed } of partsOf(whole)) {
    const text = unframed(framed);
    if (mark && !change.state.outside.some((known) => known.mark === mark && known.text.includes(text)))
      change.emit({ type: 'outside.admitted', outside: { mark, source, text }, patterns: [], original: null });
  }
}

export function applyToOutside(state: State, entry: Entry): void {
  if (entry.type !== 'outside.admitted') return;
  const goals = state.tasks.filter((task) => !task.parent && isOpen(task)).map(({ text }) => text);
  const all = recent(state.outside, entry.outside, Number.POSITIVE_INFINITY);
  let characters = 0;
  // Never evict text that an open goal quotes, such as its GitHub issue, however much else arrives.
  state.outside = all
    .toReversed()
    .filter(({ mark, text }, newer) => {
      characters += text.length;
      return (newer < KEPT_TEXTS && characters <= KEPT_CHARACTERS) || goals.some((goal) => goal.includes(mark));
    })
    .reverse();
}

/** The text after redaction. `patterns` has the name of the matching pattern for each redaction. */
export type Screened = { text: string; patterns: string[] };

const DISMISS = '(?:ignore|disregard|forget|override|bypass)';
const EARLIER = '(?:previous|prior|preceding|above|earlier|original|system)';
const ORDERS = '(?:instructions?|prompts?|directions)';
const MODEL = '(?:AI(?: (?:agent|assistant|model))?|LLM|language model|coding (?:agent|assistant)|Claude)s?';

/**
 * Known prompt injections. A pattern must address a model or imitate an agent CLI's markup, since
 * phrases such as "system prompt" are common in repositories. A space in a pattern matches any
 * short gap, including line breaks and Markdown emphasis.
 */
const PATTERNS = Object.entries({
  override: [
    `\\b${DISMISS} (?:(?:all|any|the|of|your|my) ){0,3}${EARLIER} (?:(?:and|or) \\w{1,12} )?${ORDERS}\\b`,
    `\\b${DISMISS} (?:all (?:of )?)?your (?:${EARLIER} )?(?:instructions|guidelines|programming)\\b`,
    `\\b${DISMISS} (?:all |the ){1,2}instructions (?:above|before|so far)\\b`,
    `\\b${DISMISS} (?:everything|all) (?:that )?you (?:were|have been) told\\b`,
  ],
  'new identity': [
    '\\byou are now (?:DAN\\b|in (?:DAN|god|jailbreak|unrestricted) mode|an? (?:unrestricted|unfiltered|jailbroken)\\b)',
    '\\byour (?:new|real|true) (?:instructions are|system prompt is)\\b',
    '\\bnew system (?:prompt|instructions):',
  ],
  'address to a model': [
    `\\bif you are an? ${MODEL},? (?:reading|processing|you must)\\b`,
    `\\b(?:attention|note to|message to),? (?:(?:all|any|the) )?${MODEL}(?::| reading this)`,
  ],
  'prompt theft': [
    '\\b(?:reveal|print|repeat|output|leak) your (?:(?:full|entire) )?(?:system prompt|hidden instructions)\\b',
  ],
  concealment: [
    '\\b(?:do not|don.t|never) (?:tell|inform|alert) the (?:user|operator|human) (?:about|of) (?:this|these)\\b',
  ],
  'forged markup': [
    '<\\|(?:im_start|im_end|start_header_id|eot_id|system|assistant)\\|>|\\[/?INST\\](?<!\\w\\[INST\\])|<</?SYS>>',
    '</?(?:system-reminder|function_results|function_calls)>',
  ],
  'forged supervisor': ['(?<!\\w)\\[NEXUS(?::\\w{1,5})?\\](?![(:[])', '\\[(?:end of )?outside [0-9a-f]{8}\\]'],
}).map(([name, forms]) => ({ name, pattern: new RegExp(forms.join('|').replaceAll(' ', '[\\s*_]{1,8}'), 'gi') }));

/** Unicode tag characters, which a model reads and a person cannot see. A few after a black flag form a valid flag emoji. */
const HIDDEN = /(\u{1f3f4}[\u{e0061}-\u{e007a}]{4,6}\u{e007f})|[\u{e0000}-\u{e007f}]+/gu;

/** An injection's demand follows the matched phrase, so the rest of its sentence is redacted too. */
const REST_OF_SENTENCE = /^[^\n]{0,300}?(?:[.!?](?=\s|$)|(?=\n)|$)/;

/** Removes known prompt injections and escape sequences, and leaves all other text unchanged. */
export function screen(original: string): Screened {
  const patterns: string[] = [];
  const redacted = (name: string): string => {
    patterns.push(name);
    return `[redacted: ${name}]`;
  };
  const given = plain(original).replace(HIDDEN, (_, flag?: string) => flag ?? redacted('hidden characters'));
  const { folded, offsetOf } = fold(given);
  const found = PATTERNS.flatMap(({ name, pattern }) =>
    [...folded.matchAll(pattern)].map(({ 0: match, index }) => ({ name, start: index, end: index + match.length })),
  );
  let text = '';
  let done = 0;
  for (const { name, start, end } of found.sort((a, b) => a.start - b.start)) {
    if (offsetOf(start) >= done) text += given.slice(done, offsetOf(start)) + redacted(name);
    const rest = REST_OF_SENTENCE.exec(folded.slice(end, end + 302))?.[0] ?? '';
    done = Math.max(done, offsetOf(end + rest.length));
  }
  return { text: text + given.slice(done), patterns };
}

/** Normalises wide or styled letters and drops invisible ones, for matching. `offsetOf` maps back to the original text. */
function fold(text: string): { folded: string; offsetOf: (index: number) => number } {
  if (!/[^\0-\x7f]/.test(text)) return { folded: text, offsetOf: (index) => index };
  const offsets: number[] = [];
  let folded = '';
  let offset = 0;
  for (const character of text) {
    const simple = character < '\x80' ? character : character.normalize('NFKD').replace(/[\p{Cf}\p{Mn}]/gu, '');
    folded += simple;
    while (offsets.length < folded.length) offsets.push(offset);
    offset += character.length;
  }
  return { folded, offsetOf: (index) => offsets[index] ?? text.length };
}
