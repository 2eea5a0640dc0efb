import { EVERYONE } from '../../protocol/agent.ts';
import type { Base, Data } from '../../protocol/answers.ts';
import { AUTONOMY_NOTES, Autonomy } from '../../protocol/autonomy.ts';
import type { Message } from '../../protocol/mail.ts';
import { Refusal } from '../../protocol/refusal.ts';
import { BOSS_ROLE, WORKER_ROLE } from '../../protocol/role.ts';
import { Mode, QUICK, usualMode } from '../../protocol/routing.ts';
import { type Lead, leadOf, sizeOf } from '../../protocol/sizing.ts';
import { count, headline, shortCommit } from '../../protocol/text.ts';
import type { View } from '../../protocol/view.ts';
import type { ActionName } from '../bindings.ts';
import { keyOf } from '../keymap.ts';
import { column, type Line, span } from '../lines.ts';
import { listOf } from '../selection.ts';
import type { Chosen, Editor, Prompt, Suggestion, UiState } from '../store.ts';
import { openEditor } from './editing.ts';
import { showIntuition } from './opening.ts';
import { MODE_NOTES } from './steering.ts';
import { amend, notify, report, type Ui } from './ui.ts';

type Addressee = { name: string; note: string };

export async function promptGoal(ui: Ui): Promise<void> {
  const { store } = ui;
  const roles = (): Addressee[] =>
    store.getState().view.roles.map(({ name, description }) => ({ name, note: description }));
  let base: Data['base'] | null = null;
  const settings = ({ draft, chosen }: Editor): ReturnType<typeof settingsOf> => {
    const { name, rest } = addressed(roles(), draft.text);
    return settingsOf(store.getState().view, base, name, rest, chosen);
  };
  const prompt: Prompt = {
    title: 'Dispatch a goal',
    placeholder: 'What should be true when the team is done?',
    history: 'goal',
    suggest: (text, asked) => suggestAddressee(roles(), text, asked),
    settings,
    footnotes: (editor) => [
      ...settingLines(store.getState(), settings(editor), editor.chosen).toSpliced(
        1,
        0,
        toLine(ui, settings(editor).role, 'role'),
      ),
      ...(base ? baseLines(base, editor.snapshot, keyOf(store.getState().keymap, 'snapshot')) : [[]]),
    ],
    async submit({ draft, snapshot, chosen }) {
      const { name: role, rest: task } = addressed(roles(), draft.text);
      store.setState(({ filters }) => ({ following: true, focus: 'team', filters: { ...filters, team: '' } }));
      const { data } = await ui.supervisor.call('dispatch', {
        task,
        ...chosen,
        ...(role && { role, lead: undefined }),
        ...(snapshot && { snapshot }),
      });
      // The first choice that the operator makes here answers the first run's question.
      if (chosen?.autonomy && !store.getState().view.autonomy)
        await ui.supervisor.call('autonomy', { level: chosen.autonomy });
      notify(ui, `Dispatched ${data.id} to ${data.agent}${data.base ? `, from ${shortCommit(data.base)}` : ''}.`);
    },
  };
  openEditor(ui, prompt);
  base = (await ui.supervisor.call('base', {})).data;
  const snapshot = base.commit && base.uncommitted.length > 0 ? false : null;
  store.setState(({ dialogs }) => ({
    dialogs: dialogs.map((dialog) =>
      dialog.type === 'editor' && dialog.prompt === prompt ? { ...dialog, snapshot } : dialog,
    ),
  }));
}

export function promptMail(ui: Ui, reply?: { to: string; note: Message }): void {
  const state = ui.store.getState();
  const usual = reply?.to ?? listOf(state, 'team').item?.id;
  if (!usual)
    throw new Refusal(
      'no-agents',
      `There is no agent to mail yet. Press ${keyOf(state.keymap, 'dispatch')} to give the team a goal.`,
    );
  const agents = (): Addressee[] => [
    ...ui.store
      .getState()
      .view.agents.filter(({ role }) => role !== 'command')
      .map(({ name, role }) => ({ name, note: role })),
    { name: EVERYONE, note: 'every agent' },
  ];
  openEditor(ui, {
    title: reply ? 'Reply' : 'Mail',
    placeholder: 'Your message, which is marked as from the operator',
    history: 'mail',
    suggest: (text, asked) => suggestAddressee(agents(), text, asked),
    footnotes: ({ draft }) => [toLine(ui, addressed(agents(), draft.text).name ?? usual, 'agent')],
    async submit({ draft }) {
      const { name, rest: text } = addressed(agents(), draft.text);
      await report(ui, 'send', {
        to: name ?? usual,
        text,
        // A reply to a goal's answer is a follow-up, which the agent gets as its next goal.
        ...(reply?.note.from === usual && !name && { replyTo: reply.note.id }),
      });
      if (reply) await ui.supervisor.call('inbox', { id: reply.note.id });
    },
  });
}

export function promptOracle(ui: Ui): void {
  openEditor(ui, {
    title: 'Ask the oracle',
    placeholder: 'Paste an error to see if the team has met it before, and what fixed it',
    history: 'oracle',
    footnotes: () => [[span("The oracle searches this team's history, and calls no model.", 'dim')]],
    async submit({ draft }) {
      await showIntuition(ui, draft.text, (await ui.supervisor.call('intuit', { question: draft.text })).data);
    },
  });
}

/** Splits a leading `@name` from a text, if the name is known. Any other `@` is ordinary text. */
function addressed(known: Addressee[], text: string): { name: string | null; rest: string } {
  const [all = '', word] = /^@(\S+)\s*/.exec(text) ?? [];
  const name = known.find((addressee) => addressee.name === word)?.name ?? null;
  return { name, rest: name ? text.slice(all.length) : text };
}

function suggestAddressee(known: Addressee[], text: string, asked: boolean): Suggestion[] {
  const partial = /^@(\S*)$/.exec(text)?.[1];
  if (partial === undefined && !asked) return [];
  const rest = partial === undefined ? addressed(known, text).rest : '';
  return known
    .filter(({ name }) => name.includes(partial ?? ''))
    .map(({ name, note }) => ({ text: `@${name} ${rest}`, label: name, note: headline(note, 200) }));
}

function toLine(ui: Ui, name: string, kind: string): Line {
  return [
    { ...span('To    ', 'dim'), gutter: true },
    span(name, 'accent'),
    span(`  ${keyOf(ui.store.getState().keymap, 'complete')} picks another ${kind}`, 'dim'),
  ];
}

function baseLines({ commit, branch, subject, uncommitted }: Base, snapshot: boolean | null, key: string): Line[] {
  if (!commit) return [[span('From  ', 'dim'), span('this folder, which agents share: it has no commit', 'warn')]];
  const from = [
    span('From  ', 'dim'),
    span(`${branch ?? 'HEAD'} ${shortCommit(commit)}`, 'accent'),
    span(`  ${headline(subject, 40)}`, 'dim'),
  ];
  if (snapshot === null) return [from];
  const files = count(uncommitted.length, 'uncommitted file');
  const state = snapshot ? span(`with a snapshot of ${files}  `, 'good') : span(`without your ${files}  `, 'warn');
  return [
    from,
    [span('      '), state, span(key, 'key'), span(snapshot ? ' leaves it out' : ' includes a snapshot', 'dim')],
  ];
}

type DispatchSettings = {
  role: string;
  lead: Lead;
  why: string;
  mode: Mode;
  plan: boolean;
  quick: boolean;
  autonomy: Autonomy;
  /** The default is first. */
  places: string[];
};

/** The columns for a setting's value in the new-goal dialog: enough for `balanced` and most task pattern names. */
const VALUE_WIDTH = 10;

/** The settings that the goal being typed would get if it were sent now. */
function settingsOf(
  view: View,
  base: Data['base'] | null,
  named: string | null,
  task: string,
  chosen: Chosen = {},
): DispatchSettings {
  const { sizes, places = [] } = base ?? {};
  const quick = QUICK.test(task);
  const wanted = (quick ? 'fast' : (chosen.mode ?? view.mode)) ?? undefined;
  const role = named ?? (leadOf(sizes, task, { ...chosen, mode: wanted }) === 'one' ? WORKER_ROLE : BOSS_ROLE);
  const plans = view.roles.find(({ name }) => name === role)?.access === 'plan';
  const mode = wanted ?? usualMode(plans || !named);
  const size = named || chosen.lead ? undefined : sizeOf(sizes, task);
  const reads =
    size?.lead === 'one' && wanted !== 'fast'
      ? `This reads as ${size.question ? 'a question' : 'a small change'}. `
      : '';
  const why = plans ? 'It splits the work, or hands it to one agent' : `${reads}It can call in a boss`;
  return {
    role,
    lead: plans ? 'boss' : 'one',
    why,
    mode,
    quick,
    places,
    autonomy: chosen.autonomy ?? view.autonomy ?? 'ask',
    plan: chosen.plan ?? (mode === 'full' && plans),
  };
}

function settingLines(
  { view, keymap }: UiState,
  { lead, why, mode, plan, quick, autonomy, places }: DispatchSettings,
  chosen: Chosen = {},
): Line[] {
  const pattern = view.patterns.find(({ name }) => name === chosen.pattern);
  const line = (label: string, value: string, action: ActionName, note: string): Line => [
    { text: label, tone: 'dim', gutter: true },
    ...column(`${value} `, Math.max(VALUE_WIDTH, value.length + 1), 'accent'),
    span(keyOf(keymap, action), 'key'),
    span(`  ${note}`, 'dim'),
  ];
  return [
    line('Lead  ', lead === 'one' ? 'one agent' : 'a boss', 'goal-lead', why),
    line('Mode  ', mode, 'goal-mode', quick ? 'Set by quick:' : MODE_NOTES[mode]),
    line('Allow ', autonomy, 'goal-autonomy', AUTONOMY_NOTES[autonomy]),
    ...(places.length > 1
      ? [line('On    ', chosen.on ?? places[0] ?? '', 'goal-place', 'Where its workers and checks run')]
      : []),
    line(
      'Plan  ',
      plan ? 'shown' : 'not shown',
      'goal-plan',
      plan ? 'No worker starts until you approve it' : 'Work starts at once',
    ),
    line(
      'Tasks ',
      pattern?.name ?? 'as needed',
      'goal-pattern',
      pattern ? headline(pattern.description, 200) : 'Or choose a pattern',
    ),
  ];
}

/** Steps a setting of the new-goal dialog to its next value. Does nothing in other editors. */
export function chooseNext(ui: Ui, editor: Editor, choice: keyof Chosen): void {
  const now = editor.prompt.settings?.(editor);
  if (!now) return;
  const patterns = ui.store.getState().view.patterns.map(({ name }) => name);
  const next: Chosen = {
    lead: now.lead === 'one' ? 'boss' : 'one',
    mode: Mode.options[(Mode.options.indexOf(now.mode) + 1) % Mode.options.length],
    plan: !now.plan,
    autonomy: Autonomy.options[(Autonomy.options.indexOf(now.autonomy) + 1) % Autonomy.options.length],
    on: now.places[(Math.max(0, now.places.indexOf(editor.chosen?.on ?? '')) + 1) % now.places.length],
    pattern: patterns[patterns.indexOf(editor.chosen?.pattern ?? '') + 1],
  };
  amend(ui, 'editor', { chosen: { ...editor.chosen, [choice]: next[choice] } });
}
