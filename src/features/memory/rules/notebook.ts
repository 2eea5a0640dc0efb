import {
  type Change,
  find,
  findTask,
  paragraphs,
  recent,
  remove,
  tell,
  titleOf,
  unread,
  withoutOutside,
} from '../../../kernel/index.ts';
import { type Agent, OPERATOR, SUPERVISOR } from '../../../protocol/agent.ts';
import type { Entry } from '../../../protocol/events.ts';
import { redact } from '../../../protocol/redact.ts';
import type { State } from '../../../protocol/state.ts';
import { doubtMark } from '../../../protocol/task.ts';
import { headline } from '../../../protocol/text.ts';
import { stampOf } from '../../../protocol/when.ts';
import type { HistoryLine, Notebook } from '../records.ts';
import { keepable } from './learning.ts';

/** How much of its history an agent is handed back. */
const RECENT_LINES = 15;
const LINE_CHARACTERS = 400;

export function noteState(change: Change, input: { text: string }): void {
  change.emit({ type: 'memory.noted', agent: change.context.caller, text: keepable(change, input.text) });
}

/**
 * Mails an agent its notebook. `lost` says that its conversation is gone; otherwise it was only restarted, and still
 * knows its history. Gives whether there was anything to hand back.
 */
export function handBack(change: Change, input: { agent: string; lost: boolean }): boolean {
  const agent = change.agent(input.agent);
  const waiting = unread(change.state, agent.name);
  const { note, history } = notebookOf(change.state, agent.name);
  const book = {
    note: note !== null && waiting.some(({ text }) => redact(text) === note) ? null : note,
    history: history.filter(({ mail }) => !waiting.some(({ id }) => id === mail)),
  };
  // The first line is its task, which it is given again anyway.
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

/** Whose history an entry belongs in, and as what. `agentOf` gives a task's agent. */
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

export function applyToNotebooks(state: State, entry: Entry): void {
  const bookOf = (agent: string): Notebook | undefined => find(state.memory.notebooks, (book) => book.agent === agent);
  const setNote = (agent: string, note: string | null): void => void Object.assign(bookOf(agent) ?? {}, { note });
  if (entry.type === 'agent.created' || entry.type === 'agent.restored')
    state.memory.notebooks.push({ agent: entry.record.name, note: null, history: [] });
  else if (entry.type === 'agent.archived') remove(state.memory.notebooks, ({ agent }) => agent === entry.record.name);
  else if (entry.type === 'task.created' && !find(state.agents, ({ name }) => name === entry.record.agent)?.member)
    setNote(entry.record.agent, null);
  else if (entry.type === 'memory.noted') setNote(entry.agent, entry.text);
  else if (entry.type === 'agent.restarting' && entry.restart?.fresh) {
    // The hand-off of a reload is the latest word on where it stands.
    const handOff = entry.restart.notes.findLast(({ from }) => from !== SUPERVISOR);
    if (handOff) setNote(entry.agent, redact(handOff.text));
  }
  const added = historyLine(entry, (task) => find(state.tasks, ({ id }) => id === task)?.agent);
  const book = added && bookOf(added.agent);
  if (book) book.history = recent(book.history, added.line, RECENT_LINES);
}
