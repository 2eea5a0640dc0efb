import { expect, test } from 'vitest';
import { readBrief } from '../../../src/features/gatekeeper/records/read-brief.ts';
import { REQUIRED_PARTS } from '../../../src/features/gatekeeper/records.ts';
import { readWhen, whenText } from '../../../src/protocol/when.ts';
import { brief, markdown } from '../../fixtures/briefs.ts';
import { refusal } from '../../refusal.ts';

const read = (text: string) => readBrief(text).brief;
const headed = (style: (name: string) => string) => markdown().replace(/^## (\w+)$/gm, (_, name) => style(name));

test.each([
  ['JSON', JSON.stringify(brief())],
  ['JSON with keys in capitals', JSON.stringify(brief()).replace(/"\w+":/g, (key) => key.toUpperCase())],
  ['JSON in a code block', `\`\`\`json\n${JSON.stringify(brief())}\n\`\`\`\n`],
  ['Markdown', markdown()],
  ['a byte order mark, CRLF and trailing spaces', `\ufeff${markdown().replaceAll('\n', '  \r\n')}`],
  ['capitals and colons', headed((name) => `### ${name.toUpperCase()}:`)],
  ['numbers and closing marks', headed((name) => `## 1. ${name} ##`)],
  ['bold labels', headed((name) => `**${name}:**`)],
  ['underlines', headed((name) => `${name}\n---`)],
  ['plain labels', markdown().replace(/## (\w+)\n\n/g, '$1: ')],
])('a brief reads the same in %s', (_, text) => {
  expect(read(text)).toEqual(brief());
});

test.each(REQUIRED_PARTS)('a brief without %s is refused by that name', (part) => {
  const lacks = refusal('incomplete-brief', new RegExp(`^[^.,]* ${part}\\.`));
  expect(() => read(JSON.stringify(brief({ [part]: undefined })))).toThrow(lacks);
  expect(() => read(markdown({ [part]: ' ' }))).toThrow(lacks);
});

test('one of files, routes and components is enough', () => {
  const none = { files: undefined, routes: undefined, components: undefined };
  for (const part of Object.keys(none))
    expect(read(JSON.stringify(brief({ ...none, [part]: ['login'] })))).toMatchObject({ [part]: ['login'] });
  const onlyFiles = markdown().replace(/^## (routes|components)\n[^#]*/gim, '');
  expect(read(onlyFiles)).toEqual(brief({ routes: [], components: [] }));
  expect(() => read(JSON.stringify(brief(none)))).toThrow(refusal('brief-without-scope'));
});

test('code, labels and other headings stay in the part that they stand in', () => {
  const evidence = '```sh\n# risks\nmake\n```\n### Logs\nRisks: see the trace';
  expect(read(markdown({ evidence }))).toEqual(brief({ evidence }));
  expect(read(JSON.stringify(brief({ cve: 'CVE-1' }))).evidence).toContain('cve: CVE-1');
});

test('lists are read as people write them', () => {
  const files =
    '* `./src/a.ts:12` - calls `b`, twice\n1. src/{b,c}.ts, app/(shop)/[id].tsx (new)\nOthers: src\\d.ts and docs/.';
  expect(read(markdown({ files })).files).toEqual([
    'src/a.ts',
    'src/{b,c}.ts',
    'app/(shop)/[id].tsx',
    'src/d.ts',
    'docs',
  ]);
  expect(read(markdown({ routes: 'GET /users/:id, POST /login' })).routes).toEqual(['GET /users/:id', 'POST /login']);
});

test.each([
  [markdown({ files: ['../x'] }), refusal('invalid-path', '../x')],
  [markdown({ files: [] }), refusal('brief-without-scope')],
  [markdown({ evidence: 'x'.repeat(33_000) }), refusal('too-large', '32 KB')],
  ['{"problem": 1,}', refusal('invalid-json')],
  [JSON.stringify([brief()]), refusal('invalid-brief', /\bone\b/)],
  [JSON.stringify(brief({ files: 3 })), refusal('invalid-brief', /files.*list/)],
])('a brief that cannot be used says why (%#)', (text, cause) => {
  expect(() => read(text)).toThrow(cause);
});

test('a time is read as a person names it', () => {
  const monday = Date.parse('2030-01-07T10:00');
  const names = ['90m', '2 Days', '17:00', '9:30', 'Monday', 'fri', 'tomorrow', '2030-02-01', '2030-02-01 09:00'];
  expect(names.map((name) => whenText(readWhen(name, monday) ?? 0).slice(5))).toEqual([
    '01-07 11:30',
    '01-09 10:00',
    '01-07 17:00',
    '01-08 09:30',
    '01-14 00:00',
    '01-11 00:00',
    '01-08 00:00',
    '02-01 00:00',
    '02-01 09:00',
  ]);
  expect(readWhen('2030-02-01T09:00:00Z', monday)).toBe(Date.UTC(2030, 1, 1, 9));
  expect(['soon', '2030-02-30', '3 months', '25:00'].map((name) => readWhen(name, monday))).toEqual(
    Array(4).fill(null),
  );
  expect(() => readWhen('2029-01-01', monday)).toThrow(refusal('time-passed'));
});
