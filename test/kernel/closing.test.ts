import { expect, test } from 'vitest';
import { parseClosing } from '../../src/kernel/tasks/closing.ts';
import { closing } from './driver.ts';

const TITLES = ['MEMORY HANDOFF', 'EVOLUTION SIGNAL', 'CROSS-AGENT FLAG', 'DISPATCH RECOMMENDATION'];
const TEXTS = ['Use pnpm.', 'NONE', 'The API is renamed.', 'NONE'];
const NONE = { memory: null, evolution: null, flag: null, recommendation: null };

test.each<[string, (title: string, text: string) => string]>([
  ['level 3', (title, text) => `### ${title}\n${text}`],
  ['level 1', (title, text) => `# ${title}\n\n${text}\n`],
  ['level 6, closed', (title, text) => `###### ${title} ######\n${text}`],
  ['lower case', (title, text) => `## ${title.toLowerCase()}\n${text.replace('NONE', 'None.')}`],
  ['bold', (title, text) => `**${title}**\n${text.replace('NONE', '**NONE**')}`],
  ['bold in a heading', (title, text) => `### **${title}**\n${text}`],
  ['numbered', (title, text) => `### 1. ${title}\n${text}`],
  ['CRLF', (title, text) => `### ${title}\r\n${text}\r`],
  ['inline', (title, text) => `### ${title}: ${text}`],
  ['inline after bold', (title, text) => `**${title}:** ${text}`],
  ['inline after a dash', (title, text) => `**${title}** - ${text}`],
  ['between rules', (title, text) => `---\n### ${title}\n${text}\n`],
])('headings are accepted: %s', (_, section) => {
  const message = ['It works.', ...TITLES.map((title, index) => section(title, TEXTS[index]))].join('\n');
  expect(parseClosing(message)).toEqual({
    summary: 'It works.',
    signals: { ...NONE, memory: 'Use pnpm.', flag: 'The API is renamed.' },
  });
});

test.each([
  ['no headings', 'All done.'],
  ['a line that could be prose', 'Done.\nMemory handoff: it is never written.'],
  ['a code block', `The form is:\n\`\`\`md\n${closing()}\n\`\`\``],
  ['a code block of tildes that holds backticks', `~~~\n\`\`\`\n${closing()}\n~~~`],
  ['a code block inside a longer one', `\`\`\`\`\n\`\`\`\n${closing()}\n\`\`\`\n\`\`\`\``],
  ['a quotation', closing().replace(/^/gm, '> ')],
  ['a sentence that names them', `I will end with ${TITLES.join(', ')}.`],
])('it is no closing: %s', (_, message) => {
  expect(parseClosing(message)).toBeNull();
});

test.each([
  ['a quoted closing', `\`\`\`\n${closing('Quoted.', { flag: 'Quoted flag.' })}\n\`\`\``],
  ['inline code at the start of a line', '```npm test``` passes.'],
  ['a line that looks like a heading', 'Findings:\nMemory handoff: it is never written.\nThe rest is sound.'],
  ['a hyphenated word', 'Cross-agent flag-based routing is gone.'],
])('the summary keeps %s', (_, summary) => {
  expect(parseClosing(closing(summary))).toEqual({ summary, signals: NONE });
});

test.each([
  ['only the result', '### RESULT\nDone.', {}],
  ['a result after a remark', 'Done.\n\n**RESULT**', {}],
  ['only a commit message', 'Done.\n### COMMIT MESSAGE\nAdd it', { commitMessage: 'Add it' }],
  ['one section', '## Result\nDone.\n## Cross-agent flag\nLook.', { signals: { ...NONE, flag: 'Look.' } }],
  ['empty sections', closing('Done.', { flag: ' ', recommendation: '' }), {}],
])('sections may be left out: %s', (_, message, more) => {
  expect(parseClosing(message)).toEqual({ summary: 'Done.', signals: NONE, ...more });
});

test('a section keeps all of its text, in any order and any script', () => {
  const long = 'word '.repeat(200).trim();
  const message = `${TITLES[3]}: None of the tests cover it.\n${TITLES[2]}: ${long}\n${TITLES[1]}: none 但是\n${TITLES[0]} NONE`;
  expect(parseClosing(message)).toEqual({
    summary: '',
    signals: { memory: null, evolution: 'none 但是', flag: long, recommendation: 'None of the tests cover it.' },
  });
});

test.each(['#', '* ', ' ', '-', '\n', '\n---', '`', '_none', '### MEMORY HANDOFF\n'])(
  '200,000 characters of %j do not stall it',
  (unit) => {
    const flood = `x\n${unit.repeat(200_000 / unit.length)}x\`x`;
    expect(parseClosing(closing(flood))?.signals).toEqual(NONE);
    expect(parseClosing(closing('Done.', { recommendation: flood }))?.summary).toContain('Done.');
  },
);
