import { expect, test } from 'vitest';
import { faultInRule, readRules } from '../../src/protocol/autonomy.ts';

test.each(['Bash(make test *)', 'Bash(./scripts/*.sh)', 'Bash(timeout 5 make *)', 'Edit(docs/**)', 'mcp__db__query'])(
  '%s can be granted',
  (rule) => expect(faultInRule(rule)).toBeNull(),
);

test.each([
  'Bash',
  'Bash(*)',
  'Bash(sh -c "*")',
  'Bash(timeout 5 *)',
  'Bash(env X=1 *)',
  'Bash(/bin/* *)',
  'Edit(~/**)',
])('%s would allow everything', (rule) => expect(faultInRule(rule)).toContain('everything'));

test('rules are read one on a line, however the lines end', () => {
  expect(readRules(' Bash(a *)\r\n\r\nBash(b)\n')).toEqual(['Bash(a *)', 'Bash(b)']);
  expect(() => readRules('Bash(a), Bash(b)')).toThrow('several rules');
});
