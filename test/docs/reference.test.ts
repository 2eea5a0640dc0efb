import { readdirSync, readFileSync } from 'node:fs';
import { expect, test } from 'vitest';
import * as z from 'zod';
import { flagOf } from '../../src/cli/arguments.ts';
import { COMMANDS, commandsBySubject } from '../../src/protocol/commands.ts';
import { Config } from '../../src/protocol/config.ts';
import { packagePath } from '../../src/system/package.ts';

test('the reference page is what the command table and the config schema say (`npm run docs` rewrites it)', async () => {
  const page = [
    '# Reference',
    '`npm run docs` makes this page from the command table and the config schema.',
    '## Commands',
    'With no command, `nexus-tui` opens the dashboard, or prints the status if there is no terminal. Every command takes\n' +
      '`--json`, and `-C DIR` for another project. A text of `-` is read from standard input. A refusal exits with 1, and\n' +
      'gives its cause and remedy on standard error. With `--json` it also prints `{code, message}`, with one of [these codes](#refusal-codes).',
    '`nexus-tui COMMAND --help` explains each argument and option. A command marked † is also a [syscall](syscalls.md), in\n' +
      'which `--depends-on` is the parameter `dependsOn`. One marked ‡ is a syscall for planners only.',
    ...commandsBySubject().flatMap(({ subject, commands }) => [`### ${subject}`, commands.map(commandLine).join('\n')]),
    '## Project config',
    '`.nexus/config.json` is read again before each command. A key that is not listed here is refused. Each key is followed\n' +
      'by its type and its default. [Your own settings](setup.md#your-own-config) are in another file.',
    configLines(z.toJSONSchema(Config, { io: 'input' })).join('\n'),
    '## Refusal codes',
    'A code keeps its meaning from one release to the next, whereas a message may be reworded. `failed` is any other error.',
    refusalCodes()
      .map((code) => `\`${code}\``)
      .join(', '),
  ];
  await expect(`${page.join('\n\n')}\n`).toMatchFileSnapshot(packagePath('docs/reference.md'));
});

test('every command is under one subject', () => {
  const listed = commandsBySubject().flatMap(({ commands }) => commands.map(({ name }) => name));
  expect(listed.sort()).toEqual(Object.keys(COMMANDS).sort());
});

function refusalCodes() {
  const files = readdirSync(packagePath('src'), { recursive: true, encoding: 'utf8' }).filter((file) =>
    /\.tsx?$/.test(file),
  );
  const source = files.map((file) => readFileSync(packagePath(`src/${file}`), 'utf8')).join('\n');
  return [...new Set(source.match(/(?<=(?:new Refusal|super)\(\s*')[a-z0-9-]+(?=',)/g))].sort();
}

function commandLine({ name, help, callers, access, input, positional = [] }) {
  const { properties = {}, required = [] } = z.toJSONSchema(input, { io: 'input' });
  const operands = positional.map((key) => {
    const operand = key.toUpperCase() + (properties[key].type === 'array' ? '…' : '');
    return required.includes(key) ? operand : `[${operand}]`;
  });
  const flags = Object.keys(properties)
    .filter((key) => !positional.includes(key))
    .map((key) => `\`${flagOf(key)}\``);
  const mark = callers === 'anyone' ? (access ? '‡' : '†') : '';
  const options = flags.length > 0 ? ` Takes ${flags.join(', ')}.` : '';
  return `- \`${[name, ...operands].join(' ')}\`${mark}: ${sentence(help)}${options}`;
}

function configLines({ properties }, prefix = '') {
  return Object.entries(properties).flatMap(([key, schema]) => {
    if (schema.properties) return configLines(schema, `${prefix}${key}.`);
    if (schema.additionalProperties?.properties)
      return configLines(schema.additionalProperties, `${prefix}${key}.NAME.`);
    const type = schema.enum?.join(', ') ?? schema.type ?? schema.anyOf.map((each) => each.type).join(' or ');
    const fallback = schema.default === undefined ? '' : `; \`${JSON.stringify(schema.default)}\``;
    return [
      `- \`${prefix}${key}\` (${type}${fallback})${schema.description ? `: ${sentence(schema.description)}` : ''}`,
    ];
  });
}

function sentence(text) {
  return text.replace(/[^.?]$/, '$&.');
}
