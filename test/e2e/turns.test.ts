// @module-tag real

import { rmSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { Doorbell } from '../../src/engines/claude/doorbell.ts';
import { WORDS_PROMPT } from '../../src/engines/prompt-box.ts';
import { inOrder } from './harness/facts.ts';
import { attach, call, dispatch, drop, enter, occurrences, spawn } from './harness/operator.ts';
import { addSettings } from './harness/plain.ts';
import { createTeam } from './harness/team.ts';
import { readMail } from './harness/work.ts';

const taskState = async (team, id) => (await call(team, 'status')).tasks.find((task) => task.id === id).state;

test("a worker's last words reach its dispatcher: a flag, a closing, or the message that lacked one", async () => {
  const team = await createTeam();
  const [boss, mute, api] = ['boss', 'mute', 'api'].map((name) => team.model.agent(name));
  await call(team, 'dispatch', { task: 'Two things' });
  await boss.syscalls('dispatch', { task: 'One', name: 'mute' });
  await boss.syscalls('dispatch', { task: 'Two', name: 'api' });
  await boss.says('Waiting.');

  for (const text of ['Done.', 'I said done.']) {
    await mute.says(text);
    expect((await mute.hears()).said).toMatch(/t2.*open/);
  }
  await mute.says('The cause is in parser.c.');
  expect(await readMail(boss)).toMatch(/t2 \(mute\) failed[\s\S]*without a closing[\s\S]*is in parser\.c/);

  await api.syscalls('send', { to: 'boss', text: 'Tabs or spaces?', type: 'question' });
  await api.says('Waiting for the boss.');
  expect((await team.agent('api', 'waiting')).note).toBe('on boss');
  await readMail(boss);
  await boss.syscalls('send', { to: 'api', text: 'Tabs.', type: 'answer' });
  await boss.says('Waiting.');
  expect(await readMail(api)).toContain('Tabs.');

  // Late mail keeps the task open past its closing.
  await drop(team, 'api', 'One more thing.');
  await api.closes('First result.', { flag: 'The schema is stale.' });
  await api.hears();
  expect(await taskState(team, 't3')).toBe('running');
  await readMail(api);
  await api.calls('Bash', { command: 'echo more > more.txt' });
  await api.says('Added it.');
  expect((await api.hears()).said).toMatch(inOrder('changed', 'closing'));
  await drop(team, 'api', 'Thanks.');
  await api.closes('Second result.');
  await readMail(api);
  await api.says('You are welcome.');
  expect(await readMail(boss)).toMatch(/Flag on t3: The schema is stale.*t3 \(api\) is done.*Second result\./s);
});

test('Esc, an API error and a background job each leave the task open and the state true', async () => {
  const team = await createTeam();
  const ann = await dispatch(team, 'ann', 'Count the sheep');
  const terminal = await attach(team, 'ann');
  const carryOn = async (text: string) => {
    const decision = await team.decision('attention', 'ann');
    expect(decision.text).toContain(text);
    await team.agent('ann', 'blocked');
    expect(await taskState(team, 't1')).toBe('running');
    await call(team, 'answer', { id: decision.id, choice: 'continue' });
    expect((await ann.hears()).said).toContain('Carry on.');
  };

  // Before the model's first word, Esc takes the prompt back.
  terminal.press('esc');
  await carryOn('interrupted');
  expect(occurrences((await ann.hears()).history, 'Count the sheep')).toBe(1);

  await ann.replies({ calls: [{ tool: 'Bash', input: { command: 'tail -f /dev/null' } }] });
  await team.until(({ agents }) => agents[0].tool === 'Bash');
  expect(await team.cli('interrupt', 'ann')).toEqual({ agents: ['ann'] });
  await carryOn('interrupted');

  await call(team, 'pause', { agent: 'ann' });
  await ann.replies({ calls: [{ tool: 'Bash', input: { command: 'touch held-back' } }] });
  await terminal.waitFor('held-back');
  terminal.press('esc');
  await team.decision('attention', 'ann');
  await call(team, 'resume', { agent: 'ann' });
  await carryOn('interrupted');

  // Claude Code first tries a refused request again in plainer forms.
  const gaveUp = team.decision('attention', 'ann').then(() => null);
  while (await Promise.race([ann.hears(), gaveUp])) await ann.fails(400);
  await carryOn('API error');

  const gate = join(team.top, 'gate');
  await ann.calls('Bash', { command: `until [ -e ${gate} ]; do sleep 0.1; done`, run_in_background: true });
  await ann.closes('Counted.');
  expect((await ann.hears()).said).toContain('background job');
  await ann.says('Waiting for the job.');
  expect((await team.agent('ann', 'waiting')).note).toBe('on a background job');
  expect(await taskState(team, 't1')).toBe('running');
  team.write({ gate: '' }, team.top);
  await ann.closes('Counted them all.');
  expect((await team.task('t1', 'done')).result).toBe('Counted them all.');
});

test('a task that Esc took back is given again after a restart', async () => {
  const team = await createTeam();
  const ann = await dispatch(team, 'ann', 'Count the sheep');
  await call(team, 'interrupt', { agent: 'ann' });
  const { id } = await team.decision('attention', 'ann');
  await team.cli('down');
  await team.cli('answer', id, 'continue');
  expect(occurrences((await ann.hears()).history, 'Count the sheep')).toBe(1);
});

test('what the operator says to an agent with no task is a goal, and their turns need no closing', async () => {
  const team = await createTeam();
  const [ann] = await spawn(team, 'ann');
  await team.cli('send', 'ann', 'What is in the README?');
  const { said } = await ann.hears();
  expect(said).toContain('Task t1 is yours');
  expect(occurrences(said, '\nWhat is in the README?')).toBe(1);
  await ann.closes('A title.');
  await team.task('t1', 'done');

  const terminal = await attach(team, 'ann');
  // As when the retry of a ring or of our own line comes late: neither is a goal, or costs a request.
  const bell = new Doorbell(join(team.project().state, 'agents/a1'));
  bell.ringAgain();
  await terminal.waitFor('that mail has been read');
  bell.ring();
  await terminal.waitFor((screen) => occurrences(screen, 'that mail has been read') === 2);
  await enter(terminal, WORDS_PROMPT);
  await terminal.waitFor('those words have been read');
  await enter(terminal, 'Write a poem');
  expect((await ann.hears()).said).toContain('Task t2 is yours');
  await ann.says('About what?');
  expect(await team.decision('attention', 'ann')).toMatchObject({ subject: { type: 'reply' }, detail: 'About what?' });
  await team.agent('ann', 'blocked');

  // Words that Esc takes back before the model has answered are still owed to it.
  await call(team, 'send', { to: 'ann', text: 'About moths.' });
  await ann.hears();
  terminal.press('esc');
  await team.until(({ decisions }) => decisions.some(({ text }) => text.includes('interrupted')));
  await terminal.waitFor(/─\n❯\s(I have written[^─]*)?\n─/);
  terminal.press('ctrl+c');
  await enter(terminal, 'Keep it short');
  expect(occurrences((await ann.hears()).history, 'About moths.')).toBe(1);
  expect(await team.cli('decisions')).toEqual([]);
  await ann.calls('Bash', { command: 'echo moth > poem.txt' });
  await ann.closes('Written.');
  expect(await team.task('t2', 'done')).toMatchObject({ title: 'Write a poem', agent: 'ann' });
  expect((await team.cli('diff', 't2')).diff).toContain('+moth');

  // With no doorbell to ring, a line is typed. Deleting it rings it too, which may be what brings the first message.
  const { supervisor } = await call(team, 'status');
  rmSync(join(team.project().state, 'agents/a1'), { recursive: true });
  for (const text of ['Knock.', 'Knock again.']) {
    await drop(team, 'ann', text);
    expect(await readMail(ann)).toContain(text);
    await ann.says('Come in.');
    await team.agent('ann', 'idle');
  }
  expect((await call(team, 'status')).supervisor).toEqual(supervisor);
});

test("the operator's words call off a check, so that they are not too late for the work", async () => {
  const team = await createTeam({ check: 'test -e second.txt || exec tail -f /dev/null' });
  const ann = await dispatch(team, 'ann', 'Write a file');
  await ann.calls('Bash', { command: 'touch first.txt' });
  await ann.closes('Written.');
  await team.entry(({ type }) => type === 'task.committed');
  await call(team, 'send', { to: 'ann', text: 'And a second one.' });
  expect((await ann.hears()).said).toContain('And a second one.');
  await ann.calls('Bash', { command: 'touch second.txt' });
  await ann.closes('Both are written.');
  expect(await team.task('t1', 'done')).toMatchObject({ verification: 'passed', result: 'Both are written.' });
});

test("the user's own Stop hook may prolong a turn, and what is done then is part of the work", async () => {
  const team = await createTeam({ check: 'test -e late.txt' });
  const seen = join(team.top, 'seen');
  const command = `n=$(cat ${seen} 2>/dev/null); echo "$n." > ${seen}; [ "$n" = .. ] || { sleep 1; echo "Lint first." >&2; exit 2; }`;
  const settings = JSON.parse(team.read('.claude/settings.json', team.home));
  settings.hooks = { Stop: [{ hooks: [{ type: 'command', command }] }] };
  team.write({ '.claude/settings.json': JSON.stringify(settings) }, team.home);

  const ann = await dispatch(team, 'ann', 'Write two files');
  await ann.closes('Nothing to do.');
  expect((await ann.hears()).said).toContain('Lint first.');
  await team.agent('ann', 'working');
  await ann.calls('Bash', { command: 'touch early.txt' });
  await ann.closes('One is written.');
  expect((await ann.hears()).said).toContain('Lint first.');
  await ann.calls('Bash', { command: 'touch late.txt' });
  await ann.closes('Both are written.');
  expect(await team.task('t1', 'done')).toMatchObject({ verification: 'passed', result: 'Both are written.' });
  expect(team.journal().filter(({ type }) => type === 'task.checked')).toHaveLength(1);
});

test("a hook of the user's that blocks a prompt or ends a turn reaches Needs you, and the task is not lost", async () => {
  const team = await createTeam();
  const hook = (command: string) => [{ hooks: [{ type: 'command', command }] }];
  addSettings(team, {
    hooks: {
      UserPromptSubmit: hook('test -e "$HOME/ticket" || exit 2'),
      PostToolUse: hook(`echo '{"continue": false}'`),
    },
  });
  const carryOn = async () => {
    const { id, text } = await team.decision('attention', 'ann');
    expect(text).toContain('Claude Code hooks');
    team.write({ ticket: '' }, team.home);
    await call(team, 'answer', { id, choice: 'continue' });
  };
  const ann = team.model.agent('ann');
  await call(team, 'dispatch', { task: 'Count the sheep', role: 'elite-engineer', name: 'ann' });
  await carryOn();
  expect((await ann.hears()).raw).toMatch(/Task t1 is yours/);
  expect((await ann.hears()).raw).toContain('Count the sheep');
  await ann.replies({ calls: [{ tool: 'Bash', input: { command: 'true' } }] });
  await carryOn();
  await ann.closes('Counted.');
  await team.task('t1', 'done');
});

test("a plan is approved from the list; a subagent stays in its agent's worktree, and holds up no words", async () => {
  const team = await createTeam({ files: { '.nexus/config.json': '{"permissionMode": "plan"}' } });
  team.write(
    { '.claude/agents/sub.md': '---\nname: sub\ndescription: Helps\n---\nYou are the agent `sub`.' },
    team.home,
  );
  const ann = await dispatch(team, 'ann', 'Look around');
  expect(await readMail(ann)).toContain('No unread mail');
  const [file_path] = /[\w./-]+\/plans\/[\w-]+\.md/.exec(ann.requests[0].raw);
  await ann.calls('Write', { file_path, content: 'Ask a subagent.' });
  await ann.calls('ToolSearch', { query: 'select:ExitPlanMode', max_results: 1 });
  const approved = ann.calls('ExitPlanMode', {});
  const plan = await team.decision('permission');
  expect(plan.detail).toBe('Ask a subagent.');
  await call(team, 'answer', { id: plan.id, choice: 'yes' });
  expect(await approved).toContain('approved');
  // The yes is to the plan, and to no wider mode.
  await expect.poll(async () => (await team.tryCli(['peek', 'ann'])).stdout).toContain('manual mode on');

  const helper = { description: 'Look', prompt: 'Look around', subagent_type: 'sub' };
  expect(await ann.calls('Agent', { ...helper, isolation: 'worktree' })).toContain('without isolation');
  await ann.calls('Agent', helper);
  await team.model.agent('sub').hears();
  await ann.says('Waiting for my subagent.');
  await team.agent('ann', 'waiting');
  await call(team, 'send', { to: 'ann', text: 'Only the tests, please.' });
  expect((await ann.hears()).said).toContain('Only the tests, please.');
});

test('in vim mode an interrupt stops the turn, and a draft that holds back the operator’s words reaches Needs you', async () => {
  const team = await createTeam();
  const account = '.claude/.claude.json';
  team.write(
    { [account]: JSON.stringify({ ...JSON.parse(team.read(account, team.home)), editorMode: 'vim' }) },
    team.home,
  );
  const ann = await dispatch(team, 'ann', 'Count the sheep');
  await ann.calls('Bash', { command: 'true' });
  await call(team, 'interrupt', { agent: 'ann' });
  expect(await call(team, 'decisions')).toMatchObject([{ text: expect.stringContaining('interrupted') }]);

  const pane = await attach(team, 'ann');
  pane.paste('half a thought');
  await pane.waitFor('half a thought');
  await call(team, 'send', { to: 'ann', text: 'Go on.' });
  await team.until(({ decisions }) =>
    decisions.some(({ subject, text }) => subject.type === 'pane' && text.includes('prompt')),
  );
});
