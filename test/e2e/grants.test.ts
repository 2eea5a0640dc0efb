// @module-tag real
import { expect, test } from 'vitest';
import { canConfine } from '../supervisor/worktrees/sandbox.ts';
import { openDashboard } from './harness/dashboard.ts';
import { call, dispatch } from './harness/operator.ts';
import { addSettings } from './harness/plain.ts';
import { createTeam, type Team } from './harness/team.ts';
import { shell } from './harness/work.ts';

const files = { 'count.sh': 'echo ran >> runs.txt; echo "ran $*"\n' };

/** Runs a command that must ask, and refuses it. */
async function refused(team: Team, name: string, command: string) {
  const result = shell(team.model.agent(name), command);
  const decision = await team.decision('permission', name);
  await call(team, 'answer', { id: decision.id, choice: 'no' });
  expect(await result).toContain('said no');
  return decision;
}

test('one rule settles the prompts that Claude Code matches with it, in waiting, running and later agents', async () => {
  const team = await createTeam({ allow: [], files });
  addSettings(team, { permissions: { defaultMode: 'default', ask: ['Bash(touch asked)'] } });
  const [ann, bo, cy, di] = await Promise.all(
    ['ann', 'bo', 'cy', 'di'].map((name) => dispatch(team, name, `Be ${name}`)),
  );
  const waiting = [
    shell(ann, 'sh count.sh'),
    shell(bo, 'sh count.sh X=1 | tail'),
    shell(cy, 'sh count.sh && rm count.sh'),
  ];
  const [first, , third] = await Promise.all(['ann', 'bo', 'cy'].map((name) => team.decision('permission', name)));

  for (const rule of ['Bash(*)', 'Bash', 'Bash(sh *)', 'Bash(sh count.sh'])
    await team.refuses(['answer', first.id, 'project', '--rule', rule], 'invalid-rule');
  await team.cli('answer', first.id, 'project', '--rule', 'Bash(sh count.sh *)');
  expect((await team.cli('decisions')).map(({ id }) => id)).toEqual([third.id]);
  await team.refuses(['answer', first.id, 'project'], 'decision-not-found', 'already answered', 'project');
  await team.cli('answer', third.id, 'no');
  expect(await Promise.all(waiting)).toMatchObject(
    [/ran/, /ran X=1/, /said no/].map((text) => expect.stringMatching(text)),
  );
  expect(await shell(bo, 'cat runs.txt')).toMatch(/^ran\s*$/);

  await refused(team, 'di', 'sh count.sh && touch asked');
  await refused(team, 'di', 'sh count.sh > ~/outside.txt');
  expect((await refused(team, 'di', 'sh count.sh $(id)')).detail).toMatch(/Claude Code warns: .*can't be checked/);
  expect(await shell(di, 'sh count.sh running')).toContain('ran running');
  const ed = await dispatch(team, 'ed', 'Be ed');
  expect(await shell(ed, 'sh count.sh later')).toContain('ran later');

  const { pid } = await team.agent('ed');
  await team.cli('grants', 'revoke', 'g1');
  await team.until(({ agents }) => agents.some((agent) => agent.name === 'ed' && agent.pid && agent.pid !== pid));
  await refused(team, 'ed', 'sh count.sh later');
});

test("the card shows Claude Code's rule, which the operator can edit, and a goal's rule stays in that goal", async () => {
  const team = await createTeam({ allow: [], files });
  const ann = await dispatch(team, 'ann', 'Be ann');
  const terminal = await openDashboard(team);
  const ran = shell(ann, 'sh count.sh one');
  await terminal.waitFor('1 needs you');
  terminal.press('w');
  await terminal.waitFor('it allows Bash(sh count.sh');
  terminal.press('r');
  await terminal.waitFor('The rule to allow');
  terminal.press('ctrl+u');
  terminal.type('Bash(sh count.sh *)\r');
  await terminal.waitFor('For this goal');
  terminal.press('enter');
  expect(await ran).toContain('ran one');
  expect(await shell(ann, 'sh count.sh two')).toContain('ran two');
  await dispatch(team, 'bo', 'Be bo');
  await refused(team, 'bo', 'sh count.sh two');
});

test.skipIf(!canConfine && !process.env.CI)(
  "an agent runs the project's check unasked, but confined (needs the sandbox)",
  async () => {
    const team = await createTeam({
      allow: ['Edit', 'Write'],
      files,
      check: 'sh count.sh',
      env: { NEXUS_CONFINE: 'on' },
    });
    const ann = await dispatch(team, 'ann', 'Be ann');
    const { cwd } = await team.agent('ann');
    team.write(
      { 'count.sh': 'echo x > "$HOME/escaped"; echo "key=$ANTHROPIC_API_KEY$NEXUS_TOKEN."; echo ok > here; exit 3\n' },
      cwd,
    );
    expect(await shell(ann, 'sh count.sh')).toMatch(/Exit code 3.*Read-only.*key=\./s);
    expect(await shell(ann, 'sh count.sh --fast 2>&1 | tail -3')).toContain('Read-only');
    expect([team.read('escaped', team.home), team.read('here', cwd)]).toEqual([null, 'ok\n']);
    await refused(team, 'ann', 'sh count.sh && rm here');
  },
);
