import { readFileSync } from 'node:fs';
import { expect, test } from 'vitest';
import { byteLength } from '../../src/protocol/text.ts';
import { assemblePrompt } from '../../src/roster/prompt.ts';
import { loadRoles } from '../../src/roster/roles.ts';
import { packagePath } from '../../src/system/package.ts';

const { roles } = loadRoles(import.meta.dirname);
const named = (name) => roles.find((role) => role.name === name);

test.each(roles)('$name gets its role, its identity and the closing protocol once', (role) => {
  const prompt = assemblePrompt(role, { name: 'api', parent: 'boss' }, roles);
  expect(prompt).toContain(role.prompt);
  expect(prompt).toContain(`the agent \`api\`, in the role \`${role.name}\`, and report to the agent \`boss\``);
  expect(prompt.match(/^### .*/gm)).toEqual([
    '### MEMORY HANDOFF',
    '### EVOLUTION SIGNAL',
    '### CROSS-AGENT FLAG',
    '### DISPATCH RECOMMENDATION',
  ]);
  expect(byteLength(prompt)).toBeLessThan(10_000);
});

test('only a planner is given the roles, one short line each', () => {
  const wordy = { ...named('elite-engineer'), name: 'wordy', description: 'Use it\nfor this. '.repeat(500) };
  const agent = { name: 'boss', parent: null };
  const prompt = assemblePrompt(named('cto'), agent, [...roles, wordy]);
  expect(prompt).toContain('report to the operator');
  expect(prompt).toContain(`- \`deep-reviewer\` (read): ${named('deep-reviewer').description}`);
  expect(prompt).toMatch(/^- `wordy` \(write\): .{299}…$/m);
  expect(assemblePrompt(named('elite-engineer'), agent, [...roles, wordy])).not.toContain('wordy');
});

test('the protocol, which every agent pays for, stays under 4.5 KB', () => {
  expect(readFileSync(packagePath('agents/shared/protocol.md')).length).toBeLessThan(4500);
});
