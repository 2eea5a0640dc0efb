import { expect, test } from 'vitest';
import { checkContracts } from '../../src/roster/contracts.ts';
import { file, lines, project } from './project.ts';

const SOUND = {
  name: 'tuner',
  description: 'Tunes queues. Use it when one backs up.',
  access: 'read',
  tier: 'guardians',
  domains: ['queues'],
  engine: 'claude',
  model: null,
  prompt: lines(25),
  skills: [],
  source: 'project',
  generated: true,
  path: '/p/.nexus/agents/tuner.md',
};
const saying = (text) => ({ prompt: `${SOUND.prompt}\n${text}` });

function breaches(change) {
  const roster = project().load();
  const roles = [...roster.roles, { ...SOUND, ...change }];
  return checkContracts({ ...roster, roles }).filter(({ role }) => role === 'tuner');
}

test('the built-in roles and skills meet every contract, also with a role disabled', () => {
  expect(checkContracts(project().load({ 'deep-reviewer': { disabled: true } }))).toEqual([]);
  expect(checkContracts(project().load())).toEqual([]);
});

test('ordinary prose breaks none', () => {
  const prose = 'Hunt for a TODO, `{{x}}` or `user-agent`. Recommend `elite-engineer`, or dispatch `deep-reviewer`.';
  expect(breaches(saying(`${prose} Use \`post\` and the skill \`debugging\`.`))).toEqual([]);
});

test.each([
  ['fields', { tier: null }, 'tier is missing'],
  ['name', { path: '/p/.nexus/agents/other.md' }, 'tuner.md'],
  ['engine', { engine: '../steam' }, 'steam'],
  ['model', { model: '--help' }, '--help'],
  ['description', { description: 'A world-class tuner.' }, 'when to use'],
  ['substance', { prompt: lines(24) }, '24 lines'],
  ['substance', { prompt: 'Be good.\n\n'.repeat(40) }, '1 line,'],
  ['mentions', saying('Ask the role `nobody`.'), 'role nobody'],
  ['mentions', saying('Ask `rust-expert`.'), 'role rust-expert'],
  ['mentions', saying('Ask `deep-reviwer`.'), 'role deep-reviwer'],
  ['mentions', saying('Follow the `juggling` skill.'), 'skill juggling'],
  ['mentions', { skills: ['juggling'] }, 'skill juggling'],
  ['mentions', saying('Call the syscall `fly`.'), 'tool fly'],
  ['mentions', saying('Call mcp__nexus__fly.'), 'tool fly'],
  ['mentions', saying('Call `scale`.'), 'may not call'],
  ['mentions', saying('Call `write-up`.'), 'may not call'],
  ['mentions', saying('Then dispatch `elite-engineer`.'), 'only readers'],
  ['placeholder', saying('TODO: finish'), 'TODO:'],
  ['placeholder', saying('You know <your field>.'), '<your field>'],
  ['routing', { domains: [] }, 'no domains'],
  ['routing', { domains: ['debugging', 'security'] }, 'deep-reviewer'],
  ['size', saying('é'.repeat(2200)), 'the limit is 4505'],
  ['closing', saying('### MEMORY HANDOFF'), '2 times'],
])('%s fails (%#)', (contract, change, problem) => {
  expect(breaches(change)).toEqual([{ role: 'tuner', contract, problem: expect.stringContaining(problem) }]);
});

test("a person's role is held to a few contracts, and Claude Code's files need only load", () => {
  const text = file('', 'TODO: ask `rust-expert`.');
  const roster = project({
    '.nexus/agents/own.md': text,
    '.nexus/agents/made.md': file('name: made\ngenerated: true'),
    '.nexus/agents/imported/copied.md': text,
    '.claude/agents/theirs.md': text,
  }).load();
  expect(checkContracts(roster)).toMatchObject([
    { role: 'made', contract: 'loads', problem: expect.stringContaining('access is missing') },
    { role: 'own', contract: 'placeholder' },
  ]);
});
