import { appendFileSync, lstatSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { execa } from 'execa';
import { expect, onTestFinished, test, vi } from 'vitest';
import { ENGINES } from '../../src/engines/all.ts';
import { codexDialect } from '../../src/engines/codex/dialect.ts';
import { geminiDialect } from '../../src/engines/gemini/dialect.ts';
import { prepareHome } from '../../src/engines/gemini/engine.ts';
import { callOf } from '../../src/engines/gemini/tools.ts';
import { GUARD, relayVariables } from '../../src/engines/hooks.ts';
import { causeOf, resetIn } from '../../src/engines/outages.ts';
import { Ledger, NOMINAL_PRICES } from '../../src/engines/typed/ledger.ts';
import { TypedProcess } from '../../src/engines/typed/process.ts';
import { Turns } from '../../src/engines/typed/turns.ts';
import { writeWhole } from '../../src/system/files.ts';
import { TestTerminal } from '../e2e/harness/terminal.ts';
import { naming, refusal } from '../refusal.ts';
import { emptyFolder } from '../store/folder.ts';

const DIALECTS = { codex: codexDialect({ top: '/work' }), gemini: geminiDialect({ access: 'write' }) };
const RULE = '─'.repeat(70);
const EDGE = '▄'.repeat(70);

/** A pane that shows these rows beneath one of history, with its cursor at `^`. */
function showing(rows: string[]) {
  const terminal = new TestTerminal(['/bin/cat'], { cwd: '/', env: {}, columns: 80, rows: 10 });
  onTestFinished(() => terminal.close());
  terminal.pane.screen.write(Buffer.from(`${['earlier', ...rows].join('\r\n').replace('^', '\x1b7')}\x1b8`));
  return terminal.pane;
}

const framed = (...rows: string[]) => [' ╭──╮', ...rows.map((row) => ` │ ${row} │`), ' ╰──╯'];

test.for([
  ['codex', [RULE, '› ^\x1b[2mAsk Codex to do anything\x1b[0m', RULE], ''],
  ['codex', [RULE, '› ^half a line', RULE], 'half a line'],
  ['codex', [RULE, '› 1. Yes, proceed^', '  2. No', RULE], null],
  ['gemini', [EDGE, ' > ^  Type your message or @path/to/file'], ''],
  ['gemini', [EDGE, ' > ^half a line'], 'half a line'],
  ['gemini', [EDGE, ' > half a line', '   ^'], 'half a line '],
  ['gemini', [EDGE, ' ! ^  Type your shell command'], null],
  ['gemini', [' > an earlier prompt', '│ ● 1. Allow once', '^'], null],
])('on %s, %j has the draft %j', ([engine, rows, draft]) => {
  expect(DIALECTS[engine].draftIn(showing(rows))).toBe(draft);
});

test("of Gemini's dialogs only an outage's is answered, and text that looks like one is not", () => {
  const { stallIn, moodOf } = DIALECTS.gemini;
  const limit = ['Usage limit reached for all Pro models.', '/model to switch models.', '● 1. Keep trying', '2. Stop'];
  expect(stallIn(showing([...framed(...limit), '^']))).toEqual({
    keys: '2',
    failure: { type: 'failure', cause: 'limit', message: limit[0] },
  });
  const others = [
    [...framed(...limit, '● 1. Allow once', '2. No, suggest changes (esc)'), '^'],
    [...framed('Model "x" was not found or is invalid.', '● 1. Keep trying', '2. Stop'), '^'],
    [...framed('A potential loop was detected', '● 1. Keep loop detection enabled (esc)'), '^'],
    [...framed(...limit), EDGE, ' > ^  Type your message or @path/to/file'],
  ].map(showing);
  expect(others.map(stallIn)).toEqual([null, null, null, null]);
  expect(others.map(moodOf)).toEqual(['asking', 'asking', 'asking', null]);
});

test('a dialog that keeps mail from an idle agent is reported once, and nothing is typed at it', async () => {
  const pane = showing([RULE, '› 1. Switch to a cheaper model^', '  2. Keep this one', RULE]);
  const [needsPane, write] = [vi.fn(), vi.spyOn(pane, 'write')];
  const host = { needsPane, turnStarted: async () => null, untilAllowed: async () => undefined, turnCut: vi.fn() };
  vi.useFakeTimers();
  onTestFinished(() => void vi.useRealTimers());
  const codex = new TypedProcess('codex', DIALECTS.codex, pane, { name: 'ann', folder: emptyFolder() }, host);
  const hook = { session_id: '', transcript_path: '/no/where', cwd: '/' };
  for (const hook_event_name of ['UserPromptSubmit', 'Interrupt'])
    await codex.hook({ ...hook, hook_event_name }, new AbortController().signal);
  for (let waited = 0; waited < 200; waited++) vi.advanceTimersByTime(codex.wake({ type: 'mail' }));
  expect(needsPane.mock.calls).toEqual([[naming('ann', 'dialog', 'pane')]]);
  expect(write).not.toHaveBeenCalled();
});

test("a Codex command's exit is waited for, since its hook can come first", async () => {
  const file = join(emptyFolder(), 'rollout.jsonl');
  const ledger = new Ledger(DIALECTS.codex.noteOf, NOMINAL_PRICES, () => undefined);
  ledger.follow(file);
  const failures = Promise.all([ledger.takeExit('good'), ledger.takeExit('bad'), ledger.takeExit('denied')]);
  for (const [id, exit_code] of Object.entries({ good: 0, bad: 3 })) {
    const item = { type: 'CommandExecution', id, exit_code, aggregated_output: 'Said.' };
    appendFileSync(file, `${JSON.stringify({ payload: { type: 'item_completed', item } })}\n`);
  }
  expect(await failures).toEqual([null, 'Exit code 3\nSaid.', undefined]);
});

test('a denied Codex command fails in the same words, whether or not the transcript has its exit', async () => {
  const [folder, toolEnded, denied] = [emptyFolder(), vi.fn(), 'made.txt: Read-only file system'];
  const transcript_path = join(folder, 'rollout.jsonl');
  const host = new Proxy({ toolEnded }, { get: (own, name) => own[name] ?? (() => null) });
  const codex = new TypedProcess('codex', DIALECTS.codex, showing(['^']), { name: 'ann', folder }, host);
  onTestFinished(() => codex.dispose());
  const call = { session_id: '', transcript_path, cwd: '/', tool_name: 'Bash', tool_input: { command: 'make' } };
  const hook = (more) => codex.hook({ ...call, ...more }, new AbortController().signal);
  await hook({ hook_event_name: 'SessionStart', source: 'startup' });
  for (const [id, exit_code] of Object.entries({ recorded: 1, passed: 0 })) {
    const item = { type: 'CommandExecution', id, exit_code, aggregated_output: denied };
    appendFileSync(transcript_path, `${JSON.stringify({ payload: { type: 'item_completed', item } })}\n`);
  }
  for (const tool_use_id of ['recorded', 'unrecorded', 'passed'])
    await hook({ hook_event_name: 'PostToolUse', tool_use_id, tool_response: denied });
  expect(toolEnded.mock.calls.map(([end]) => end.failure)).toEqual([denied, denied, null]);
});

test('a response is counted once, however often its line is written, and not again after a resumption', () => {
  const file = join(emptyFolder(), 'session.jsonl');
  const respond = (id: string) =>
    appendFileSync(
      file,
      `${JSON.stringify({ type: 'gemini', id, tokens: { input: 300, cached: 100, output: 10, thoughts: 5 } })}\n`,
    );
  const reports: object[] = [];
  const ledger = new Ledger(DIALECTS.gemini.noteOf, { input: 10, cached: 1, output: 100 }, (figures) =>
    reports.push(figures),
  );
  respond('old');
  ledger.follow(file);
  for (const id of ['old', 'new', 'new']) respond(id);
  ledger.read();
  expect(reports).toEqual([{ tokens: 315, cached: 100, costUsd: 0.0036 }]);
});

function transcriptOf(...lines: object[]) {
  const file = join(emptyFolder(), 'session.jsonl');
  writeWhole(file, lines.map((line) => `${JSON.stringify(line)}\n`).join(''));
  return file;
}

test.for(['codex', 'gemini'])("what %s spent since a time is counted once, at its profile's prices", (engine) => {
  const response = (id: string, at: number) => {
    const timestamp = new Date(at).toISOString();
    const usage = { input_tokens: 300, cached_input_tokens: 100, output_tokens: 15 };
    return engine === 'codex'
      ? { type: 'token_usage_record', timestamp, payload: { response_id: id, usage } }
      : { type: 'gemini', id, timestamp, tokens: { input: 300, cached: 100, output: 10, thoughts: 5 } };
  };
  const file = transcriptOf(response('old', 1000), response('new', 2000), response('new', 2000));
  const spent = (at: number) => ENGINES[engine].spentSince(file, at, () => ({ input: 10, cached: 1, output: 100 }));
  expect([spent(1000), spent(2000).tokens]).toEqual([{ tokens: 315, cached: 100, costUsd: 0.0036 }, 0]);
});

test('Gemini has forgotten the mail of a turn that it took out, unless it has read it since, and not what it summed up', async () => {
  const read = (id: string, mail: string) => ({ id, type: 'user', content: `[0123abcd] end of ${mail}` });
  const file = transcriptOf(
    read('a', 'm1'),
    { id: 'summary', type: 'user' },
    { $patch: { removeIds: ['a'] } },
    { id: 'b', type: 'user', content: 'The operator says (m2):' },
    read('c', 'm3'),
    { $rewindTo: 'b' },
    read('d', 'm3'),
    read('e', 'm4'),
    { id: 'f', type: 'info' },
    { $patch: { removeIds: ['e'] } },
  );
  expect(await DIALECTS.gemini.forgottenMail(file)).toEqual(['m2', 'm4']);
});

/** Starts a process of a Gemini agent, and gives a function that plays a turn and lists the prompts repeated in it. */
function geminiProcess(file: string, folder: string, session: string | null = 'resumed') {
  const ledger = new Ledger(DIALECTS.gemini.noteOf, NOMINAL_PRICES, () => undefined);
  const nothing = async () => null;
  const host = { mailForgotten: nothing, turnStarted: nothing, untilAllowed: nothing, toolStarting: nothing };
  const turns = new Turns({ name: 'ann', engine: 'gemini', folder, session }, host, DIALECTS.gemini, ledger);
  ledger.follow(file);
  return async (text: string, isForgotten: boolean) => {
    const { signal } = new AbortController();
    const answer = await turns.answer('BeforeAgent', { type: 'prompt', text }, signal);
    await turns.answer('BeforeTool', { type: 'call', call: { tool: 'ls', writes: [], barred: null } }, signal);
    if (isForgotten) appendFileSync(file, '{"$rewindTo":"a"}\n');
    return answer.hookSpecificOutput?.additionalContext.match(/^\w+\.$/gm);
  };
}

test('what the operator typed in a turn that is forgotten is repeated after a restart, also in a new conversation', async () => {
  const [file, folder] = [transcriptOf(), emptyFolder()];
  await geminiProcess(file, folder)('One.', false);
  expect(await geminiProcess(file, folder)('Two.', true)).toBeUndefined();
  expect(await geminiProcess(file, folder)('Three.', true)).toEqual(['Two.']);
  expect(await geminiProcess(transcriptOf(), folder, null)('Four.', false)).toEqual(['Two.', 'Three.']);
});

test('what the operator typed in a turn that is forgotten is repeated, until a turn stays', async () => {
  const turn = geminiProcess(transcriptOf(), emptyFolder());
  await turn('One.', true);
  expect(await turn('Two.', true)).toEqual(['One.']);
  expect(await turn('Three.', false)).toEqual(['One.', 'Two.']);
  await turn('Four.', true);
  expect(await turn('Five.', false)).toEqual(['Four.']);
});

test.each([
  ['[API Error: {"error":{"code":429}}]', 'limit'],
  ['unexpected status 401 Unauthorized', 'login'],
  ['unexpected status 503', 'overload'],
  ['"other" stream disconnected before completion: error sending request', 'overload'],
  ['[API Error: exception TypeError: fetch failed sending request]', 'overload'],
  ['"usage_limit_exceeded" Quota exceeded. Check your plan and billing details.', 'login'],
  ['"usage_limit_exceeded" You’ve hit your usage limit.', 'limit'],
  ['{"error":{"code":400,"message":"over 500 tokens"}}', null],
])('%s is the outage %s', (text, cause) => expect(causeOf(text)).toBe(cause));

test.each([
  ['purchase more credits or try again at 9:36 PM.', '2026-12-31T21:36'],
  ['purchase more credits or try again at Jan 3rd, 2027 4:49 AM.', '2027-01-03T04:49'],
  ['Access resets at 2:05\u202fAM PST.', '2027-01-01T02:05'],
])('"%s" is %s in local time', (text, time) =>
  expect(resetIn(text, Date.parse('2026-12-31T21:16'))).toBe(Date.parse(time)),
);

test("every file of Codex's patch is shown to the guard", () => {
  const command =
    '*** Begin Patch\n*** Update File: a\n*** Move to: ../b \n+*** Add File: text\n  *** Delete File: c\n';
  const hook = { hook_event_name: 'PreToolUse', session_id: '', transcript_path: '', cwd: '/no/where' };
  const { signal } = DIALECTS.codex.signalOf({ ...hook, tool_name: 'apply_patch', tool_input: { command } });
  expect(signal.call.writes).toEqual(['/no/where/a', '/no/b', '/no/where/c']);
});

test("a Gemini reader's shell runs only git commands that read", () => {
  const runs = (command: string) => callOf('run_shell_command', { command }, '/', 'read').barred === null;
  expect(['git diff --stat abc123..HEAD -- src/a.ts', 'git show HEAD~1:a.md', 'git log -5'].filter(runs)).toHaveLength(
    3,
  );
  expect(
    ['git diff --out=a', 'git log; touch a', 'git log\ntouch a', 'git show $(touch a)', 'git stash', 'ls'].filter(runs),
  ).toEqual([]);
});

test("a Gemini agent's home keeps the user's settings, with their comments, and leaves their files alone", () => {
  const [HOME, folder] = [emptyFolder(), emptyFolder()];
  const theirs = '\ufeff{ // mine\r\n"tools": {"sandbox": false}, "hooks": {"BeforeTool": [{"matcher": "x"}]}}';
  const files = { 'settings.json': theirs, 'GEMINI.md': 'Be brief.', 'policies/mine.toml': '' };
  for (const [name, text] of Object.entries(files)) writeWhole(join(HOME, '.gemini', name), text);
  const launch = { env: { HOME }, folder, url: 'http://127.0.0.1:1', access: 'read', rolePrompt: 'Review.' };
  prepareHome(launch);
  const ours = join(prepareHome(launch), '.gemini');
  expect(JSON.parse(readFileSync(join(ours, 'settings.json'), 'utf8'))).toMatchObject({
    tools: { sandbox: false },
    hooks: { BeforeTool: [{ matcher: 'x' }, { hooks: [{ command: GUARD }] }] },
  });
  expect(readFileSync(join(ours, 'GEMINI.md'), 'utf8')).toMatch(/^Be brief.\n\nReview./);
  expect(lstatSync(join(ours, 'policies/mine.toml')).isFile()).toBe(true);
  for (const [name, text] of Object.entries(files))
    expect(readFileSync(join(HOME, '.gemini', name), 'utf8')).toBe(text);
  writeWhole(join(HOME, '.gemini/settings.json'), '{"tools":');
  expect(() => prepareHome(launch)).toThrow(refusal('invalid-settings'));
});

test('the guard denies when its relay cannot run', async () => {
  const env = { ...relayVariables({ url: '' }), NEXUS_NODE: '/no/such/node' };
  const result = await execa('/bin/sh', ['-c', GUARD], { env, extendEnv: false, input: '{}', reject: false });
  expect(result).toMatchObject({ exitCode: 2, stderr: expect.stringMatching(/could not/) });
});
