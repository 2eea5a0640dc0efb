// @module-tag real

import { describe, expect, test } from 'vitest';
import { ENGINES } from '../../src/engines/all.ts';
import type { Puppet } from '../../src/engines/scripted/model.ts';
import { createMixedTeam } from './harness/engines.ts';
import { inOrder } from './harness/facts.ts';
import { readMail, readUntil } from './harness/work.ts';

const patch = (path: string, text: string) => `*** Begin Patch\n*** Add File: ${path}\n+${text}\n*** End Patch`;

const TOOLS = {
  codex: {
    shell: (agent: Puppet, cmd: string) => agent.calls('exec_command', { cmd, login: false }),
    write: (agent: Puppet, path: string, text: string) =>
      agent.calls('exec_command', { cmd: `apply_patch <<'EOF'\n${patch(path, text)}\nEOF` }),
    unhooked: { tool: 'write_stdin', input: { session_id: 1 } },
  },
  gemini: {
    shell: (agent: Puppet, command: string) => agent.calls('run_shell_command', { command }),
    write: (agent: Puppet, file_path: string, text: string) =>
      agent.calls('write_file', { file_path, content: `${text}\n` }),
    unhooked: { tool: 'read_file', input: {} },
  },
};

describe.each(['codex', 'gemini'] as const)('on %s', (engine) => {
  const { shell, write, unhooked } = TOOLS[engine];
  const flags = ['--engine', engine, '--model', 'scripted', '--mode', 'fast'];

  test('a writer waits out an outage, gets mail, is guarded, stops at its budget, is resumed, trips a breaker, and is checked', async () => {
    const team = await createMixedTeam({ check: '! grep -qs wrong answer.txt' });
    const ann = team.model.agent('ann');
    const task = `!touch pwned @README.md ${'模块 '.repeat(2000)}END`;
    await team.cli('dispatch', task, '--role', 'elite-engineer', '--name', 'ann', ...flags);
    const first = await ann.hears();
    expect([first.api, first.model]).toEqual([engine, 'scripted']);
    expect(first.system).toContain('in the role `elite-engineer`');
    expect(first.said).toContain(task);
    const { cwd } = await team.agent('ann', 'working');
    await ann.fails(503);
    expect(await team.entry(({ type }) => type === 'rest.began')).toMatchObject({ cause: 'overload' });
    expect((await ann.hears()).history).toContain(task);
    await readUntil(ann, 'API error');

    expect(await write(ann, '.nexus/config.json', '{}')).toMatch(inOrder('[NEXUS]', 'operator', 'config'));
    expect([team.read('.nexus/config.json', cwd), team.read('pwned', cwd)]).toEqual([null, null]);
    const words = await team.cli('send', 'ann', 'Spell it in lower case.');
    const aside = await team.cli('send', 'ann', `${'An aside. '.repeat(800)}ASIDE`);
    expect(await readMail(ann)).toContain('ASIDE');
    for (const { id } of [words, aside])
      await team.entry((entry) => entry.type === 'mail.delivered' && entry.id === id);
    await team.cli('interrupt', 'ann');
    const cut = await team.until(({ decisions }) => decisions.find(({ text }) => text.includes('interrupted')));
    await team.cli('answer', cut.id, 'continue');
    // Gemini CLI has forgotten the whole turn.
    const { history } = await ann.hears();
    expect(history).toContain(task);
    expect(history.split('Spell it in lower case.')).toHaveLength(2);
    expect(`${history}${await readMail(ann)}`.split('ASIDE')).toHaveLength(2);

    const letter = `${'A long letter. '.repeat(500)}MIDDLE${' A long letter.'.repeat(500)}`;
    const { id } = await team.cli('send', 'ann', letter);
    await write(ann, 'answer.txt', 'wrong');
    expect((await ann.hears()).history).toContain('Mail waits for you');
    expect(await readMail(ann)).toContain(letter);
    await team.entry((entry) => entry.type === 'mail.delivered' && entry.id === id);

    await team.cli('budget', 't1', '--tokens', '1000');
    const ran = shell(ann, 'echo ran | tee ran.txt');
    await team.decision('approval');
    expect(team.read('ran.txt', cwd)).toBeNull();
    await team.cli('budget', 't1', '--tokens', '100000000');
    expect(await ran).toContain('ran');

    // No hook comes before or after these calls, so its process is ended.
    await team.cli('budget', 't1', '--tokens', '1000');
    await ann.calls(unhooked.tool, unhooked.input);
    await ann.replies({ calls: [unhooked] });
    await team.entry((entry) => entry.type === 'mail.queued' && entry.message.text.includes('pause'));
    await team.cli('budget', 't1', '--tokens', '100000000');
    await readUntil(ann, 'pause');

    const before = await team.cli('cost');
    expect(Math.min(before.tokens, before.costUsd)).toBeGreaterThan(0);
    // With no hook, this response is counted only at the next look, which the crash mostly forestalls.
    await ann.calls(unhooked.tool, unhooked.input);
    await team.crash();
    await team.cli('up');
    const resumed = await ann.hears();
    expect(resumed.history).toContain('MIDDLE');
    expect(resumed.history).toContain(task);
    const { transcript } = team.journal().findLast(({ type }) => type === 'agent.session').session;
    const { tokens } = ENGINES[engine].spentSince(transcript, 0, () => undefined);
    expect(tokens).toBeGreaterThan(before.tokens);
    expect((await team.cli('cost')).tokens).toBe(tokens);
    await readUntil(ann, 'restarted');
    expect((await team.cli('cost')).tokens).toBeGreaterThan(tokens);

    for (let times = 0; times < 4; times++) await shell(ann, 'echo broken; exit 3');
    await readUntil(ann, '`echo broken; exit 3` 4 times');

    await ann.fails(400, 'The request is malformed.');
    expect((await team.decision('attention')).text).toContain('API error');
    await team.cli('send', 'ann', 'Try again.');
    expect((await ann.hears()).said).toContain('Try again.');

    await ann.closes('It is right.');
    await readUntil(ann, '! grep -qs wrong answer.txt');
    await shell(ann, 'echo right | tee answer.txt');
    await ann.closes('Now it is right.');
    expect(await team.cli('wait', 't1')).toMatchObject({
      state: 'done',
      result: expect.stringMatching(/^Now it is right/),
    });
    expect(team.journal().filter(({ type }) => type === 'task.judged')).toMatchObject([{ verdict: 'refuted' }]);
  });

  test('a reader reads, cannot write, and is sent back for its closing', async () => {
    const team = await createMixedTeam();
    const rex = team.model.agent('rex');
    await team.cli('dispatch', 'Review it', '--role', 'deep-reviewer', '--name', 'rex', ...flags);
    expect(await shell(rex, 'git show HEAD:README.md')).toContain('# Sample');
    const { cwd } = await team.agent('rex');
    const refused = engine === 'codex' ? /Read-only file system/ : /read-only|denied/;
    expect(await shell(rex, 'git log > made.txt')).toMatch(refused);
    if (engine === 'codex') {
      // Its transcript has no exit for what the sandbox stops.
      for (let times = 1; times < 4; times++) await shell(rex, 'git log > made.txt');
      expect(await readMail(rex)).toContain('`git log > made.txt` 4 times');
    }
    expect(await shell(rex, 'git log --output=made.txt')).toMatch(refused);
    // The user's own policy allows this tool.
    expect(await write(rex, 'made.txt', 'x')).toContain('Your role edits no files');
    expect(team.read('made.txt', cwd)).toBeNull();
    await rex.says('Looks fine.');
    const reminder = engine === 'codex' ? (await rex.hears()).said : await readMail(rex);
    expect(reminder).toMatch(/t1.*open/);
    await rex.syscalls('inbox', {}, 'One more look.');
    await rex.closes('It is sound.');
    expect((await team.cli('wait', 't1')).result).toMatch(/^It is sound/);
    expect(team.journal().map(({ type }) => type)).not.toContain('turn.addressed');
  });
});

test('an engine that cannot enforce a role, or that is unknown, is refused', async () => {
  const team = await createMixedTeam({
    files: { '.nexus/agents/narrow.md': '---\nname: narrow\ndescription: Reads\ntools: Read\n---\nRead.' },
    profiles: () => ({ local: { engine: 'claude', model: 'local-7b' } }),
  });
  await team.refuses(
    ['dispatch', 'Look', '--role', 'narrow', '--engine', 'codex'],
    'engine-cannot-enforce',
    'Codex',
    'tools',
  );
  await team.refuses(['dispatch', 'Look', '--engine', 'lcoal'], 'engine-not-found', 'claude, codex, gemini, local');
});
