import {
  type Change,
  type FeatureRules,
  find,
  findTask,
  housekeeping,
  paragraphs,
  recent,
  remove,
  tell,
  titleOf,
  unread,
  withOptions,
  withoutOutside,
} from '../../kernel/index.ts';
import { type Agent, OPERATOR, SUPERVISOR } from '../../protocol/agent.ts';
import type { Entry } from '../../protocol/events.ts';
import { redact } from '../../protocol/redact.ts';
import type { State } from '../../protocol/state.ts';
import { doubtMark } from '../../protocol/task.ts';
import { headline } from '../../protocol/text.ts';
import { stampOf } from '../../protocol/when.ts';
import { CONSOLIDATE, EVOLVE, type HistoryLine, type Notebook } from './records.ts';
import {
  applyToSignals,
  archiveOldSignals,
  DRAIN_TIMER,
  drain,
  raiseSignals,
  releaseSignals,
  signalsStored,
} from './rules/drain.ts';
import {
  editAnswered,
  editProposed,
  editReverted,
  lesson,
  remember,
  sanitize,
  storeHandOff,
} from './rules/learning.ts';

/** How many lines of its history an agent gets back after it loses its context. */
const RECENT_LINES = 15;
const LINE_CHARACTERS = 400;

function noteState(change: Change, input: { text: string }): void {
  change.emit({ type: 'memory.noted', agent: change.context.caller, text: sanitize(change, input.text) });
}

/**
 * Mails an agent its progress note and history, and returns whether there was anything to send.
 * `lost` is true if its conversation is gone, and false if the agent was only restarted.
 */
function handBack(change: Change, input: { agent: string; lost: boolean }): boolean {
  const agent = change.agent(input.agent);
  const waiting = unread(change.state, agent.name);
  const { note, history } = notebookOf(change.state, agent.name);
  const book = {
    note: note !== null && waiting.some(({ text }) => redact(text) === note) ? null : note,
    history: history.filter(({ mail }) => !waiting.some(({ id }) => id === mail)),
  };
  // One line of history is not worth sending: it is the task, which the agent is given again anyway.
  if (book.note === null && !(input.lost && book.history.length > 1)) return false;
  const text = `Your notebook, to carry on from.\n\n${notebookText(charterOf(change.state, agent), book)}`;
  if (!waiting.some((message) => message.text === text)) tell(change, agent.name, text);
  return true;
}

export function notebookOf({ memory }: State, agent: string): Notebook {
  return memory.notebooks.find((book) => book.agent === agent) ?? { agent, note: null, history: [] };
}

export function charterOf(state: State, { name, role, access, parent, task: id }: Agent): string {
  const task = findTask(state, id);
  const work = task ? ` Its task is ${task.id} (${task.state}): ${titleOf(task, 200)}` : '';
  return `${name} has the role ${role} and ${access} access, and reports to ${parent ?? 'the operator'}.${work}`;
}

export function notebookText(charter: string, { note, history }: Omit<Notebook, 'agent'>): string {
  const lines = history.map(({ at, text }) => `- ${stampOf(at)} ${text}`);
  return paragraphs(`Charter: ${charter}`, note && `State note:\n${note}`, `History:\n${lines.join('\n')}`);
}

export function historyLine(
  entry: Entry,
  agentOf: (task: string) => string | undefined,
): { agent: string; line: HistoryLine } | null {
  const [agent, text, mail = null] = told(entry, agentOf) ?? [];
  if (!agent || !text) return null;
  return { agent, line: { at: entry.at, text: headline(redact(withoutOutside(text)), LINE_CHARACTERS), mail } };
}

function told(entry: Entry, agentOf: (task: string) => string | undefined): (string | undefined)[] | null {
  switch (entry.type) {
    case 'task.created':
      return [entry.record.agent, `Given ${entry.record.id}: ${entry.record.text}`];
    case 'task.closed': {
      const { summary, signals } = entry.closing;
      const handOff = signals.memory ? ` Hand-off: ${signals.memory}` : '';
      return [
        agentOf(entry.task),
        `Closed ${entry.task}: ${doubtMark(entry.doubts)}${headline(withoutOutside(summary), 160)}${handOff}`,
      ];
    }
    case 'finding.judged':
      return entry.task && entry.ruling
        ? [agentOf(entry.task), `${entry.id} is ${entry.ruling.verdict.toUpperCase()}. ${entry.ruling.reason}`]
        : null;
    case 'task.checked':
      return [
        agentOf(entry.task),
        `${entry.task} ${entry.result.passed ? 'passed' : 'failed'} ${entry.result.command}`,
      ];
    case 'task.ended':
      return [agentOf(entry.task), `${entry.task} ended: ${entry.state}`];
    case 'memory.noted':
      return [entry.agent, `Noted: ${entry.text}`];
    case 'memory.remembered':
      return [entry.agent, `Remembered: ${entry.text}`];
    case 'mail.queued': {
      const { id, from, to, text } = entry.message;
      return from === OPERATOR ? [to, `The operator said, in ${id}: ${text}`, id] : null;
    }
    default:
      return null;
  }
}

function applyToNotebooks(state: State, entry: Entry): void {
  const bookOf = (agent: string): Notebook | undefined => find(state.memory.notebooks, (book) => book.agent === agent);
  const setNote = (agent: string, note: string | null): void => void Object.assign(bookOf(agent) ?? {}, { note });
  if (entry.type === 'agent.created' || entry.type === 'agent.restored')
    state.memory.notebooks.push({ agent: entry.record.name, note: null, history: [] });
  else if (entry.type === 'agent.archived') remove(state.memory.notebooks, ({ agent }) => agent === entry.record.name);
  else if (entry.type === 'task.created' && !find(state.agents, ({ name }) => name === entry.record.agent)?.member)
    setNote(entry.record.agent, null);
  else if (entry.type === 'memory.noted') setNote(entry.agent, entry.text);
  else if (entry.type === 'agent.restarting' && entry.restart?.fresh) {
    // An agent writes a hand-off note before it restarts with an empty context. Keep that as its progress note.
    const handOff = entry.restart.notes.findLast(({ from }) => from !== SUPERVISOR);
    if (handOff) setNote(entry.agent, redact(handOff.text));
  }
  const added = historyLine(entry, (task) => find(state.tasks, ({ id }) => id === task)?.agent);
  const book = added && bookOf(added.agent);
  if (book) book.history = recent(book.history, added.line, RECENT_LINES);
}

export const MEMORY_RULES = {
  name: 'memory',
  rules: {
    drain,
    editProposed,
    editReverted,
    handBack,
    lesson,
    noteState,
    remember,
    rulesTold,
    signalsStored,
    storeHandOff,
  },
  apply(state, entry) {
    applyToSignals(state, entry);
    applyToNotebooks(state, entry);
  },
  after: (change, event) =>
    event.type === 'task.closed' && raiseSignals(change, change.task(event.task), event.closing),
  steps: { afterConcluding: [releaseSignals, archiveOldSignals] },
  timers: [DRAIN_TIMER],
  duties: {
    [CONSOLIDATE]: housekeeping(['lesson']),
    [EVOLVE]: housekeeping(['edit-prompt']),
  },
  decisions: { edit: withOptions('approval', (change, { subject, yes }) => editAnswered(change, subject.edit, yes)) },
} satisfies FeatureRules;

function rulesTold(change: Change, input: { agent: string }): void {
  change.emit({ type: 'rules.told', ...input });
}
