import { find, recent, remove, update } from '../../../kernel/index.ts';
import { OPERATOR } from '../../../protocol/agent.ts';
import type { Entry } from '../../../protocol/events.ts';
import { languagesNamedIn, languagesOf } from '../../../protocol/languages.ts';
import type { Verdict } from '../../../protocol/standing.ts';
import type { State } from '../../../protocol/state.ts';

/** How far back the signals look, so that a language that the project has left stops counting. */
const WINDOW = { tasks: 100, verdicts: 100, texts: 50 };

const ENDED_HIRES = 20;

/** A goal's opening says what it is about. What follows may be a pasted log. */
const READ_CHARACTERS = 2000;

const POOR = { confirmed: 0, partial: 0.5, refuted: 1 };

export function applyToHiring(state: State, entry: Entry): void {
  switch (entry.type) {
    case 'task.created':
      if (entry.record.dispatcher === OPERATOR && !entry.record.duty) mentioned(state, entry.record.text);
      break;
    case 'mail.queued':
      if (entry.message.from === OPERATOR && entry.message.type !== 'task') mentioned(state, entry.message.text);
      break;
    case 'task.committed': {
      const task = find(state.tasks, ({ id }) => id === entry.task);
      const domains = task?.access === 'write' && !task.duty ? languagesOf(entry.files) : [];
      if (!task || domains.length === 0) break;
      const role = find(state.agents, ({ name }) => name === task.agent)?.specialty ? null : task.role;
      remove(state.hiring.work, ({ id }) => id === task.id);
      state.hiring.work = recent(state.hiring.work, { id: task.id, role, domains }, WINDOW.tasks);
      break;
    }
    case 'task.judged':
      judged(state, entry.task, entry.verdict);
      break;
    case 'finding.judged':
      if (entry.counts) judged(state, entry.id, entry.ruling?.verdict ?? null);
      break;
    case 'task.ended':
      if (find(state.tasks, ({ id, parent, duty }) => id === entry.task && !parent && !duty))
        state.hiring.goalEndedAt = entry.at;
      break;
    case 'gaps.scored':
      state.hiring.gaps = entry.gaps;
      break;
    case 'gap.scouted':
      remove(state.hiring.scoutings, ({ domain }) => domain === entry.scouting.domain);
      state.hiring.scoutings.push(entry.scouting);
      break;
    case 'hire.opened': {
      const { hires } = state.hiring;
      const ended = hires.filter(({ endedAt }) => endedAt !== null);
      if (ended.length >= ENDED_HIRES) remove(hires, ({ id }) => id === ended[0]?.id);
      state.hiring.lastHire += 1;
      hires.push({ ...entry.hire });
      break;
    }
    case 'hire.moved':
      update(state.hiring.hires, ({ id }) => id === entry.id, entry.fields);
      break;
  }
}

function mentioned({ hiring }: State, text: string): void {
  hiring.mentions = recent(hiring.mentions, languagesNamedIn(text.slice(0, READ_CHARACTERS)), WINDOW.texts);
}

/** `id` is a task's or a finding's. A later verdict on it replaces the earlier, as in the ledger. */
function judged({ hiring, findings }: State, id: string, verdict: Verdict | null): void {
  const isIt = (row: { id: string }): boolean => row.id === id;
  const file = find(findings, isIt)?.file;
  const domains = file ? languagesOf([file]) : (find(hiring.verdicts, isIt) ?? find(hiring.work, isIt))?.domains;
  remove(hiring.verdicts, isIt);
  if (domains?.length && verdict && verdict !== 'unverifiable')
    hiring.verdicts = recent(hiring.verdicts, { id, poor: POOR[verdict], domains: [...domains] }, WINDOW.verdicts);
}
