import { cpSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { powerKeysIn } from '../../src/roster/role-file.ts';
import { naming } from '../refusal.ts';
import { FIXTURES, file, project } from './project.ts';

const own = (text) => project({ '.nexus/agents/cto.md': text }).load();

test.each(['.claude/agents', 'home/.claude/agents'])('every form of agent file loads from %s', (folder) => {
  const { root, load } = project();
  cpSync(FIXTURES, join(root, folder), { recursive: true });
  const { named, faults, skipped, notes } = load();
  expect(faults).toEqual([]);
  expect(skipped).toEqual([expect.stringMatching(/README\.md: .*front matter/)]);
  expect(notes).toEqual([expect.stringContaining('"GPT-4.1"'), expect.stringContaining('frontend-linter')]);
  expect(named).toMatchObject({
    colon: { description: 'Use it for release notes. Examples: a tag, a hotfix', model: 'haiku' },
    'run-on': {
      description: expect.stringMatching(/^Use it.*"And this"\n<\/example>$/s),
      model: 'opus',
      access: 'read',
    },
    'tools-string': { tools: ['Read', 'Edit', 'Bash(git log, git diff)'], access: 'write' },
    'tools-list': { tools: ['Read', 'Bash'], access: 'read' },
    'tools-empty': { tools: [], access: 'read' },
    'tools-absent': { tools: null, access: 'write', model: null },
    'tools-star': { tools: null, access: 'write' },
    'tools-denied': { disallowedTools: ['Write', 'Edit'], access: 'read' },
    'model-inherit': { model: null },
    'model-display': { model: 'sonnet' },
    'model-foreign': { model: null },
    'senor-cpp-reviewer': { path: expect.stringContaining('other-name.md') },
    linter: { prompt: 'Lint the services.' },
    'frontend-linter': { prompt: 'Lint the pages.' },
    rules: { prompt: 'Above.\n\n---\nname: inner\n---\n\nBelow.' },
    crlf: { prompt: 'One.\nTwo.', tools: ['Read'] },
    powers: { skills: ['debugging'] },
  });
  expect(named.powers.powers).toEqual({
    permissionMode: 'acceptEdits',
    mcpServers: { pages: { command: 'pages-server' } },
    hooks: { Stop: [{ hooks: [{ type: 'command', command: 'echo done' }] }] },
  });
});

test.each([
  'opus[1m]',
  'claude-opus-4-1@20250805',
  'us.anthropic.claude-opus-4-1-v1:0',
  'arn:aws:bedrock:us-east-1:123456789012:application-inference-profile/a1b2c3',
])('takes the model %s', (id) => {
  expect(own(file(`model: ${id}`)).named.cto.model).toBe(id);
});

test('colour codes and control characters are dropped', () => {
  const { named } = own('---\n\x1b[32mdescription: Use it.\x1b[0m\n---\nLead.\0');
  expect(named.cto).toMatchObject({ description: 'Use it.', prompt: 'Lead.' });
});

test.each([
  ['-rf', 'rf'],
  ['../x', 'x'],
  ['审查', 'mine'],
])('the name %s becomes %s', (given, name) => {
  expect(project({ '.claude/agents/mine.md': file(`name: ${given}`) }).load().named[name].source).toBe(
    'claude-project',
  );
});

test.each([
  ['a wrong access', file('access: admin'), /access.*"admin".*write, plan or read/],
  ['an empty access', file('access:'), /access.*empty/],
  ['a misspelt key', file('acess: read'), /"acess".* access/],
  ['a misspelt key after loose prose', '---\ndescription: a: b\nacess: read\n---\nLead.', '"acess"'],
  ['an indented key', file('  access: read'), 'YAML'],
  ['a path as its engine', file('engine: /bin/steam'), /engine.*"\/bin\/steam".*claude/],
  ['an option for a model', file('model: --help'), /model.*"--help"/],
  ['a path for a model', file('model: a/../b'), /model.*"a\/\.\.\/b"/],
  ['prose for a model', file('model: the best one'), 'model is "the best one"; expected'],
  ['an option for a tool', file('tools: Read, --help'), /tools.*"Read, --help"/],
  ['an open list', file('disallowedTools: [Write, Edit'), 'YAML'],
  ['no description', '---\nname: cto\n---\nLead.', 'description is missing; expected'],
  ['no prompt', file('', ''), 'no prompt'],
  ['no front matter', 'Lead.', 'no front matter'],
  ['another encoding', Buffer.from(`\ufeff${file()}`, 'utf16le'), 'UTF-8'],
  ['too many bytes', file() + 'x'.repeat(1024 * 1024), '1 MB'],
  ["a model's hooks", file('generated: true\nhooks: {Stop: []}'), 'hooks'],
  ["a model's servers", file('generated: true\nmcpServers: {a: {command: a}}'), 'mcpServers'],
  ["a model's permission mode", file('generated: true\npermissionMode: auto'), 'permissionMode'],
])('a project file with %s is a fault, and withholds the built-in role', (_, text, cause) => {
  const { named, faults } = own(text);
  expect(faults).toEqual([naming(cause)]);
  expect(faults[0]).toContain('.nexus/agents/cto.md');
  expect(named.cto).toBeUndefined();
  expect(named['elite-engineer']).toBeDefined();
});

test.each([
  '---\r\ndescription: Use: it\r\nHooks:\r\n  Stop: []\r\n---\r\nGo.',
  '---\ngenerated: true\nmodel: "-x"\npermissionMode: plan\n---\n',
  '---\nallowed-tools: Bash\n---\nA skill.',
  '---\nmcpServers: {a: [}\n---\nGo.',
])('powers are seen even in a file that is no usable role (%#)', (text) => {
  expect(powerKeysIn(text)).not.toBe('');
  expect(powerKeysIn(`---\ndescription: Use it for hooks.\n---\n${text}`)).toBe('');
});
