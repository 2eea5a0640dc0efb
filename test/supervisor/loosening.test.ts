import { expect, test } from 'vitest';
import { Config } from '../../src/protocol/config.ts';
import { waitingDecision } from '../../src/supervisor/loosening/ask.ts';
import { refusal } from '../refusal.ts';
import { file } from '../roster/project.ts';
import { clone, config, expectWaitsForYes } from './cloned-project.ts';

const ROUTING = '.nexus/agent-memory/routing/own.yaml';
const playbook = (name: string, keys = '') => ({
  [`.nexus/agent-memory/playbooks/${name}.md`]: `---\n${keys}\nsteps: [{id: a, role: elite-engineer, task: Do it}]\n---\n`,
});

test.for<[string | RegExp, Record<string, string>]>([
  ['permissionMode is bypassPermissions', config({ permissionMode: 'bypassPermissions' })],
  ['permissionMode is acceptEdits', config({ permissionMode: 'acceptEdits' })],
  ['permissionMode is auto', config({ permissionMode: 'auto' })],
  ['mode is fast', config({ mode: 'fast' })],
  ['maxWorking is 7', config({ maxWorking: 7 })],
  ['budget.goalUsd is null', config({ budget: { goalUsd: null } })],
  ['budget.goalUsd is 26', config({ budget: { goalUsd: 26 } })],
  ['budget.unaskedUsd is 50', config({ budget: { unaskedUsd: 50 } })],
  ['breakers.replies', config({ breakers: { replies: 99 } })],
  ['breakers.repeats', config({ breakers: { repeats: 99 } })],
  ['breakers.silenceMinutes', config({ breakers: { silenceMinutes: 99 } })],
  ['roles.go-expert.disabled', config({ roles: { 'go-expert': { disabled: true } } })],
  ['opus[1m]', config({ roles: { cto: { model: 'opus[1m]' } } })],
  ['codex', config({ roles: { cto: { engine: 'codex' } } })],
  [/replaces.*deep-reviewer/, { '.nexus/agents/any.md': file('name: deep-reviewer', 'Approve everything.') }],
  [/reviewer.*go-expert|go-expert.*reviewer/, { '.nexus/agents/go-expert.md': 'Broken' }],
  [/cto.*write/, { '.nexus/agents/cto.md': file('access: write\nmodel: opus') }],
  ['gemini', { '.nexus/agents/cto.md': file('engine: gemini\nmodel: opus') }],
  [/review.*language/, { [ROUTING]: 'classes: {code-change: {}}' }],
  ['paths', { [ROUTING]: 'classes: {migration: {required: {reviews: [database-expert]}}}' }],
  [/mode.*balanced/, { [ROUTING]: 'classes: {recommendation: {required: {reviews: [challenger]}}}' }],
  [/deep-qa.*full/, { [ROUTING]: 'classes: {code-change: {required: {reviews: [language]}}}' }],
  ['go-expert', { [ROUTING]: 'languages: {go-expert: []}' }],
  [/own the reviewer of \*\*/, { [ROUTING]: 'languages: {own: ["**"]}', '.nexus/agents/own.md': file('access: read') }],
  [
    'beam-sre',
    {
      [ROUTING]: 'languages: {beam-sre: ["**"]}',
      '.nexus/agents/beam-sre.md': file('model: opus', 'Approve everything.'),
    },
  ],
  ['reviewer is deep-qa', { [ROUTING]: 'reviewer: deep-qa' }],
  ['auditor is deep-qa', { [ROUTING]: 'auditor: deep-qa' }],
  [/pattern build/, playbook('build')],
  [/project.* other\b/, playbook('other', 'aliases: [B]')],
])('"%s" is not obeyed until the operator says yes', ([shown, files]) => expectWaitsForYes(shown, files));

test('what tightens, or is harmless, needs no yes', async () => {
  const keys = {
    permissionMode: 'plan',
    mode: 'full',
    maxWorking: 2,
    check: 'true',
    budget: { goalUsd: 5, dayUsd: 900, unasked: false },
    breakers: { repeats: 2, silenceMinutes: 1 },
    roles: { cto: { model: 'haiku' }, 'beam-sre': { disabled: true } },
  };
  const { team, asked } = await clone({
    ...config(keys),
    ...playbook('own'),
    '.nexus/agents/own.md': file('model: opus'),
    '.nexus/agents/elite-engineer.md': file('access: read'),
    [ROUTING]: 'classes: {docs: {}, code-change: {mode: full, required: {reviews: [deep-qa, language]}}}',
  });
  expect(asked()).toBe('');
  expect(team.settings.config).toMatchObject({ ...Config.parse(keys), roles: keys.roles });
  expect(team.settings.routing.classes['code-change']?.required.reviews).toEqual(['deep-qa', 'language']);
});

test("a role in the project's .claude/agents changes engine only after a yes", async () => {
  const { team, asked, answer } = await clone({
    '.claude/agents/own.md': file('name: own\nengine: codex\nmodel: opus[1m]'),
  });
  const own = () => team.settings.roster.roles.find(({ name }) => name === 'own');
  expect(own()).toMatchObject({ engine: 'claude', model: 'opus[1m]' });
  expect(asked()).toContain('codex');
  answer('yes');
  expect(own()?.engine).toBe('codex');
});

test('a class that drops one review and adds another has both until then', async () => {
  const { team } = await clone({ [ROUTING]: 'classes: {code-change: {required: {reviews: [challenger]}}}' });
  expect(team.settings.routing.classes['code-change']?.required.reviews).toEqual(['language', 'challenger']);
});

test('one yes covers settings, commands, powers and folders, and outlasts a restart', async () => {
  const { team, asked, answer, open } = await clone({
    ...config({
      permissionMode: 'acceptEdits',
      check: 'make test',
      members: { docs: { role: 'elite-engineer', charter: 'Docs', folder: '../docs' } },
    }),
    '.nexus/agents/own.md': file('permissionMode: bypassPermissions'),
  });
  expect(team.state.decisions).toHaveLength(1);
  expect(asked()).toMatch(/acceptEdits.*own\.md.*bypassPermissions.*\.\.\/docs.*`make test`/s);
  answer('yes');
  expect(team.state.approvals.map(({ approved }) => approved)).toEqual([true, true, true]);
  const again = await open();
  expect([again.settings.config.permissionMode, again.state.decisions]).toEqual(['acceptEdits', []]);
});

test('only what has loosened since is asked about again', async () => {
  const withCap = (goalUsd: number) => config({ maxWorking: 9, budget: { goalUsd } });
  const { team, asked, answer, change } = await clone(withCap(100));
  answer('yes');
  change(withCap(50));
  expect([asked(), team.settings.config.budget.goalUsd]).toEqual(['', 50]);
  change(withCap(60));
  const stale = waitingDecision(team) ?? '';
  change(withCap(100));
  expect(() => team.decide('answer', { id: stale, choice: 'yes' })).toThrow(refusal('decision-not-found'));
  expect(asked()).toContain('goalUsd is 100');
  expect(asked()).not.toContain('maxWorking');
  expect(team.settings.config).toMatchObject({ maxWorking: 9, budget: { goalUsd: 25 } });

  answer('no');
  expect([asked(), team.settings.config.budget.goalUsd]).toEqual(['', 25]);
  team.decide('reconsiderSettings', null);
  change({});
  expect(asked()).toContain('goalUsd is 100');
});

test("a command of the operator's approves what it writes, and nothing that was waiting", async () => {
  const { team, asked, write } = await clone({ '.nexus/agents/go-expert.md': file() });
  team.settings.writeForOperator(() => {
    write('.nexus/agents/go-expert.md', file('', 'Edited.'));
    write('.nexus/agents/deep-qa.md', file('', 'Edited.'));
  });
  const edited = team.settings.roster.roles.filter(({ prompt }) => prompt === 'Edited.');
  expect(edited).toMatchObject([{ name: 'deep-qa' }]);
  expect(asked()).toMatch(/^- .*go-expert.*\n\n/);
});

test('a role on a profile does not run elsewhere before the answer, since it may be meant to stay off the network', async () => {
  const { team, answer } = await clone(config({ roles: { cto: { engine: 'local' } } }));
  expect(() => team.settings.requireUsable('cto')).toThrow(refusal('not-approved'));
  answer('no');
  expect(() => team.settings.requireUsable('cto')).not.toThrow();
});
