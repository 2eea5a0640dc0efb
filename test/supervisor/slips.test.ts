import { expect, test } from 'vitest';
import { COMMANDS, inputForAgents } from '../../src/protocol/commands.ts';
import { coerceToolInput } from '../../src/supervisor/commands/tool-input.ts';

function parse(name, input) {
  const schema = inputForAgents(COMMANDS[name]);
  return schema.safeParse(coerceToolInput(schema, input, ['/trees/boss', '/project'])).data;
}

test.each([
  [{ role: null, dependsOn: null, output: '' }, {}],
  [{ dependsOn: 't2' }, { dependsOn: ['t2'] }],
  [{ dependsOn: '["t2", "t3"]' }, { dependsOn: ['t2', 't3'] }],
  [{ files: 'src/*.{ts,tsx}, my notes.md' }, { files: ['src/*.{ts,tsx}', 'my notes.md'] }],
  [{ criteria: '- Fast, and small\n- Tested' }, { criteria: ['Fast, and small', 'Tested'] }],
  [{ priority: '2' }, { priority: 2 }],
  [{ context: ['/trees/boss/a.ts', '/project/b.ts', 'c.ts'] }, { context: ['a.ts', 'b.ts', 'c.ts'] }],
  [{ output: '/trees/boss/a.md' }, { output: 'a.md' }],
  [{ name: '42' }, { name: '42' }],
])('a dispatch with %j means %j', (given, meant) => {
  expect(parse('dispatch', { task: 'Work', ...given })).toEqual({ task: 'Work', ...meant });
});

test.each([
  ['Approved.', 'approve'],
  ['LGTM', 'approve'],
  ['REQUEST_CHANGES', 'changes'],
  ['changes requested', 'changes'],
  ['approve with changes', undefined],
  ['not approved', undefined],
  ['no changes needed', undefined],
])('the verdict %j is %s', (verdict, meant) => {
  expect(parse('review', { verdict, notes: 'Notes.' })?.verdict).toBe(meant);
});

test.each([
  ['dispatch', { task: null }],
  ['dispatch', { task: 'Work', files: ['/project-two/a.ts'] }],
  ['dispatch', { task: 'Work', output: '/project/../a.ts' }],
  ['dispatch', { task: 'Work', mode: 'fast' }],
  ['mcp', { name: 'docs', reason: 'To read.', command: 'docs-server --stdio' }],
])('%s with %j is still refused', (name, input) => {
  expect(parse(name, input)).toBeUndefined();
});
