import picomatch from 'picomatch';
import { expect, test } from 'vitest';
import { checkRouting, loadPlaybooks, loadRouting } from '../../src/roster/routing.ts';
import { project } from './project.ts';

const ROUTING = '.nexus/agent-memory/routing';
const PLAYBOOKS = '.nexus/agent-memory/playbooks';
const playbook = (steps, keys = '') =>
  `---\n${keys}\nsteps:\n${steps.map((step) => `  - {role: deep-qa, task: Look., ${step}}`).join('\n')}\n---\nSum up.\n`;

test('the built-in classes and playbooks hold against the built-in roles', () => {
  const { root, load } = project();
  expect(checkRouting(root, load().roles)).toEqual([]);
  expect(Object.keys(loadRouting(root).routing.classes).join(' ')).toBe(
    'code-change recommendation security architecture incident infrastructure migration',
  );
  expect(
    loadPlaybooks(root)
      .playbooks.flatMap(({ aliases }) => aliases)
      .sort()
      .join(''),
  ).toBe('ABCDE');
});

test.each([
  ['infra/main.tf', ['infrastructure']],
  ['shop/migrations/0002_price.py', ['migration']],
  ['prisma/migrations/20240101_init/migration.sql', ['migration']],
  ['db/migrate/20240101_add_price.rb', ['migration']],
  ['docs/migrations/2024-upgrade.md', []],
  ['src/migrations/runner.ts', []],
])('a change to %s adds %j', (path, expected) => {
  const classes = Object.entries(loadRouting(project().root).routing.classes);
  expect(classes.filter(([, { paths }]) => picomatch.isMatch(path, paths)).map(([name]) => name)).toEqual(expected);
});

test('a project overrides one class or language, and keeps the rest', () => {
  const { root } = project({
    [`${ROUTING}/ours.yml`]: 'classes:\n  security: {mode: full}\nlanguages:\n  go-expert: []\n',
  });
  const { routing, faults } = loadRouting(root);
  expect(faults).toEqual([]);
  expect(routing.classes.security).toMatchObject({ mode: 'full', required: { reviews: [] } });
  expect(routing.classes.migration.required.reviews).toEqual(['database-expert']);
  expect(routing.languages).toMatchObject({ 'go-expert': [], 'python-expert': ['**/*.{py,pyi}'] });
  expect(loadRouting(project().root).routing.classes.security.mode).toBe('balanced');
});

test.each([
  [`${ROUTING}/a.yaml`, 'classes:\n  security: {mode: strict}', /a\.yaml: .*"classes.security.mode".*"strict"/],
  [`${ROUTING}/a.yaml`, 'clases: {}', /a\.yaml: .*"clases".* classes/],
  [`${ROUTING}/a.yaml`, 'classes:\n  x: {}\n  x: {}', /a\.yaml: .*ine 3.* x\b/],
  [`${ROUTING}/a.yaml`, 'classes:\n\tx: {}', /a\.yaml: .*ine 2.*YAML/],
  [
    `${ROUTING}/a.yaml`,
    'classes:\n  x: {required: {reviews: [elite-engineer]}}',
    /classes.x.required.reviews names elite-engineer, .*write/,
  ],
  [`${ROUTING}/a.yaml`, 'auditor: nobody', /auditor.*nobody/],
  [`${PLAYBOOKS}/a-b.md`, playbook(['id: a, after: [b]', 'id: b, after: [a]']), /a-b\.md: .*cycle: a after b after a/],
  [`${PLAYBOOKS}/a-b.md`, playbook(['id: a, after: [z]']), /"a".*"z".* a\b/],
  [`${PLAYBOOKS}/a-b.md`, playbook(['id: a', 'id: a']), /id "a"/],
  [`${PLAYBOOKS}/a-b.md`, playbook(['id: a'], 'aliases: [review]'), /"review".*already/],
  [`${PLAYBOOKS}/a-b.md`, playbook(['id: a'], 'class: odd'), /class.*odd.*code-change/],
  [`${PLAYBOOKS}/a-b.md`, playbook(['id: a']).replace('deep-qa', 'nobody'), /"a".*nobody/],
])('a fault in %s is named: %#', (path, text, problem) => {
  const { root, load } = project({ [path]: text });
  expect(checkRouting(root, load().roles)).toMatchObject([{ problem: expect.stringMatching(problem) }]);
});

test("a project's playbook replaces its namesake with the steps in order, and a broken one withholds it", () => {
  const { root } = project({
    [`${PLAYBOOKS}/review.md`]: playbook(['id: c, after: [b]', 'id: b, after: [a]', 'id: a']),
    [`${PLAYBOOKS}/build.md`]: 'Notes.',
  });
  const { playbooks } = loadPlaybooks(root);
  expect(playbooks.map(({ name }) => name)).not.toContain('build');
  expect(playbooks.find(({ name }) => name === 'review')).toMatchObject({
    aliases: ['C'],
    steps: [{ id: 'a' }, { id: 'b' }, { id: 'c' }],
    text: 'Sum up.',
  });
});
