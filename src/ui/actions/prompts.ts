import { EVERYONE } from '../../protocol/agent.ts';
import type { Base } from '../../protocol/answers.ts';
import { Refusal } from '../../protocol/refusal.ts';
import { count, headline, shortCommit } from '../../protocol/text.ts';
import { keyOf } from '../keymap.ts';
import { type Line, span } from '../lines.ts';
import { listOf } from '../selection.ts';
import type { Editor, Prompt, Suggestion } from '../store.ts';
import { courseLines, outlookOf } from './course.ts';
import { openEditor } from './editing.ts';
import { showIntuition } from './opening.ts';
import { tell, type Ui } from './ui.ts';

type Addressee = { name: string; note: string };

export async function promptGoal(ui: Ui): Promise<void> {
  const { store } = ui;
  const roles = (): Addressee[] =>
    store.getState().view.roles.map(({ name, description }) => ({ name, note: description }));
  let base: Base | null = null;
  const outlook = ({ draft, chosen }: Editor): ReturnType<typeof outlookOf> => {
    const { name, rest } = addressed(roles(), draft.text);
    return outlookOf(store.getState().view, name, rest, chosen);
  };
  const prompt: Prompt = {
    title: 'Dispatch a goal',
    placeholder: 'What should be true when the team is done?',
    history: 'goal',
    suggest: (text, asked) => suggestAddressee(roles(), text, asked),
    outlook,
    footnotes: (editor) => [
      toLine(ui, outlook(editor).role, 'role'),
      ...courseLines(store.getState(), outlook(editor), editor.chosen),
      ...(base ? baseLines(base, editor.snapshot, keyOf(store.getState().keymap, 'snapshot')) : [[]]),
    ],
    async submit({ draft, snapshot, chosen }) {
      const { name: role, rest: task } = addressed(roles(), draft.text);
      store.setState(({ filters }) => ({ following: true, focus: 'team', filters: { ...filters, team: '' } }));
      const { data } = await ui.supervisor.call('dispatch', {
        task,
        ...chosen,
        ...(role && { role }),
        ...(snapshot && { snapshot }),
      });
      tell(ui, `Dispatched ${data.id} to ${data.agent}${data.base ? `, from ${shortCommit(data.base)}` : ''}.`);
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

export function promptMail(ui: Ui, reply?: { to: string; replyTo: string }): void {
  const state = ui.store.getState();
  const usual = reply?.to ?? listOf(state, 'team').item?.id;
  if (!usual)
    throw new Refusal(
      'no-agents',
      `There is no agent to mail yet. ${keyOf(state.keymap, 'dispatch')} gives the team a goal.`,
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
    placeholder: 'It arrives as your own words.',
    history: 'mail',
    suggest: (text, asked) => suggestAddressee(agents(), text, asked),
    footnotes: ({ draft }) => [toLine(ui, addressed(agents(), draft.text).name ?? usual, 'agent')],
    async submit({ draft }) {
      const { name, rest: text } = addressed(agents(), draft.text);
      tell(
        ui,
        (
          await ui.supervisor.call('send', {
            to: name ?? usual,
            text,
            ...(reply && !name && { replyTo: reply.replyTo }),
          })
        ).text,
      );
      if (reply) await ui.supervisor.call('inbox', { id: reply.replyTo });
    },
  });
}

export function promptOracle(ui: Ui): void {
  openEditor(ui, {
    title: 'Ask the oracle',
    placeholder: 'Paste an error: have we seen it, and what fixed it?',
    history: 'oracle',
    footnotes: () => [[span("It searches this team's history, and calls no model.", 'dim')]],
    async submit({ draft }) {
      await showIntuition(ui, draft.text, (await ui.supervisor.call('intuit', { question: draft.text })).data);
    },
  });
}

/** A text that begins with `@` and a known name goes to that name. Any other `@` is just text. */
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
    span('To    ', 'dim'),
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
