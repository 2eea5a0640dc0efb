import { readdirSync, readFileSync } from 'node:fs';
import { expect, test } from 'vitest';
import * as z from 'zod';
import { COMMANDS, commandsBySubject } from '../../src/protocol/commands.ts';
import { Config } from '../../src/protocol/config.ts';
import { packagePath } from '../../src/system/package.ts';

const CALLERS = {
  operator: 'the operator',
  agent: 'agents',
  specialist: 'specialists',
  anyone: 'the operator and agents',
};

test('the reference page is what the command table and the config schema say (`npm run docs` rewrites it)', async () => {
  const page = [
    '# Reference',
    'Made from the command table and the config schema by `npm run docs`.',
    '## Commands',
    'With no command, `nexus-tui` opens the dashboard, or prints the status if there is no terminal. Every command takes\n' +
      '`--json`, and `-C DIR` for another project. A text of `-` is read from standard input. A refusal exits with 1, and\n' +
      'gives its cause and remedy on standard error. With `--json` it also prints `{code, message}`, with one of [these codes](#refusal-codes).',
    'A command that agents may call is a syscall: the MCP tool of that name on the server `nexus`, where `--depends-on` is\n' +
      'the parameter `dependsOn`. Its answer starts with `[NEXUS:OK]` or `[NEXUS:ERR]`.',
    ...commandsBySubject().flatMap(({ subject, commands }) => [`## ${subject}`, ...commands.flatMap(commandSection)]),
    '## Project config',
    '`.nexus/config.json`. It is read again before each command. A key that is not listed here is refused. Your own\n' +
      'settings are under [Setup](setup.md#your-own-config).',
    table(['Key', 'Takes', 'Default', 'Meaning'], configRows(z.toJSONSchema(Config, { io: 'input' }))),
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

function commandSection({ name, help, callers, access, input, positional = [], key }) {
  const { properties = {} } = z.toJSONSchema(input, { io: 'input' });
  const rows = Object.entries(properties).map(([parameter, schema]) => {
    const many = schema.type === 'array' ? '…' : '';
    if (positional.includes(parameter)) return [`\`${parameter.toUpperCase()}${many}\``, schema.description];
    const flag = `--${parameter.replace(/[A-Z]/g, (letter) => `-${letter.toLowerCase()}`)}`;
    const choices = schema.enum ? `One of ${schema.enum.join(', ')}. ` : '';
    return [`\`${flag}${schema.type === 'boolean' ? '' : ` VALUE${many}`}\``, choices + schema.description];
  });
  return [
    `### ${[name, ...positional.map((parameter) => parameter.toUpperCase())].join(' ')}`,
    `${help.replace(/[^?]$/, '$&.')} For ${access ? CALLERS[callers].replace('agents', 'planners') : CALLERS[callers]}.${key ? ` Key: \`${key}\`.` : ''}`,
    ...(rows.length > 0 ? [table(['Parameter', 'Meaning'], rows)] : []),
  ];
}

function configRows({ properties }, prefix = '') {
  return Object.entries(properties).flatMap(([key, schema]) => {
    if (schema.properties) return configRows(schema, `${prefix}${key}.`);
    if (schema.additionalProperties?.properties)
      return configRows(schema.additionalProperties, `${prefix}${key}.NAME.`);
    const fallback = schema.default === undefined ? '' : `\`${JSON.stringify(schema.default)}\``;
    return [[`\`${prefix}${key}\``, schema.enum?.join(', ') ?? schema.type, fallback, schema.description]];
  });
}

function table(headings, rows) {
  return [headings, headings.map(() => '---'), ...rows].map((row) => `| ${row.join(' | ')} |`).join('\n');
}
