import { FEATURE_UIS } from '../../features/ui.ts';
import { COMMANDS } from '../../protocol/commands.ts';
import { Refusal } from '../../protocol/refusal.ts';
import { headline } from '../../protocol/text.ts';
import { type ActionName, isActionName } from '../bindings.ts';
import { bindingsHere } from '../content/hints.ts';
import type { FeatureUi } from '../feature.ts';
import { commandOf, inputOf, usageOf } from './command-line.ts';
import { openEditor } from './editing.ts';
import { promptLanding, showLanding, tryInPane } from './landing.ts';
import { enterPane, showDiff } from './opening.ts';
import { CANCEL_WARNING, showGraph } from './steering.ts';
import { suggest } from './suggestions.ts';
import { confirm, tell, type Ui } from './ui.ts';

/** These ask first, however they are reached. */
export const WARNINGS = {
  kill: 'Its task is cancelled. Its work is kept, and it can be revived.',
  land: 'Its changes are committed to your branch.',
  'let-in': 'The file was held back, and joins the goal.',
  unland: 'A new commit on your branch undoes it.',
  cancel: CANCEL_WARNING,
  waive: 'The goal can then be landed without that gate. It is on the record.',
  down: 'Every agent stops. Everything is kept for the next up.',
};

/** `run` runs one of the dashboard's own actions, which is also what a command without arguments means. */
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
      `There is no command ${headline(line, 30)}. Tab completes the ones that are listed.`,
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
      'The dashboard cannot follow the log. Run nexus-tui log --follow in another terminal.',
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
  } else if (name === 'diff') await showDiff(ui, String(input.id));
  else if (name === 'landing') await showLanding(ui, String(input.id));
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
