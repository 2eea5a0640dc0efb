import { type Option, type Row, showSections } from '../../ui/actions/sections.ts';
import type { Ui } from '../../ui/actions/ui.ts';
import type { FeatureUi } from '../../ui/feature.ts';
import { LISTS } from '../../ui/keymap.ts';
import type { GapRow, HireRow } from './records.ts';

export const HIRING_UI = {
  bindings: {
    hiring: { keys: ['H'], after: 'toggle', where: LISTS, help: 'List hires and gaps in the roster, and hire' },
  },
  actions: { hiring: showHiring },
} satisfies FeatureUi;

function showHiring(ui: Ui): Promise<void> {
  return showSections(ui, 'Hiring', [
    {
      title: 'Hires',
      rows: async () => [...(await listed(ui)).hires.toReversed().map((hire) => hireRow(ui, hire)), newRow(ui)],
    },
    { title: 'Gaps', rows: async () => (await listed(ui)).gaps.map((gap) => gapRow(ui, gap)) },
  ]);
}

async function listed(ui: Ui): Promise<{ gaps: GapRow[]; hires: HireRow[] }> {
  return (await ui.supervisor.call('hiring', {})).data;
}

function hireRow(ui: Ui, { id, domain, role, phase, status, accepted, endedAt }: HireRow): Row {
  const isOpen = endedAt === null;
  return {
    id,
    state: isOpen ? 'under way' : phase === 'promotion' ? 'promoted' : 'ended',
    tone: isOpen ? (phase === 'registration' ? 'warn' : 'accent') : 'dim',
    isOpen,
    title: `${role ?? domain}: ${phase}`,
    note: status,
    read: async () => (await ui.supervisor.call('hiring', { id })).text,
    options:
      isOpen && !accepted
        ? [{ label: 'Stop it', asks: [], run: async () => (await ui.supervisor.call('hiring stop', { id })).text }]
        : [],
  };
}

function newRow(ui: Ui): Row {
  const option: Option = {
    label: 'Hire for a domain',
    asks: ['A language or a field, such as rust or payments'],
    run: async ([domain]) => (await ui.supervisor.call('hire', { domain })).text,
  };
  const read = async (): Promise<string> => (await ui.supervisor.call('hiring', {})).text;
  return { id: '', state: 'new', tone: 'dim', isOpen: true, title: option.label, note: '', read, options: [option] };
}

function gapRow(ui: Ui, { domain, score, watched, status }: GapRow): Row {
  return {
    id: '',
    state: watched ? 'watched' : 'slight',
    tone: watched ? 'warn' : 'dim',
    isOpen: watched,
    title: `${domain} ${score.toFixed(2)}`,
    note: status.replace(/^watched(; )?/, ''),
    read: async () => (await ui.supervisor.call('hiring', { id: domain })).text,
    options: [{ label: 'Hire for it', asks: [], run: async () => (await ui.supervisor.call('hire', { domain })).text }],
  };
}
