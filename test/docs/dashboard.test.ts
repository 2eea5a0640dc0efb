import { readFileSync } from 'node:fs';
import { expect, test } from 'vitest';
import { keymapOf } from '../../src/ui/bindings.ts';
import { LISTS } from '../../src/ui/keymap.ts';
import { UserConfig } from '../../src/ui/user-config.ts';

const page = (name: string) => readFileSync(new URL(`../../docs/${name}.md`, import.meta.url), 'utf8');

test('the manual lists every key, as it is bound', () => {
  const rows = keymapOf().map(({ action, keys, where, help }) => {
    const everyList = LISTS.every((list) => where.includes(list));
    const places = everyList ? ['lists', ...where.filter((context) => !LISTS.includes(context))] : where;
    return `| ${keys.map((key) => `\`${key}\``).join(' ')} | ${help} | ${places.join(', ')} | \`${action}\` |`;
  });
  expect(/^\| Key \| Does .*\n.*\n((?:.|\n)*?)\n\n/m.exec(page('dashboard'))?.[1]).toBe(rows.join('\n'));
});

test('the manual lists every setting', () => {
  for (const key of Object.keys(UserConfig.shape)) expect(page('setup')).toContain(`| \`${key}\` |`);
});
