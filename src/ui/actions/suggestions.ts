import * as z from 'zod';
import { EVERYONE } from '../../protocol/agent.ts';
import { type Command, isCommandName } from '../../protocol/commands.ts';
import { Mode } from '../../protocol/routing.ts';
import { Stage, Verdict } from '../../protocol/standing.ts';
import { headline } from '../../protocol/text.ts';
import type { View } from '../../protocol/view.ts';
import type { Keymap } from '../keymap.ts';
import { keyOf } from '../keymap.ts';
import type { Suggestion } from '../store.ts';
import { commandOf, optionsOf, paletteCommands, usageOf } from './command-line.ts';
import { MODE_NOTES } from './steering.ts';

/** What the palette offers for the line that is typed so far. */
export function suggest(view: View, actions: Keymap, text: string): Suggestion[] {
  const command = /\s/.test(text.trimStart()) ? commandOf(text) : undefined;
  if (!command) {
    const commands = paletteCommands().map((command) => ({
      text: `${command.name} `,
      label: usageOf(command),
      note: command.help,
    }));
    const own = actions
      .filter(({ action }) => !isCommandName(action))
      .map(({ action, help }) => ({ text: action, label: action, note: `${help} (${keyOf(actions, action)})` }));
    const word = text.trim();
    const found = [...commands, ...own].filter((suggestion) => suggestion.text.includes(word));
    return found.toSorted((a, b) => Number(b.text.startsWith(word)) - Number(a.text.startsWith(word)));
  }
  const words = text.trimStart().split(/\s+/);
  const partial = words.at(-1) ?? '';
  const options = optionsOf(command);
  const parameter =
    options.find(({ flag }) => flag === words.at(-2))?.parameter ??
    command.positional?.[words.length - 1 - command.name.split(' ').length];
  const values = partial.startsWith('--')
    ? options.map(({ flag, help }): [string, string] => [flag, help])
    : valuesOf(view, command, parameter, words[1]);
  const found = values.filter(([value]) => value.startsWith(partial));
  if (found.length === 0) return [{ text, label: usageOf(command), note: command.help }];
  return found.map(([value, note]) => ({
    text: `${text.slice(0, text.length - partial.length)}${value} `,
    label: value,
    note: headline(note, 200),
  }));
}

/** `id` is the line's first argument. */
function valuesOf(
  view: View,
  { name, input }: Command & { name: string },
  parameter: string | undefined,
  id?: string,
): [string, string][] {
  if (parameter === 'mode') return Mode.options.map((mode) => [mode, MODE_NOTES[mode]]);
  if (parameter === 'stage') return [...Stage.options, 'auto'].map((stage) => [stage, '']);
  if (name === 'trust verdict' && parameter === 'verdict') return Verdict.options.map((verdict) => [verdict, '']);
  if (parameter === 'pattern') return view.patterns.map(({ name, description }) => [name, description]);
  if (parameter === 'class') return view.classes.map(({ name, description }) => [name, description]);
  if (parameter === 'gate')
    return view.tasks.find((task) => task.id === id)?.gates.map(({ name, state }) => [name, state]) ?? [];
  if (parameter === 'choice')
    return view.decisions.find((decision) => decision.id === id)?.options.map((option) => [option, '']) ?? [];
  if (parameter === 'dependsOn') return view.tasks.filter(({ parent }) => !parent).map(({ id, title }) => [id, title]);
  if (parameter === 'role' || parameter === 'roles' || parameter === 'chair')
    return view.roles.map(({ name, description }) => [name, description]);
  // Many kinds of thing are named `id`. As in the shell's completion, the description tells which.
  const about = parameter === 'id' ? describe(input.shape.id) : '';
  if (about.includes("decision's id")) return view.decisions.map(({ id, text }) => [id, text]);
  if (about.includes("task's id")) return view.tasks.map(({ id, title }) => [id, title]);
  if (parameter !== 'agent' && parameter !== 'to') return [];
  const agents = view.agents.map(({ name, role }): [string, string] => [name, role]);
  return ['send', 'pause', 'resume', 'interrupt'].includes(name) ? [...agents, [EVERYONE, 'every agent']] : agents;
}

function describe(schema: z.ZodType): string {
  return z.globalRegistry.get(schema instanceof z.ZodOptional ? schema.unwrap() : schema)?.description ?? '';
}
