import * as z from 'zod';
import { FEATURE_UIS } from '../../features/ui.ts';
import { EVERYONE } from '../../protocol/agent.ts';
import { AUTONOMY_NOTES } from '../../protocol/autonomy.ts';
import { kindNamedBy } from '../../protocol/commands/command.ts';
import {
  COMMANDS,
  type Command,
  type CommandName,
  commandList,
  isCommandName,
  isForOperator,
} from '../../protocol/commands.ts';
import { Refusal } from '../../protocol/refusal.ts';
import { Mode } from '../../protocol/routing.ts';
import { FindingVerdict, RoleStage } from '../../protocol/standing.ts';
import { headline } from '../../protocol/text.ts';
import type { View } from '../../protocol/view.ts';
import { type ActionName, isActionName } from '../bindings.ts';
import { bindingsHere } from '../content/hints.ts';
import type { FeatureUi } from '../feature.ts';
import { type Keymap, keyOf } from '../keymap.ts';
import type { Suggestion } from '../store.ts';
import { openEditor } from './editing.ts';
import { promptLanding, tryInPane } from './landing.ts';
import { enterPane } from './opening.ts';
import { openReview } from './review.ts';
import { CANCEL_WARNING, MODE_NOTES, showGraph } from './steering.ts';
import { confirm, tell, type Ui } from './ui.ts';

/** The warning for each command that needs confirmation, whether it is run by a key or from the palette. */
export const WARNINGS = {
  kill: "The agent's task is cancelled. Its work is kept, and `revive` restarts the agent.",
  land: "The goal's changes will be committed to your branch.",
  'let-in': "The file was kept out of the goal's commits, and will now be added.",
  unland: "A new commit on your branch will revert the goal's changes.",
  cancel: CANCEL_WARNING,
  waive: 'The goal can then be landed without passing this gate (a required review). The waiver is recorded.',
  down: 'Every agent stops. `nexus-tui up` resumes them.',
};

/** Opens the command palette. A line that is just the name of a dashboard action is passed to `run`. */
export function promptCommand(ui: Ui, run: (action: ActionName) => Promise<void> | void): void {
  const actions = bindingsHere(ui.store.getState());
  openEditor(ui, {
    title: 'Command',
    placeholder: 'Any command, such as: pause all',
    history: 'command',
    suggest: (text) => suggest(ui.store.getState().view, actions, text),
    async submit({ draft }) {
      const line = draft.text.trim();
      if (isActionName(line) && actions.some(({ action }) => action === line)) await run(line);
      else await runCommand(ui, line);
    },
  });
}

async function runCommand(ui: Ui, line: string): Promise<void> {
  const command = commandOf(line);
  if (!command)
    throw new Refusal(
      'command-not-found',
      `There is no command ${headline(line, 30)}. Press Tab to complete a command name.`,
    );
  const { name } = command;
  const uis: readonly FeatureUi[] = FEATURE_UIS;
  const dialog = uis.find(({ palette }) => palette?.[name])?.palette?.[name];
  if (dialog) return dialog(ui);
  const input = inputOf(command, line);
  if (
    command.positional?.some(
      (parameter) => !command.input.shape[parameter].safeParse(input[parameter]).success && !(parameter in input),
    )
  )
    throw new Refusal('invalid-input', `Expected ${usageOf(command)}.`);
  if (input.follow)
    throw new Refusal(
      'cannot-follow',
      `The dashboard cannot follow that. Run nexus-tui ${name} --follow in another terminal.`,
    );
  const call = async (): Promise<void> => {
    if (command.local) return tell(ui, await ui.runOwnCommand(name), 'plain', name);
    const entries: string[] = [];
    const { text } = await ui.supervisor.call(name, input, (entry) => entries.push(entry.text));
    tell(ui, [...entries, text].join('\n').trim() || 'Done.', 'plain', headline(line, 40));
  };
  if (name === 'attach') {
    enterPane(ui, String(input.agent));
    ui.store.setState({ zoom: true });
  } else if (name === 'answer' && String(input.id).includes('@') && COMMANDS.answer.input.safeParse(input).success)
    tell(ui, (await ui.teams.answer(COMMANDS.answer.input.parse(input))).text);
  else if (name === 'diff') await openReview(ui, String(input.id), 'files');
  else if (name === 'landing') await openReview(ui, String(input.id));
  else if (name === 'try' && !input.approve) await tryInPane(ui, { id: String(input.id), dev: input.dev === true });
  else if (name === 'land' && input.edit && COMMANDS.land.input.safeParse(input).success)
    await promptLanding(ui, COMMANDS.land.input.parse(input));
  else if (name === 'graph') showGraph(ui, String(input.id));
  else if (asksFirst(name)) confirm(ui, `${headline(line, 40)}?`, WARNINGS[name], call);
  else await call();
}

function asksFirst(name: string): name is keyof typeof WARNINGS {
  return Object.hasOwn(WARNINGS, name);
}

/** Matches a word. Quotes count only around a whole word, so an apostrophe needs no escaping. */
const WORD = /"([^"]*)"(?=\s|$)|'([^']*)'(?=\s|$)|\S+/g;

type Named = Command & { name: CommandName };

/** The commands that the palette offers. Omits any that need their own terminal, shell or team, or delete this team. */
function paletteCommands(): Named[] {
  return commandList().filter(
    (command) => isForOperator(command) && !['demo', 'completion', 'uninstall', 'relay'].includes(command.name),
  );
}

function usageOf({ name, positional = [] }: Named): string {
  return [name, ...positional.map((parameter) => parameter.toUpperCase())].join(' ');
}

function optionsOf({ input, positional = [] }: Named): { parameter: string; flag: string; help: string }[] {
  return Object.entries<z.core.$ZodType>(input.shape)
    .filter(([parameter]) => !positional.includes(parameter))
    .map(([parameter, schema]) => ({
      parameter,
      flag: `--${parameter.replace(/[A-Z]/g, (letter) => `-${letter.toLowerCase()}`)}`,
      help: z.toJSONSchema(schema, { io: 'input' }).description ?? '',
    }));
}

/** The command that a line begins with. The longest name wins, so `grants revoke` is preferred to `grants`. */
function commandOf(line: string): Named | undefined {
  const found = paletteCommands().filter(({ name }) => `${line.trim().replace(/\s+/g, ' ')} `.startsWith(`${name} `));
  return found.toSorted((a, b) => b.name.length - a.name.length)[0];
}

/** Parses a palette line like a command line, except that the last argument takes the rest of the line without quotes. */
function inputOf(command: Named, line: string): Record<string, unknown> {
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
    throw new Refusal('invalid-input', `The option that sets ${option} needs a value.`);
  return input;
}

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

/** The values to suggest for a parameter, each with a note. `id` is the line's first argument. */
function valuesOf(
  view: View,
  { name, input }: Command & { name: string },
  parameter: string | undefined,
  id?: string,
): [string, string][] {
  if (parameter === 'mode') return Mode.options.map((mode) => [mode, MODE_NOTES[mode]]);
  if (parameter === 'autonomy' || (name === 'autonomy' && parameter === 'level')) return Object.entries(AUTONOMY_NOTES);
  if (parameter === 'stage') return [...RoleStage.options, 'auto'].map((stage) => [stage, '']);
  if (name === 'trust verdict' && parameter === 'verdict')
    return FindingVerdict.options.map((verdict) => [verdict, '']);
  if (parameter === 'pattern') return view.patterns.map(({ name, description }) => [name, description]);
  if (parameter === 'class') return view.classes.map(({ name, description }) => [name, description]);
  if (parameter === 'gate')
    return view.tasks.find((task) => task.id === id)?.gates.map(({ name, state }) => [name, state]) ?? [];
  if (parameter === 'choice')
    return view.decisions.find((decision) => decision.id === id)?.options.map((option) => [option, '']) ?? [];
  if (parameter === 'dependsOn') return view.tasks.filter(({ parent }) => !parent).map(({ id, title }) => [id, title]);
  if (parameter === 'role' || parameter === 'roles' || parameter === 'chair')
    return view.roles.map(({ name, description }) => [name, description]);
  const kind = parameter && input.shape[parameter] && kindNamedBy(input.shape[parameter]);
  if (kind === 'decision') return view.decisions.map(({ id, text }) => [id, text]);
  if (kind === 'task') return view.tasks.map(({ id, title }) => [id, title]);
  if (kind !== 'agent' && kind !== 'agent-or-all') return [];
  const agents = view.agents.map(({ name, role }): [string, string] => [name, role]);
  return kind === 'agent-or-all' ? [...agents, [EVERYONE, 'every agent']] : agents;
}
