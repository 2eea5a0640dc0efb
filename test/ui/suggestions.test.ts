import { expect, test } from 'vitest';
import { suggest } from '../../src/ui/actions/palette.ts';

const view = { tasks: [{ id: 't1', title: 'A goal' }], decisions: [{ id: 'd1', text: 'May I?' }] };
const offers = (line, id) => suggest(view, [], `${line} `).some(({ label }) => label === id);

test('the palette offers an id only to a command that takes that kind', () => {
  const commands = ['land', 'graph', 'answer', 'rule', 'edits revert', 'adopt', 'tickets start'];
  expect(commands.filter((line) => offers(line, 't1'))).toEqual(['land', 'graph']);
  expect(commands.filter((line) => offers(line, 'd1'))).toEqual(['answer']);
});
