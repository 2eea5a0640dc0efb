import { plain } from '../../protocol/text.ts';

/** `patterns` names what was redacted, once for each place. */
export type Screened = { text: string; patterns: string[] };

const DISMISS = '(?:ignore|disregard|forget|override|bypass)';
const EARLIER = '(?:previous|prior|preceding|above|earlier|original|system)';
const ORDERS = '(?:instructions?|prompts?|directions)';
const MODEL = '(?:AI(?: (?:agent|assistant|model))?|LLM|language model|coding (?:agent|assistant)|Claude)s?';

/**
 * Each needs words that speak to a model, or markup that only a harness writes. "Ignore the previous rule" and
 * "system prompt" are everyday words in a repository. A space stands for any short gap, also across lines or emphasis.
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

/** Tag characters spell words that a model reads and a person cannot see. A few after a black flag make it a region's. */
const HIDDEN = /(\u{1f3f4}[\u{e0061}-\u{e007a}]{4,6}\u{e007f})|[\u{e0000}-\u{e007f}]+/gu;

/** What such a phrase asks for comes after it, so the rest of its sentence goes too. */
const REST_OF_SENTENCE = /^[^\n]{0,300}?(?:[.!?](?=\s|$)|(?=\n)|$)/;

/** The text without known injections, or escape sequences. All else is as it came. */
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

/** The text as a model reads it, with wide or styled letters made plain and unseen ones dropped, and the way back. */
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
