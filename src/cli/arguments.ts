import { statSync } from 'node:fs';
import { resolve } from 'node:path';
import { Command as Program } from 'commander';
import { type CommandName, commandList, commandNames } from '../protocol/commands.ts';
import { MAX_TEXT_BYTES } from '../protocol/limits.ts';
import { Refusal } from '../protocol/refusal.ts';
import { headline } from '../protocol/text.ts';
import { ifPresent, readText } from '../system/files.ts';
import { declareProgram } from './program.ts';

/** `name` is null for the dashboard. */
export type Invocation = { name: CommandName | null; input: Record<string, unknown>; folder: string; json: boolean };

/** A dash, and a space before any `=`: a Markdown list or a sentence, which no option looks like. */
const DASHED_TEXT = /^-[^=]*\s/;

/** Keeps such a text from being read as an option. No real argument can hold this character. */
const SHIELD = '\0';

/** Reads the command line. Exits on `--help` or a slip. */
export async function parseArguments(argv: string[]): Promise<Invocation> {
  let chosen: Pick<Invocation, 'name' | 'input'> = { name: null, input: {} };
  const { operands, unknown } = globalOptions().parseOptions(argv.slice(2));
  const family = commandNames().filter((name) => name.split(' ')[0] === operands[0]);
  const isBare = operands.length === 0 && unknown.length === 0;
  // Declaring every command takes longer than running one, and only help and slips need them all.
  const program = declareProgram(
    (name, input) => {
      chosen = { name, input };
    },
    isBare || family.length > 0 ? family : undefined,
  );
  // With an action of its own, the program would report an unknown command as a surplus argument.
  if (isBare) program.action(() => undefined);
  program.parse(argv.map((argument) => (DASHED_TEXT.test(argument) ? SHIELD + argument : argument)));
  const { C: folder = '.', json = false } = program.opts<{ C?: string; json?: boolean }>();
  const files = commandList(family).find(({ name }) => name === chosen.name)?.fromFile ?? [];
  for (const [key, value] of Object.entries(chosen.input)) {
    const given = value === '-' ? await readStandardInput() : unshield(value);
    chosen.input[key] = value !== '-' && files.includes(key) ? readGivenFile(String(given)) : given;
  }
  // The supervisor's own folder is another.
  if (typeof chosen.input.path === 'string') chosen.input.path = resolve(chosen.input.path);
  const { place } = chosen.input;
  if (typeof place === 'string' && !/^[^/]*:/.test(place)) chosen.input.place = resolve(place);
  return { ...chosen, folder: folder.replace(SHIELD, ''), json };
}

/** Where a command line is to run, if on another machine. The nexus-tui there reads the rest of it. */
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
  if (file.size > MAX_TEXT_BYTES) throw new Refusal('too-large', `${headline(path, 200)} is far too long. Shorten it.`);
  return readText(path);
}

function unshield(value: unknown): unknown {
  if (Array.isArray(value)) return value.map(unshield);
  return typeof value === 'string' ? value.replace(SHIELD, '') : value;
}

/** Stops once the text is sure to be refused as too long, since a pipe may never end. */
async function readStandardInput(): Promise<string> {
  let text = '';
  for await (const chunk of process.stdin.setEncoding('utf8')) {
    text += chunk;
    if (text.length > 4 * MAX_TEXT_BYTES) break;
  }
  return text.replace(/\r\n/g, '\n').replace(/^\ufeff|\n$/g, '');
}
