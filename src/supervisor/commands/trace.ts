import type { Entry } from '../../protocol/events.ts';
import { clock, table } from '../../protocol/table.ts';
import { headline } from '../../protocol/text.ts';
import { sentenceFor } from './entry-text.ts';

/** With the columns before it, a bar still fits a terminal of 80. */
const BAR_WIDTH = 30;

type Phase = 'working' | 'waiting' | 'blocked' | 'absent';

const MARKS: Record<Phase, string> = { working: '█', waiting: '░', blocked: '?', absent: ' ' };

/** The entries of one goal: its tasks and decisions, and what its agents did while they were on it. */
export async function storyOf(journal: AsyncIterable<Entry>, goal: string): Promise<Entry[]> {
  const ids = new Set<string>();
  const agents = new Map<string, string>();
  const story: Entry[] = [];
  for await (const entry of journal) {
    if (entry.type === 'task.created' && entry.record.goal === goal) {
      ids.add(entry.record.id);
      agents.set(entry.record.agent, entry.record.id);
    } else if (entry.type === 'task.created') agents.delete(entry.record.agent);
    else if (entry.type === 'agent.archived') agents.delete(entry.record.name);
    else if (
      entry.type === 'decision.opened' &&
      (ids.has(entry.decision.task ?? '') || agents.has(entry.decision.agent ?? ''))
    )
      ids.add(entry.decision.id);
    else if (entry.type === 'mail.queued' && (agents.has(entry.message.from) || agents.has(entry.message.to)))
      ids.add(entry.message.id);
    const subject = subjectOf(entry);
    if (ids.has(subject) || (agents.has(subject) && !entry.type.startsWith('task.'))) story.push(entry);
  }
  return story;
}

/** A bar for each agent's time, and then the story in order. */
export function traceText(story: Entry[], now: number): string {
  const start = story[0]?.at ?? now;
  const phases = phasesOf(story);
  const over = [...phases.values()].every((changes) => changes.at(-1)?.phase === 'absent');
  const end = over ? Math.max(...[...phases.values()].map((changes) => changes.at(-1)?.at ?? start)) : now;
  const bars = [...phases].map(([agent, changes]) => {
    const spent = (phase: Phase, from = start, to = end): number =>
      changes.reduce((sum, change, index) => {
        const overlap = Math.min(to, changes[index + 1]?.at ?? end) - Math.max(from, change.at);
        return change.phase === phase ? sum + Math.max(0, overlap) : sum;
      }, 0);
    const step = (end - start) / BAR_WIDTH;
    const bar = Array.from({ length: BAR_WIDTH }, (_, cell) => {
      // A short turn in a long goal would otherwise not show.
      const phase = (['working', 'blocked', 'waiting'] as const).find(
        (each) => spent(each, start + cell * step, start + (cell + 1) * step) > 0,
      );
      return MARKS[phase ?? 'absent'];
    });
    return {
      row: [agent, duration(spent('working')), duration(spent('waiting')), duration(spent('blocked'))],
      bar: bar.join(''),
    };
  });
  const [heading, ...rows] = table(
    ['AGENT', 'WORKING █', 'WAITING ░', 'ON YOU ?'],
    bars.map(({ row }) => row),
    '',
  ).split('\n');
  const chart = rows.map((row, index) => `${row.padEnd(heading?.length ?? 0)}  │${bars[index]?.bar}│`);

  const lines = story.flatMap((entry) => {
    const sentence = entry.type === 'syscall' && entry.ok ? null : sentenceFor(entry, story);
    return sentence ? [`${clock(entry.at)}  ${headline(sentence, 140)}`] : [];
  });
  return [`${heading}  ${clock(start)}, for ${duration(end - start)}`, ...chart, '', ...lines].join('\n');
}

/** When each agent changed between working, waiting for others, waiting for the operator, and having no task. */
function phasesOf(story: Entry[]): Map<string, { at: number; phase: Phase }[]> {
  const phases = new Map<string, { at: number; phase: Phase }[]>();
  const owners = new Map<string, string>();
  const working = new Set<string>();
  const open = new Set<string>();
  for (const entry of story) {
    if (entry.type === 'task.created') owners.set(entry.record.id, entry.record.agent);
    if (entry.type === 'decision.opened' && entry.decision.agent && entry.decision.kind !== 'landing')
      owners.set(entry.decision.id, entry.decision.agent);
    const subject = subjectOf(entry);
    if (['task.created', 'task.reopened', 'decision.opened'].includes(entry.type)) open.add(subject);
    if (['task.ended', 'decision.answered', 'decision.withdrawn'].includes(entry.type)) open.delete(subject);
    if (entry.type === 'turn.started') working.add(subject);
    if (entry.type === 'turn.ended' || entry.type === 'agent.exited') working.delete(subject);
    const agent = entry.type.startsWith('task.') || entry.type.startsWith('decision.') ? owners.get(subject) : subject;
    if (!agent || (!phases.has(agent) && entry.type !== 'task.created')) continue;
    const has = (prefix: string): boolean => [...open].some((id) => id.startsWith(prefix) && owners.get(id) === agent);
    const phase = !has('t') ? 'absent' : has('d') ? 'blocked' : working.has(agent) ? 'working' : 'waiting';
    const changes = phases.get(agent) ?? [];
    if (changes.at(-1)?.phase !== phase) phases.set(agent, [...changes, { at: entry.at, phase }]);
  }
  return phases;
}

/** The id or name that an entry is about. */
function subjectOf(entry: Entry): string {
  if ('record' in entry) return 'id' in entry.record ? entry.record.id : entry.record.name;
  if (entry.type === 'mail.queued') return entry.message.id;
  if ('decision' in entry) return entry.decision.id;
  if ('document' in entry) return entry.document.author;
  if ('task' in entry) return entry.task ?? '';
  if ('agent' in entry) return entry.agent;
  if ('caller' in entry) return entry.caller;
  return 'id' in entry ? entry.id : '';
}

function duration(ms: number): string {
  const seconds = Math.round(ms / 1000);
  if (seconds < 60) return `${seconds}s`;
  return seconds < 3600
    ? `${Math.floor(seconds / 60)}m ${seconds % 60}s`
    : `${Math.floor(seconds / 3600)}h ${Math.floor(seconds / 60) % 60}m`;
}
