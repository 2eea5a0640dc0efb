import * as z from 'zod';
import { type Command, type CommandName, commandList, isForOperator } from '../../protocol/commands.ts';
import { Refusal } from '../../protocol/refusal.ts';

/** A quote counts only around a whole word, so an apostrophe needs no escaping. */
const WORD = /"([^"]*)"(?=\s|$)|'([^']*)'(?=\s|$)|\S+/g;

type Named = Command & { name: CommandName };

/** The commands that the palette offers. The others need a terminal, a shell or a team of their own, or end this one. */
export function paletteCommands(): Named[] {
  return commandList().filter(
    (command) => isForOperator(command) && !['demo', 'completion', 'uninstall', 'relay'].includes(command.name),
  );
}

export function usageOf({ name, positional = [] }: Named): string {
  return [name, ...positional.map((parameter) => parameter.toUpperCase())].join(' ');
}

export function optionsOf({ input, positional = [] }: Named): { parameter: string; flag: string; help: string }[] {
  return Object.entries<z.core.$ZodType>(input.shape)
    .filter(([parameter]) => !positional.includes(parameter))
    .map(([parameter, schema]) => ({
      parameter,
      flag: `--${parameter.replace(/[A-Z]/g, (letter) => `-${letter.toLowerCase()}`)}`,
      help: z.toJSONSchema(schema, { io: 'input' }).description ?? '',
    }));
}

/** The command that a line begins with. Of `grants` and `grants revoke`, the longer. */
export function commandOf(line: string): Named | undefined {
  const found = paletteCommands().filter(({ name }) => `${line.trim().replace(/\s+/g, ' ')} `.startsWith(`${name} `));
  return found.toSorted((a, b) => b.name.length - a.name.length)[0];
}

/** Reads a line as the command line would, except that the last argument takes the rest of it, unquoted. */
export function inputOf(command: Named, line: string): Record<string, unknown> {
  const { properties = {} } = z.toJSONSchema(command.input, { io: 'input' });
  const typeOf = (parameter: string): unknown => {
    const schema = properties[parameter];
    return typeof schema === 'object' ? schema.type : undefined;
  };
  const input: Record<string, unknown> = {};
  const put = (parameter: string, word: string): void => {
    const type = typeOf(parameter);
    const earlier = input[parameter];
    if (type === 'array') input[parameter] = [...(Array.isArray(earlier) ? earlier : []), word];
    else if (type === 'number' || type === 'integer') input[parameter] = Number(word);
    else input[parameter] = earlier === undefined ? word : `${earlier} ${word}`;
  };

  const positional = command.positional ?? [];
  let option: string | null = null;
  let literal = false;
  let position = 0;
  for (const [raw, double, single] of [...line.matchAll(WORD)].slice(command.name.split(' ').length)) {
    const word = double ?? single ?? raw;
    const flag = /^--[a-z]/.test(raw) && !literal && raw.slice(2).replace(/-(.)/g, (_, letter) => letter.toUpperCase());
    if (raw === '--' && !literal) {
      literal = true;
      option = null;
    } else if (flag) {
      if (!typeOf(flag))
        throw new Refusal(
          'invalid-input',
          `${command.name} has no option ${raw}. Put -- before text that begins with dashes.`,
        );
      option = typeOf(flag) === 'boolean' ? null : flag;
      if (!option) input[flag] = true;
    } else if (option) {
      put(option, word);
      if (typeOf(option) !== 'array') option = null;
    } else {
      const parameter = positional[Math.min(position++, positional.length - 1)];
      if (!parameter) throw new Refusal('invalid-input', `${command.name} takes no argument, but got ${word}.`);
      put(parameter, word);
    }
  }
  if (option && input[option] === undefined)
    throw new Refusal('invalid-input', `The option for ${option} needs a value.`);
  return input;
}
