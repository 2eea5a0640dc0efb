import { existsSync, readdirSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { unframed } from '../../src/kernel/outside/frame.ts';
import { accepted, inOrder, refused } from './harness/facts.ts';
import { attach, busPath, call, dispatch, drop, occurrences, readAll, receipt, spawn } from './harness/operator.ts';
import { createTeam } from './harness/team.ts';
import { readMail } from './harness/work.ts';

const states = async (team) => (await team.cli('mail')).map(({ state }) => state);

test('mail waits behind a permission dialog and a half-typed draft, and touches neither', {
  tags: ['real'],
}, async () => {
  const team = await createTeam({ allow: [] });
  const [ann, bob] = await spawn(team, 'ann', 'bob');
  const terminal = await attach(team, 'ann');
  await drop(team, 'bob', 'Wake up.');
  await readMail(bob);
  await drop(team, 'ann', 'Make a file.');
  await readMail(ann);
  await ann.replies({ calls: [{ tool: 'Bash', input: { command: 'touch approved' } }] });
  const prompt = await team.decision('permission', 'ann');
  await terminal.waitFor('❯ 1. Yes');

  await bob.syscalls('send', { to: 'ann', text: '1 from bob' });
  await call(team, 'send', { to: 'ann', text: '1 from the operator', type: 'info' });
  await drop(team, 'ann', '1 from outside');
  expect(await team.agent('ann', 'blocked')).toMatchObject({ unread: 3 });
  expect(terminal.screen()).toContain('❯ 1. Yes');
  await call(team, 'answer', { id: prompt.id, choice: 'no' });
  expect((await ann.hears()).results).toContain('The operator said no');
  expect((await ann.hears()).said).toContain('1 from the operator');
  expect([...(await readAll(ann)).values()].map(unframed)).toEqual(['1 from bob', '1 from outside']);
  await ann.says('Read.');
  expect(team.read('approved', (await team.agent('ann', 'idle')).cwd)).toBeNull();

  terminal.type('half a li');
  await terminal.waitFor('half a li');
  const words = await call(team, 'send', { to: 'ann', text: '2 from the operator', type: 'info' });
  await team.until(({ agents }) => agents.some(({ held }) => held === 1));
  expect((await team.cli('mail')).find(({ id }) => id === words.id).state).toBe('held');
  await bob.syscalls('send', { to: 'ann', text: '2 from bob' });
  await drop(team, 'ann', '2 from outside');
  // A doorbell's prompt is not a user message, so the operator's words wait for the next hook.
  expect((await ann.hears()).said).not.toContain('2 from the operator');
  expect([...(await readAll(ann)).values()].map(unframed)).toEqual(['2 from bob', '2 from outside']);
  expect((await ann.hears()).said).toContain('2 from the operator');
  expect((await ann.hears()).history).not.toContain('half a li');
  await ann.says('Read again.');
  await terminal.waitFor(/Read again[\s\S]*half a li/);
  await team.agent('ann', 'idle');
  await call(team, 'send', { to: 'ann', text: '3 from the operator', type: 'info' });
  await team.until(({ agents }) => agents.some(({ held }) => held === 1));
  terminal.type('ne');
  await terminal.waitFor('half a line');
  terminal.press('enter');
  const { said, history } = await ann.hears();
  expect(said).toMatch(/^half a line$/m);
  expect(said).toContain('3 from the operator');
  expect(occurrences(history, '2 from the operator')).toBe(1);
});

test('a command, a shell escape or a file mention arrives as text, and so does a very long text', {
  tags: ['real'],
}, async () => {
  const team = await createTeam();
  const secret = join(team.top, 'secret.txt');
  team.write({ 'secret.txt': 'the attached content' }, team.top);
  const tricks = ['!touch pwned', '/clear', `@${secret}`];
  const long = (word: string) => Array.from({ length: 5000 }, (_, n) => `${word}${1000 + n}模😀`).join(' ');
  const names = ['ann', 'bob', 'cat', 'dan'];
  const [ann, bob, cat, dan] = await Promise.all(
    [...tricks, long('t')].map((task, index) => dispatch(team, names[index], task)),
  );
  for (const [index, agent] of [ann, bob, cat].entries()) expect((await agent.hears()).said).toContain(tricks[index]);
  expect((await dan.hears()).said).toContain('too long');
  expect([...(await readAll(dan)).values()]).toEqual([long('t')]);

  await ann.syscalls('ask', { question: 'What now?' });
  await ann.says('Waiting.');
  await team.until(({ agents }) => agents.find(({ name }) => name === 'ann')?.state === 'blocked');
  for (const text of tricks) {
    const { id } = await call(team, 'send', { to: 'ann', text });
    const { said } = await ann.hears();
    expect(said).toContain(`(${id}):\n`);
    expect(said).toContain(`\n${text}`);
    await ann.says('Noted.');
    await team.agent('ann', 'blocked');
  }
  await call(team, 'send', { to: 'ann', text: long('o') });
  expect((await ann.hears()).said).toMatch(/operator.*too long/);
  for (const text of [...tricks, long('a')]) await bob.syscalls('send', { to: 'ann', text });
  for (const text of [...tricks, long('x')]) await drop(team, 'ann', text);
  expect([...(await readAll(ann)).values()].map(unframed)).toEqual([
    long('o'),
    ...tricks,
    long('a'),
    ...tricks,
    long('x'),
  ]);

  for (const agent of [ann, bob, cat]) expect((await agent.hears()).raw).not.toContain('the attached content');
  expect((await ann.hears()).history).toContain('Task t');
  for (const { cwd } of (await team.cli('status')).agents) expect(existsSync(join(cwd, 'pwned'))).toBe(false);

  const tooLong = 'é'.repeat(128 * 1024 + 1);
  expect((await team.tryCli(['send', 'ann', '-'], { input: tooLong })).stderr).toContain('256 KB');
  expect(await cat.syscalls('send', { to: 'ann', text: tooLong })).toMatch(/\[NEXUS:ERR\].*256 KB/);
});

test('broadcasts, questions, replies and bounces each leave their receipts and their files', {
  tags: ['real'],
}, async () => {
  const team = await createTeam();
  const [ann, bob] = await spawn(team, 'ann', 'bob');
  const { ids } = await team.cli('send', 'all', 'Good morning.', '--type', 'status');
  expect(ids).toEqual(['m1', 'm2']);
  for (const agent of [ann, bob]) expect((await agent.hears()).said).toContain('Good morning.');
  await bob.calls('Bash', { command: 'mkdir deep && cd deep' });
  await bob.says('Morning.');
  await team.agent('bob', 'idle');

  expect(await ann.syscalls('send', { to: 'bob', text: 'Which port?', type: 'question' })).toMatch(accepted('m3'));
  await ann.says('Waiting for bob.');
  expect((await team.agent('ann', 'waiting')).note).toBe('on bob');
  const notice = (await bob.hears()).said;
  expect(notice).toContain('m3 (question from ann)');
  expect(notice).not.toContain('Which port?');
  expect(await readMail(bob)).toContain('Which port?');
  await bob.syscalls('send', { to: 'ann', text: 'Port 80.', replyTo: 'm3' });
  expect(await readMail(ann)).toMatch(/m4: answer from bob, in reply to m3\nPort 80\./);
  await receipt(team, 'm4', 'delivered');
  const thread = await team.cli('mail', '--thread', 'm4');
  expect(thread.map(({ receipts }) => receipts.map(({ state }) => state))).toEqual([
    ['queued', 'handed', 'delivered', 'answered'],
    ['queued', 'handed', 'delivered'],
  ]);
  expect(team.read('m4.md', busPath(team, 'ann'))).toMatch(
    /^---\nid: m4\nfrom: bob\nto: ann\ntype: answer\nreplyTo: m3\nat: .*\n---\nPort 80\.\n$/,
  );

  // An agent is reminded once of a question that it has not answered. Then its last message is taken as the answer.
  await ann.syscalls('send', { to: 'bob', text: 'Which host?', type: 'question' });
  await bob.says('Done.');
  expect((await bob.hears()).said).toContain('m5 (question from ann)');
  await readMail(bob);
  await bob.says('It is localhost.');
  expect((await bob.hears()).said).toMatch(/not answered.*m5/);
  await bob.says('I said localhost.');
  await receipt(team, 'm5', 'answered');
  expect(await readMail(ann)).toContain('I said localhost.');

  expect(await ann.syscalls('send', { to: 'bbo', text: 'Hi.' })).toMatch(refused('m7', '"bob"'));
  await team.refuses(['send', 'anm', 'Hi.'], 'mail-bounced', 'm8', '"ann"');
  await drop(team, 'boob', 'Hi.');
  expect((await team.until(({ notes }) => notes[0])).text).toMatch(inOrder('"boob"', '"bob"'));
  expect((await states(team)).slice(6, 9)).toEqual(['bounced', 'bounced', 'bounced']);
  expect(readdirSync(busPath(team)).sort()).toEqual(['ann', 'bob', 'drop', 'operator', 'rejected']);
});

test('an agent that ignores its mail is left alone, and one that never calls a tool still gets every word', {
  tags: ['real'],
}, async () => {
  const team = await createTeam();
  const [ann] = await spawn(team, 'ann');
  // Mail that is too long to go with a prompt is only announced.
  await drop(team, 'ann', 'Read me. '.repeat(2000));
  for (let notice = 0; notice < 3; notice++) {
    expect((await ann.hears()).said).toContain('Mail waits for you: m1');
    await ann.says('No.');
  }
  expect(await team.agent('ann', 'idle')).toMatchObject({ unread: 1 });

  // Claude Code lets a Stop hook prolong a turn only so many times in a row.
  await call(team, 'send', { to: 'ann', text: 'Word 0.', type: 'info' });
  for (let word = 0; word < 12; word++) {
    const { said } = await ann.hears();
    expect(said).toContain(`Word ${word}.`);
    expect(said).not.toContain('Mail waits');
    if (word < 11) await call(team, 'send', { to: 'ann', text: `Word ${word + 1}.`, type: 'info' });
    await ann.says('Heard.');
  }
  await team.agent('ann', 'idle');
  expect(ann.requests).toHaveLength(15);
});

test('200 messages among four agents each arrive once and in order', { tags: ['slow'] }, async () => {
  const team = await createTeam();
  const names = ['ann', 'bob', 'cat', 'dan'];
  const agents = await spawn(team, ...names);
  const recipient = (sender: number, n: number) => names[(sender + 1 + (n % 3)) % 4];
  const numbers = Array.from({ length: 50 }, (_, n) => n);
  const sent = (to: string, sender: number) =>
    numbers.filter((n) => recipient(sender, n) === to).map((n) => `<${names[sender]} ${n}>`);
  await call(team, 'send', { to: 'all', text: 'Go.' });

  await Promise.all(
    agents.map(async (agent, sender) => {
      const heard = async () => (await agent.hears()).history.match(/<\w+ \d+>/g) ?? [];
      // Each sends in bursts of its own size, so that mail meets agents that are busy, stopping and idle.
      const burst = [2, 5, 10, 25][sender];
      for (let next = 0; next < 50 || (await heard()).length < 50; ) {
        if ((await agent.hears()).said.includes('Mail waits')) await readMail(agent);
        else if (next === 50) await agent.says('Waiting.');
        else {
          const calls = numbers.slice(next, next + burst).map((n) => ({
            tool: 'mcp__nexus__send',
            input: { to: recipient(sender, n), text: `<${names[sender]} ${n}>` },
          }));
          await agent.replies({ calls });
          next += burst;
        }
      }
      const all = await heard();
      expect(all).toHaveLength(50);
      for (const [other, name] of names.entries())
        expect(all.filter((text) => text.startsWith(`<${name} `))).toEqual(sent(names[sender], other));
      await agent.says('That is all.');
    }),
  );
  let delivered = 0;
  await team.entry(({ type }) => type === 'mail.delivered' && ++delivered === 204);
  expect(await states(team)).toEqual(Array(204).fill('delivered'));
});
