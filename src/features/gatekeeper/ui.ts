import { headline } from '../../protocol/text.ts';
import { whenText } from '../../protocol/when.ts';
import { flagFor, flagTitle } from '../../ui/actions/answering.ts';
import { openEditor } from '../../ui/actions/editing.ts';
import { type Option, type Row, type Section, showSections } from '../../ui/actions/sections.ts';
import { tell, type Ui } from '../../ui/actions/ui.ts';
import type { FeatureUi } from '../../ui/feature.ts';
import { LISTS } from '../../ui/keymap.ts';
import {
  isUndecided,
  isUnstarted,
  PARTS,
  type ProposalRow,
  type Restriction,
  type RulingVerdict,
  type Ticket,
} from './records.ts';

const SECTIONS: Section[] = [
  { title: 'Proposals', rows: proposalRows },
  { title: 'Tickets', rows: ticketRows },
  { title: 'Holds and incidents', rows: restrictionRows },
];

export const GATEKEEPER_UI = {
  bindings: {
    'keep-flag': {
      keys: ['P'],
      after: 'start-goal',
      where: ['feed'],
      help: 'Keep the fault that an agent flagged as a proposal',
      flagHint: 'keep as a proposal',
    },
    gatekeeper: {
      keys: ['K'],
      after: 'board',
      where: LISTS,
      help: 'List proposals, tickets, holds and jobs, and act on them',
    },
  },
  actions: {
    'keep-flag': (ui): Promise<void> => keepFlag(ui),
    gatekeeper: (ui, features) =>
      showSections(ui, 'Gatekeeper', [...SECTIONS, ...features.flatMap(({ sections }) => sections?.gatekeeper ?? [])]),
  },
  palette: { propose: promptBrief },
} satisfies FeatureUi;

async function keepFlag(ui: Ui): Promise<void> {
  const flag = flagFor(ui, 'keep-flag');
  if (!flag) return;
  const brief = {
    ...Object.fromEntries(PARTS.map((part) => [part, 'none'])),
    title: flagTitle(flag),
    problem: headline(flag.text, 6000),
    evidence: `${flag.from} noticed this, and the operator kept it. Nobody has confirmed it.`,
    change: 'Confirm the fault, and fix it.',
    components: [flagTitle(flag)],
  };
  const { data } = await ui.supervisor.call('propose', { brief: JSON.stringify(brief) });
  await ui.supervisor.call('inbox', { id: flag.id });
  tell(ui, `Kept as the proposal ${data.id}.`);
}

function promptBrief(ui: Ui): void {
  openEditor(
    ui,
    {
      title: 'Propose',
      placeholder: 'A brief, in Markdown or JSON',
      history: 'brief',
      submit: async ({ draft }) => tell(ui, (await ui.supervisor.call('propose', { brief: draft.text })).text),
    },
    ['title', ...PARTS].map((part) => `${part}: `).join('\n'),
  );
}

async function proposalRows(ui: Ui): Promise<Row[]> {
  const { data } = await ui.supervisor.call('proposals', {});
  return data.toReversed().map((proposal) => ({
    id: proposal.id,
    state: proposal.state,
    tone: isUndecided(proposal) ? 'warn' : 'dim',
    isOpen: isUndecided(proposal),
    title: proposal.title,
    note: [proposal.author, proposal.note].filter(Boolean).join(', '),
    read: async () => (await ui.supervisor.call('proposals', { id: proposal.id })).text,
    options: rulingsOn(ui, proposal),
  }));
}

function rulingsOn(ui: Ui, { id, state, ticket }: ProposalRow): Option[] {
  const ruling = (verdict: RulingVerdict, label: string, asks: string): Option => ({
    label,
    asks: [asks],
    run: async ([reason]) => (await ui.supervisor.call('triage', { id, verdict, reason })).text,
  });
  const approve = ruling('approve', 'Approve it and start its ticket', 'Why? Later rulings cite it');
  if (!isUndecided({ state })) return ticket ? [] : [approve];
  return [
    approve,
    {
      label: 'Merge it with others and start their ticket',
      asks: ['Which proposals? Such as p2 p3', 'Why?'],
      async run([others = '', reason]) {
        const input = { id, verdict: 'merge', reason, with: others.split(/[\s,]+/).filter(Boolean) };
        return (await ui.supervisor.call('triage', input)).text;
      },
    },
    {
      label: 'Defer it',
      asks: ['Until: green, clear, an id such as h1 or t3, or a time such as 3d', 'Why?'],
      run: async ([until, reason]) =>
        (await ui.supervisor.call('triage', { id, verdict: 'defer', reason, until })).text,
    },
    ruling('return', 'Return it to its author', 'What is missing?'),
    ruling('kill', 'Kill it', 'Why? Later rulings cite it'),
  ];
}

async function ticketRows(ui: Ui): Promise<Row[]> {
  const { data } = await ui.supervisor.call('tickets', {});
  return data.toReversed().map((ticket) => ({
    id: ticket.id,
    state: ticket.state,
    tone: isUnstarted(ticket) ? 'warn' : ticket.state === 'running' ? 'accent' : 'dim',
    isOpen: isUnstarted(ticket) || ticket.state === 'running',
    title: ticket.title,
    note: ticket.goal ?? ticket.note,
    read: async () => (await ui.supervisor.call('tickets', { id: ticket.id })).text,
    options: isUnstarted(ticket) ? answersTo(ui, ticket) : [],
  }));
}

function answersTo(ui: Ui, { id }: Ticket): Option[] {
  return [
    { label: 'Start it', asks: [], run: async () => (await ui.supervisor.call('tickets start', { id })).text },
    {
      label: 'Drop it',
      asks: ['Why? Later rulings cite it'],
      run: async ([reason]) => (await ui.supervisor.call('tickets drop', { id, reason })).text,
    },
  ];
}

async function restrictionRows(ui: Ui): Promise<Row[]> {
  const { data, text } = await ui.supervisor.call('holds', {});
  const read = async (): Promise<string> => text;
  const rowOf = ({ id, kind, reason, until }: Restriction): Row => ({
    id,
    state: kind,
    tone: 'bad',
    isOpen: true,
    title: reason,
    note: until === null ? '' : `until ${whenText(until)}`,
    read,
    options: [
      {
        label: kind === 'hold' ? 'Lift it' : 'Close it',
        asks: [],
        run: async () => (await ui.supervisor.call(kind === 'hold' ? 'holds lift' : 'incidents close', { id })).text,
      },
    ],
  });
  // The last paragraph of the `holds` output gives the branch's health and the error budgets.
  const title = headline(text.split('\n\n').at(-1) ?? '', 200);
  return [
    ...data.map(rowOf),
    { id: '', state: 'system', tone: 'dim', isOpen: true, title, note: '', read, options: [] },
  ];
}
