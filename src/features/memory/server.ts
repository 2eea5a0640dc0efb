import { relative } from 'node:path';
import { agentNamed } from '../../kernel/index.ts';
import { OPERATOR } from '../../protocol/agent.ts';
import { merge } from '../../protocol/merge.ts';
import { Refusal } from '../../protocol/refusal.ts';
import { table } from '../../protocol/table.ts';
import { headline, visible } from '../../protocol/text.ts';
import { nameFrom } from '../../roster/names.ts';
import type { Kind } from '../../store/journal.ts';
import { lookUpAgent } from '../../supervisor/archive.ts';
import type { Handlers } from '../../supervisor/commands/handler.ts';
import type { FeatureServer } from '../../supervisor/feature.ts';
import type { HistoryLine, MemoryData, MemoryEntry } from './records.ts';
import { charterOf, historyLine, notebookOf, notebookText } from './rules.ts';
import { acceptEdit, DRAIN_COMMANDS } from './server/drains.ts';
import { addEntry, type Contents, removeEntry } from './server/files.ts';
import { MemoryPrompter, memoryOf, offerCorrection, signalBus } from './server/memory.ts';
import { PROGRESS_COMMANDS } from './server/progress.ts';
import { isOffer, isRule, sourcedItem, UNVERIFIED } from './server/selection.ts';

/** `recall` returns at most `FOUND` matches, and gives an agent at most `PAGE_CHARACTERS`. */
const FOUND = 10;
const PAGE_CHARACTERS = 16_000;

const HISTORY: Kind[] = [
  'finding.judged',
  'agent.created',
  'task.created',
  'task.handed',
  'task.closed',
  'task.checked',
  'task.ended',
  'memory.',
  'mail.queued',
];

const MEMORY_COMMANDS: Handlers<Exclude<keyof MemoryData, keyof typeof DRAIN_COMMANDS | 'progress'>> = {
  remember({ team }, { text, state, as }, { caller }) {
    const isOperator = caller === OPERATOR;
    if (isOperator && state !== undefined)
      throw new Refusal('agents-only', 'Only an agent can use --state. Give just the text to remember.');
    if (text === undefined && state === undefined)
      throw new Refusal('text-needed', isOperator ? 'Give the text to remember.' : 'Give text, state or both.');
    if (state !== undefined) team.decide('noteState', { text: state }, caller);
    if (text === undefined)
      return { data: { id: null }, text: 'Noted. If you lose your context, you get this note back.' };
    const { value } = team.rehearse('remember', { text, as }, caller);
    const { id, path } = addEntry(memoryOf(team).files, isOperator ? { ...value, source: null } : value, isOperator);
    team.decide('remember', { text, as }, caller);
    const blanked = value.text.includes('[redacted')
      ? ' What looked like a secret was redacted. Edit the file if it is not a secret.'
      : '';
    return {
      data: { id },
      text: isOperator ? `Added ${id} to ${path}.${blanked}` : `Logged as ${id}, marked unverified.`,
    };
  },

  async recall({ team }, { query }, { caller }) {
    const { entries: all } = await memoryOf(team).read();
    const scores = await memoryOf(team).index.scores(all, query ?? '');
    const entries = caller === OPERATOR ? all : all.filter((entry) => !isOffer(entry));
    const score = ({ id }: MemoryEntry): number => scores.get(id) ?? 0;
    const named = entries.filter(({ id }) => id === query?.trim());
    const best = entries.filter(score).sort((one, other) => score(other) - score(one));
    const data = query === undefined ? entries.filter(isRule) : named.length > 0 ? named : best.slice(0, FOUND);
    const warning = caller !== OPERATOR && data.some(({ accepted }) => !accepted);
    const own = data.filter(({ accepted }) => accepted).map(sourcedItem);
    const learned = data.filter(({ accepted }) => !accepted).map(sourcedItem);
    const whole = team.secrets.hide([...own, ...(warning ? [UNVERIFIED] : []), ...learned].join('\n'));
    const isCut = caller !== OPERATOR && whole.length > PAGE_CHARACTERS;
    const text = isCut ? `${whole.slice(0, PAGE_CHARACTERS)}\n(Cut short. Search with more exact words.)` : whole;
    return { data, text: text || (query === undefined ? 'There are no rules.' : 'Nothing in memory matches.') };
  },

  async lesson({ team }, input, { caller }) {
    const contents = await memoryOf(team).read();
    const { value } = team.rehearse('lesson', input, caller);
    const [old] = input.replaces ? entriesWith(contents, [input.replaces]) : [];
    if (old?.accepted)
      throw new Refusal(
        'operators-entry',
        `Only the operator can replace ${old.id}. Say in your result what is wrong with it.`,
      );
    const file = input.playbook && memoryOf(team).files.pathFor('playbook', nameFrom(input.playbook), false);
    const namesake = contents.entries.find(({ path }) => path === file);
    if (namesake && namesake.id !== old?.id)
      throw new Refusal(
        'name-taken',
        `The playbook ${namesake.id} has that name. Read it with \`recall\`, then pass its id as \`replaces\`.`,
      );
    const { id, path } = addEntry(memoryOf(team).files, value, false);
    if (old && old.id !== id && !(old.kind === 'playbook' && old.path === path)) removeEntry(old);
    team.decide('lesson', input, caller);
    return { data: { id }, text: `Stored as ${id}, in ${relative(memoryOf(team).files.folder, path)}.` };
  },

  async memory({ team }, { learned }) {
    const { entries: all, faults } = await memoryOf(team).read();
    const entries = learned ? all.filter(({ accepted }) => !accepted) : all;
    const rows = entries.map(({ id, kind, role, accepted, topic, text }) => [
      id,
      role ?? kind,
      accepted ? 'yours' : 'learned',
      headline(topic ? `${topic}: ${text}` : text, 80),
    ]);
    const empty = `The memory is empty. Add to it with \`remember\`, or write rules for agents in ${memoryOf(team).files.pathFor('rule', null, true)}.`;
    const listing = learned
      ? visible(entries.map(sourcedItem).join('\n')) || 'Nothing waits to be accepted.'
      : table(['ID', 'KIND', 'WHOSE', 'TEXT'], rows, empty);
    const hint = entries.some(({ accepted }) => !accepted) ? ['`memory accept ID…` or `memory forget ID…`'] : [];
    return { data: { entries, faults }, text: [listing, ...hint, ...faults].join('\n\n') };
  },

  async 'memory accept'({ team }, { ids }) {
    const entries = entriesWith(await memoryOf(team).read(), ids);
    const own = entries.find(({ accepted }) => accepted);
    if (own) throw new Refusal('already-accepted', `${own.id} is already accepted, in ${own.path}.`);
    const written = entries.map((entry) => {
      const { kind, role, topic, text } = entry;
      const { path } = addEntry(memoryOf(team).files, { kind, name: role ?? topic, text, source: null }, true);
      removeEntry(entry);
      return path;
    });
    const paths = [...new Set(written)];
    return {
      data: { paths },
      text: `Moved to ${paths.join(', ')}. Agents now treat the entries as written by you. Commit them to share them.`,
    };
  },

  async 'memory forget'({ team }, { ids }) {
    const entries = entriesWith(await memoryOf(team).read(), ids);
    for (const entry of entries) removeEntry(entry);
    // Whole entries are printed, so that one deleted by mistake can be recovered from the journal.
    return { data: { ids: entries.map(({ id }) => id) }, text: `Forgot:\n${entries.map(sourcedItem).join('\n')}` };
  },

  async notebook({ team }, { agent: name }) {
    const agent = (await lookUpAgent(team, name)) ?? agentNamed(team.state, name);
    const owners = new Map<string, string>();
    let history: HistoryLine[] = [];
    for await (const entry of team.journal.ofKind(...HISTORY)) {
      // Discard the history of any earlier agent with the same name.
      if (entry.type === 'agent.created' && entry.record.key === agent.key) history = [];
      if (entry.type === 'task.created') owners.set(entry.record.id, entry.record.agent);
      if (entry.type === 'task.handed') owners.set(entry.task, entry.agent);
      const added = historyLine(entry, (task) => owners.get(task));
      if (added?.agent === agent.name) history.push(added.line);
    }
    const data = { ...notebookOf(team.state, agent.name), history, charter: charterOf(team.state, agent) };
    return { data, text: notebookText(data.charter, data) };
  },
};

function entriesWith({ entries }: Contents, ids: string[]): MemoryEntry[] {
  return [...new Set(ids)].map((id) => {
    const entry = entries.find((candidate) => candidate.id === id.toLowerCase());
    if (entry) return entry;
    throw new Refusal(
      'entry-not-found',
      `There is no entry "${headline(id, 20)}". An entry's id changes with its text, so look it up again.`,
    );
  });
}

export const MEMORY_SERVER = {
  name: 'memory',
  progress({ state }, agent) {
    const { note } = notebookOf(state, agent);
    const [doing = '', next = ''] = note?.split(/\bnext(?: steps?)?[*_]*(?::|\n)/i) ?? [];
    const firstLine = (text: string): string | null => /[^\s#*_-].*/.exec(text)?.[0].replace(/[\s*_]+$/, '') ?? null;
    return note ? { doing: firstLine(doing), next: firstLine(next) } : null;
  },
  handlers: merge(MEMORY_COMMANDS, DRAIN_COMMANDS, PROGRESS_COMMANDS),
  // Memory settings need no approval by the operator, since `budget.unaskedUsd` caps the cost of automatic work.
  config: { memory: (written) => written },
  start: ({ team }) => ({ run: signalBus(team) }),
  answering: {
    edit(team, { yes, subject }, record) {
      const made = yes ? acceptEdit(team, subject.edit) : '';
      return record() + made;
    },
  },
  prompts: {
    system: (team) => memoryOf(team).reloadRules(),
    prompter: (team, agent) => new MemoryPrompter(team, agent),
    files: (team) => [memoryOf(team).files.usersFile],
  },
  corrected: offerCorrection,
  backlog: ({ state }) => state.memory.signals.filter(({ stage }) => stage === 'waiting'),
} satisfies FeatureServer;
