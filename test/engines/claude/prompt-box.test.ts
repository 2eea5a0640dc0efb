import { expect, onTestFinished, test } from 'vitest';
import { draftIn } from '../../../src/engines/claude/screen.ts';
import { ClaudeTypist } from '../../../src/engines/claude/typist.ts';
import { isOurPrompt, pasteOf, taskPrompt, WORDS_PROMPT } from '../../../src/engines/prompt-box.ts';
import { TestTerminal } from '../../e2e/harness/terminal.ts';

const WORDS = { type: 'words', ring: false } as const;
const submit = (pane, wake) => new ClaudeTypist(pane).submit(() => pasteOf(wake));
const RULE = '─'.repeat(70);

/** A pane that shows these rows beneath one of history, with its cursor at `^`. What is typed into it is recorded. */
async function showing(...rows: string[]) {
  const terminal = new TestTerminal(['/bin/cat'], { cwd: '/', env: {}, columns: 80, rows: 10 });
  onTestFinished(() => terminal.close());
  terminal.pane.screen.write(Buffer.from(`${['❯ earlier', ...rows].join('\r\n').replace('^', '\x1b7')}\x1b8`));
  const typed: string[] = [];
  terminal.pane.write = (data) => typed.push(String(data));
  return { pane: terminal.pane, typed };
}

test.for([
  ['empty', '❯\u00a0^'],
  ['a placeholder', '❯ ^\x1b[2mTry "fix it"\x1b[0m'],
  ['a placeholder under the cursor', '❯ ^\x1b[7mS\x1b[0;2mend a message\x1b[0m'],
])('a line is pasted and submitted when the prompt is %s', async ([, row]) => {
  const { pane, typed } = await showing(RULE, row, RULE);
  expect(submit(pane, WORDS)).toBe(true);
  expect(typed).toEqual([`\x1b[200~${WORDS_PROMPT}\x1b[201~\r`]);
});

test.for([
  ['a draft', 'half', [RULE, '❯ half^', RULE]],
  ['a letter under the cursor', 'x', [RULE, '❯ ^\x1b[7mx\x1b[0m', RULE]],
  ['a draft below an empty line', ' two', [RULE, '❯ ^', '  two', RULE]],
  ['shell mode', null, [RULE, '! ^', RULE]],
  ['a dialog', null, [RULE, ' Do you want to proceed?', ' ^❯ 1. Yes', '   2. No']],
  ['a menu beneath the box', null, [RULE, '❯ ', RULE, '^❯ Opus']],
] as const)('nothing is typed at %s', async ([, draft, rows]) => {
  const { pane, typed } = await showing(...rows);
  expect(draftIn(pane)).toBe(draft);
  expect(submit(pane, WORDS)).toBe(false);
  expect(typed).toEqual([]);
});

test("our lines are told from the operator's, even when a retry has doubled one", () => {
  expect([WORDS_PROMPT, `${WORDS_PROMPT}\n${WORDS_PROMPT}`, taskPrompt('t12')].every(isOurPrompt)).toBe(true);
  expect(['', 'Do task t1.', `${WORDS_PROMPT} And this.`].some(isOurPrompt)).toBe(false);
});

test('a line of ours that Esc put back is submitted, not typed twice', async () => {
  const { pane, typed } = await showing(RULE, `❯ ${taskPrompt('t1')}^`, RULE);
  expect(submit(pane, WORDS)).toBe(true);
  expect(typed).toEqual(['\r']);
});
