import fc from 'fast-check';

/** Fragments that have a special meaning to at least one parser. */
const TOKENS = [
  ...' \t\n\r\0#*_-`~:,;.!?&|<>=%@\\/\'"()[]{}0a',
  ...[
    '\r\n',
    '---\n',
    '```',
    '- ',
    '? ',
    ': ',
    '\n ',
    '## ',
    '&a ',
    '*a ',
    '!!set ',
    '!!binary ',
    '<<: ',
    ' and ',
    '../',
  ],
  ...['__proto__', 'constructor', 'null', '1e999', 'NONE', 'a: ', '\\u0000', '\\ud800', '{"a":', '**/', '{a,b}'],
  ...[
    '\x1b',
    '\x1b[',
    '\x1b]11;',
    '\x1b[200~',
    '\x1b[201~',
    '\x07',
    '\x9b',
    '\ufeff',
    '\u2028',
    '\u202e',
    '\ud800',
    'İ',
    '😀',
  ],
];

const VALUES = [null, true, 0, -1, 0.5, 2 ** 53, '', '__proto__', 'operator', 'all', 'api', 't1', 'm1', [], {}, [[]]];

/** One case in this many is grown to its parser's size limit, which is where slow regular expressions show. */
const PUMP_EVERY = 50;

/** Gives a function that makes the next damaged copy of one of `samples`. The same seed gives the same cases. */
export function mutator(seed: number, samples: string[], limit: number, pumps: boolean) {
  let numbers: number[] = [];
  let batch = 0;
  const below = (bound: number): number => {
    if (numbers.length === 0)
      numbers = fc.sample(fc.nat(), { seed: seed * 100_003 + batch++, numRuns: 1000, unbiased: true });
    return numbers.pop() % bound;
  };
  const pick = <Item>(items: Item[]): Item => items[below(items.length)];

  function edit(text: string): string {
    const at = below(text.length + 1);
    const [head, tail] = [text.slice(0, at), text.slice(at)];
    const other = pick(samples);
    return pick([
      () => head + pick(TOKENS) + tail,
      () => head + pick(TOKENS) + tail.slice(1),
      () => head + String.fromCharCode(below(0x3000)) + tail,
      () => head + tail.slice(below(20)),
      () => head + tail.slice(0, below(40)) + tail,
      () => head + other.slice(below(other.length)),
      () => head,
    ])();
  }

  function pump(text: string): string {
    const at = below(text.length + 1);
    const unit = pick([pick(TOKENS), pick(TOKENS) + pick(TOKENS), text.slice(at, at + 1 + below(12)) || ' ']);
    const room = (pumps ? limit : 2000) - Buffer.byteLength(text);
    return text.slice(0, at) + unit.repeat(Math.max(0, room / Buffer.byteLength(unit))) + text.slice(at);
  }

  /** Random damage to JSON text seldom leaves valid JSON, so this changes one value instead. */
  function swap(value: unknown, damage: (text: string) => string): unknown {
    if (typeof value === 'string' && below(3) > 0) return damage(value);
    const keys = value && typeof value === 'object' ? Object.keys(value) : [];
    if (keys.length === 0 || below(10) === 0) return pick(VALUES);
    const key = pick(keys);
    return Object.assign(structuredClone(value), { [key]: swap(value[key], damage) });
  }

  return (): string => {
    const sample = pick(samples);
    const damage = (text: string): string => {
      const edited = Array.from({ length: 1 + below(3) }).reduce(edit, text);
      return below(PUMP_EVERY) === 0 ? pump(edited) : edited;
    };
    return sample.startsWith('{') && below(4) > 0 ? JSON.stringify(swap(JSON.parse(sample), damage)) : damage(sample);
  };
}
