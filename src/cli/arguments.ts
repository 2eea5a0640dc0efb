import { statSync } from 'node:fs';
import { resolve } from 'node:path';
import { Option, Command as Program } from 'commander';
import * as z from 'zod';
import { type Command, type CommandName, commandList, commandNames, commandsBySubject } from '../protocol/commands.ts';
import { MAX_TEXT_BYTES } from '../protocol/limits.ts';
import { Refusal } from '../protocol/refusal.ts';
import { headline, plain } from '../protocol/text.ts';
import { VERSION } from '../protocol/version.ts';
import { ifPresent, readText } from '../system/files.ts';

/** A parsed command line. `name` is null if no command was given, which opens the dashboard. */
export type Invocation = { name: CommandName | null; input: Record<string, unknown>; folder: string; json: boolean };

/** Matches text such as "- item", which starts with a dash but is no option: it has a space before any `=`. */
const DASHED_TEXT = /^-[^=]*\s/;

/** A prefix that hides the dash of text that only looks like an option. No real argument contains a NUL. */
const SHIELD = '\0';

/** What `--help` lists: enough to take a goal from `init` to a landing, and to leave it running. */
export const EVERYDAY: CommandName[] = [
  'demo',
  'init',
  'tryout',
  'doctor',
  'status',
  'up',
  'down',
  'dispatch',
  'wait',
  'graph',
  'amend',
  'cancel',
  'decisions',
  'answer',
  'autonomy',
  'landing',
  'try',
  'land',
  'unland',
  'prune',
  'attach',
  'cost',
];

/** Parses the command line. Exits on `--help` or a usage error. */
export async function parseArguments(argv: string[]): Promise<Invocation> {
  let chosen: Pick<Invocation, 'name' | 'input'> = { name: null, input: {} };
  const { operands, unknown } = globalOptions().parseOptions(argv.slice(2));
  const family = commandNames().filter((name) => name.split(' ')[0] === operands[0]);
  const isBare = operands.length === 0 && unknown.length === 0;
  const wantsHelp =
    operands.length === 0 ? unknown.includes('--help') || unknown.includes('-h') : operands.join(' ') === 'help';
  const listed = wantsHelp && !unknown.includes('--all') ? EVERYDAY : undefined;
  // For speed, declare only the command that was typed. `help --all` and usage errors need them all.
  const program = declareProgram(
    (name, input) => {
      chosen = { name, input };
    },
    isBare || family.length > 0 ? family : listed,
  );
  // Set a default action only if no command was typed. Otherwise a mistyped command is reported as an extra argument.
  if (isBare) program.action(() => undefined);
  program.parse(argv.map((argument) => (DASHED_TEXT.test(argument) ? SHIELD + argument : argument)));
  const { C: folder = '.', json = false } = program.opts<{ C?: string; json?: boolean }>();
  const files = commandList(family).find(({ name }) => name === chosen.name)?.fromFile ?? [];
  for (const [key, value] of Object.entries(chosen.input)) {
    const given = value === '-' ? await readStandardInput() : unshield(value);
    chosen.input[key] = value !== '-' && files.includes(key) ? readGivenFile(String(given)) : given;
  }
  // Make paths absolute, since the supervisor has a different working directory.
  if (typeof chosen.input.path === 'string') chosen.input.path = resolve(chosen.input.path);
  const { place } = chosen.input;
  if (typeof place === 'string' && !/^[^/]*:/.test(place)) chosen.input.place = resolve(place);
  return { ...chosen, folder: folder.replace(SHIELD, ''), json };
}

/** Reads `--host`, or returns null. The nexus-tui on that host parses the other arguments. */
export function parseRemote(argv: string[]): { host: string; folder?: string; name?: string } | null {
  const program = globalOptions();
  const [name] = program.parseOptions(argv.slice(2)).operands;
  const { host, C: folder } = program.opts<{ host?: string; C?: string }>();
  return host === undefined ? null : { host, folder, name };
}

function globalOptions(): Program {
  return new Program().option('-C <dir>').option('--host <name>').option('--json');
}

function readGivenFile(path: string): string {
  const file = ifPresent(() => statSync(path));
  if (!file)
    throw new Refusal(
      'file-not-found',
      `There is no file ${headline(path, 200)}. Give a file's name, or - for standard input.`,
    );
  if (file.size > MAX_TEXT_BYTES) throw new Refusal('too-large', `${headline(path, 200)} is too large. Shorten it.`);
  return readText(path);
}

function unshield(value: unknown): unknown {
  if (Array.isArray(value)) return value.map(unshield);
  return typeof value === 'string' ? value.replace(SHIELD, '') : value;
}

/** Reads stdin, but stops once the text is far over the size limit: a pipe may never end. */
async function readStandardInput(): Promise<string> {
  let text = '';
  for await (const chunk of process.stdin.setEncoding('utf8')) {
    text += chunk;
    if (text.length > 4 * MAX_TEXT_BYTES) break;
  }
  return text.replace(/\r\n/g, '\n').replace(/^\ufeff|\n$/g, '');
}

/** Printed last in the help, where the long list of commands cannot push it off the screen. */
const FIRST_STEPS = `
To begin:
  nexus-tui demo                     Watch a team work, with no account
  nexus-tui init --check 'npm test'  Set the command that tests agents' work
  nexus-tui                          Open the dashboard; press d to type a goal
  nexus-tui COMMAND --help           Show what a command takes
  nexus-tui help --all               List every command`;

export function declareProgram(
  onChosen: (name: CommandName, input: Record<string, unknown>) => void,
  names?: CommandName[],
): Program {
  const program = new Program('nexus-tui')
    .description('Supervise a team of Claude Code processes. With no command, open the dashboard.')
    .version(VERSION)
    .option('-C <dir>', 'Work on the project in this folder')
    .option('--host <name>', 'Run on that machine, through ssh')
    .option('--json', 'Print JSON')
    .configureOutput({ outputError: (message, write) => write(plain(message).replace(/^error:/, 'nexus-tui:')) })
    .configureHelp({ showGlobalOptions: true, subcommandTerm, subcommandDescription })
    .addHelpText('after', FIRST_STEPS)
    .showHelpAfterError('Add --help to see the usage. To pass text that starts with a dash, put -- before it.');
  const entries = commandsBySubject(names).flatMap(({ subject, commands }) =>
    commands.map((command) => ({ subject, command, words: command.name.split(' ') })),
  );
  // Declare one-word commands first, since a subcommand may be listed before its parent.
  for (const { subject, command, words } of entries.sort((a, b) => a.words.length - b.words.length)) {
    const [first = '', second] = words;
    const parent = program.commands.find((other) => other.name() === first);
    const declared = parent && second ? parent.command(second) : program.command(first).helpGroup(`${subject}:`);
    declare(declared, command, (input) => onChosen(command.name, input));
  }
  return program.commandsGroup('Starting and stopping:').helpCommand('help [command]', 'Show what a command takes');
}

function subcommandTerm(command: Program): string {
  const operands = command.registeredArguments.map((operand) => {
    const name = operand.name() + (operand.variadic ? '...' : '');
    return operand.required ? `<${name}>` : `[${name}]`;
  });
  return [command.name(), ...operands].join(' ');
}

function subcommandDescription(command: Program): string {
  const more = command.commands.map((each) => each.name());
  return command.description() + (more.length > 0 ? `. Subcommands: ${more.join(', ')}` : '');
}

function declare(
  program: Program,
  { help, input, positional = [] }: Command,
  onChosen: (input: Record<string, unknown>) => void,
): void {
  program.description(help);
  const schemas = new Map<string, z.ZodType>(Object.entries(input.shape));
  for (const key of positional) {
    const schema = schemas.get(key);
    const shape = schema instanceof z.ZodOptional ? `[${key}]` : `<${key}${schema instanceof z.ZodArray ? '...' : ''}>`;
    program.argument(shape, schema?.description);
  }
  for (const [key, schema] of schemas) {
    if (positional.includes(key)) continue;
    const inner = schema instanceof z.ZodOptional ? schema.unwrap() : schema;
    const flag = flagOf(key);
    const choices = inner instanceof z.ZodEnum ? `One of ${inner.options.join(', ')}. ` : '';
    const description = choices + (schema.description ?? z.globalRegistry.get(inner)?.description ?? '');
    if (inner instanceof z.ZodBoolean)
      program.option(flag, description).addOption(new Option(flag.replace('--', '--no-')).hideHelp());
    else if (inner instanceof z.ZodArray) program.option(`${flag} <values...>`, description);
    else if (inner instanceof z.ZodNumber)
      program.option(`${flag} <number>`, description, (value) =>
        value.trim() && !Number.isNaN(Number(value)) ? Number(value) : value,
      );
    else program.option(`${flag} <value>`, description);
  }
  program.action(() =>
    onChosen({
      ...program.opts(),
      ...Object.fromEntries(positional.map((key, index) => [key, program.processedArgs[index]])),
    }),
  );
}

export function flagOf(key: string): string {
  return `--${key.replace(/[A-Z]/g, (letter) => `-${letter.toLowerCase()}`)}`;
}
