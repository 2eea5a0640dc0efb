import { stringify } from 'yaml';
import { FEATURE_SERVERS } from '../../features/server.ts';
import { OPERATOR, SUPERVISOR } from '../../protocol/agent.ts';
import type { Entry } from '../../protocol/events.ts';
import { proofLine } from '../../protocol/proof.ts';
import { Refusal } from '../../protocol/refusal.ts';
import { clock, table } from '../../protocol/table.ts';
import { doubtMark } from '../../protocol/task.ts';
import { count, headline, plain, shortCommit, visible } from '../../protocol/text.ts';
import { parseJson } from '../../system/json-file.ts';
import type { FeatureServer } from '../feature.ts';
import { storyOf, subjectOf } from '../story.ts';
import type { Team } from '../team.ts';
import type { Caller, Handlers } from './handler.ts';

/** The maximum length of an agent's `trace` output. Claude Code cuts results at 25,000 tokens. */
const TRACE_FOR_AGENTS = 40_000;

export const HISTORY_COMMANDS: Handlers<'log' | 'trace'> = {
  async log({ team }, { follow, seq, goal }, caller) {
    if (goal !== undefined && (follow || seq !== undefined))
      throw new Refusal('conflicting-options', '`goal` cannot be combined with `follow` or `seq`.');
    if (seq === undefined) {
      const story = goal === undefined ? undefined : await storyOf(team, goal);
      return { data: { entries: await streamLog(team, story, follow === true, caller) }, text: '' };
    }
    const entry = seq <= team.state.seq && (await team.journal.entry(seq));
    if (!entry)
      throw new Refusal('entry-not-found', `The journal has no entry ${seq}. The latest entry is ${team.state.seq}.`);
    await caller.stream?.({ data: entry, text: '' });
    return { data: { entries: 1 }, text: entryInFull(entry) };
  },

  async trace({ team }, { id }, { caller }) {
    const data = await storyOf(team, id);
    const text = traceText(data, Date.now());
    const half = TRACE_FOR_AGENTS / 2;
    const cut = caller !== OPERATOR && text.length > TRACE_FOR_AGENTS;
    return { data, text: cut ? `${text.slice(0, half)}\n… the middle is left out …\n${text.slice(-half)}` : text };
  },
};

async function streamLog(
  team: Team,
  story: Entry[] | undefined,
  follow: boolean,
  { stream, hungUp }: Caller,
): Promise<number> {
  const fresh: Entry[] = [];
  const dispose = team.entries.add((entry) => follow && fresh.push(entry));
  let sent = 0;
  try {
    for (let entries: AsyncIterable<Entry> | Entry[] | undefined = story ?? team.journal.read(); entries; ) {
      for await (const entry of entries) {
        if (hungUp.aborted) return sent;
        await stream?.({ data: entry, text: plain(entryLine(entry)) });
        sent += 1;
      }
      entries = follow ? await team.until(() => fresh.length > 0 && fresh.splice(0), hungUp) : undefined;
    }
    return sent;
  } finally {
    dispose();
  }
}

function entryLine(entry: Entry): string {
  const { seq, at, type, ...fields } = entry;
  const rest =
    sentenceFor(entry) ??
    Object.values(fields)
      .map((value) => (typeof value === 'string' ? value : JSON.stringify(value)))
      .join(' ');
  return `${String(seq).padStart(5)}  ${clock(at)}  ${type.padEnd(18)}  ${headline(rest, 140)}`;
}

function entryInFull(entry: Entry): string {
  const { seq, at, type, ...fields } = entry;
  const heading = `e${seq}  ${new Date(at).toLocaleString('sv')}  ${type}`;
  if (entry.type !== 'syscall') return visible(`${heading}\n\n${stringify(fields, { lineWidth: 0 })}`);
  const input = parseJson(entry.input);
  const request = input instanceof Object ? stringify(input, { lineWidth: 0 }) : `${entry.input}\n`;
  return visible(
    `${heading}\n${entry.caller} called ${entry.name}: ${entry.ok ? 'OK' : 'ERR'} in ${entry.ms} ms\n\nRequest\n${request}\nAnswer\n${entry.answer}`,
  );
}

function sentenceFor(entry: Entry, story?: Entry[]): string | null {
  const servers: readonly FeatureServer[] = FEATURE_SERVERS;
  return servers.flatMap(({ sentence }) => sentence?.(entry, story) ?? [])[0] ?? coreSentence(entry);
}

function coreSentence(entry: Entry): string | null {
  switch (entry.type) {
    case 'task.created':
      return `${entry.record.source === 'dispatch' ? entry.record.dispatcher : SUPERVISOR} gives ${entry.record.id} to ${entry.record.agent} (${entry.record.role}): ${entry.record.text}`;
    case 'task.handed':
      return `${entry.from} hands ${entry.task} over to ${entry.agent} (${entry.role})`;
    case 'task.closed':
      return `${entry.task} is closed: ${doubtMark(entry.doubts)}${entry.closing.summary}`;
    case 'task.committed':
      return `${entry.task} is committed as ${shortCommit(entry.commit)}, ${count(entry.files.length, 'file')} changed`;
    case 'task.checked':
      return `${entry.task} ${entry.result.passed ? 'passes' : 'FAILS'} \`${entry.result.command}\`${entry.result.flaky ? ', at the second run: it is flaky' : entry.result.cached ? ', as the same files did before' : ''}`;
    case 'setup.finished':
      return `the worktree for ${entry.name} is ready after ${(entry.ms / 1000).toFixed(1)} s, ${entry.reused ? 'from prepared dependencies' : 'by its setup'}`;
    case 'machine.slept':
      return `the machine has slept for ${count(Math.round(entry.ms / 1000), 'second')}, which count toward no time limit`;
    case 'goal.proved':
      return `${entry.task} has its proof. ${proofLine(entry.proof)}`;
    case 'task.judged':
      return `${entry.task} is ${entry.verdict ? `a verdict on ${entry.role}: ${entry.verdict}` : 'no verdict'}`;
    case 'task.returned':
      return `${entry.task} is sent back${entry.conflicts.length > 0 ? `, in conflict over ${entry.conflicts.join(', ')}` : ''}`;
    case 'task.ended':
      return `${entry.task} is ${entry.state}${entry.state === 'done' ? (entry.verification ? `, check ${entry.verification}` : '') : `: ${entry.result}`}`;
    case 'task.combined':
      return `${entry.task} merges the goal's branch, to be checked with it`;
    case 'task.amended':
      return `${entry.task} is amended: ${entry.text}`;
    case 'task.reviewed':
      return `${entry.task} gives its verdict on ${shortCommit(entry.review.commit)}, ${entry.review.verdict}: ${entry.review.notes}`;
    case 'goal.waived':
      return `the operator waives ${entry.gate} for ${entry.task}`;
    case 'task.landed':
      return `${entry.task} is landed as ${shortCommit(entry.commit)}`;
    case 'goal.unlanded':
      return `${entry.task} is reverted in ${shortCommit(entry.revert)}`;
    case 'goal.moved':
      return `${entry.task} is now ${shortCommit(entry.footing.commit)}, on top of ${shortCommit(entry.footing.base)}`;
    case 'goal.held':
      return `${entry.task} holds back ${entry.files.map(({ path }) => path).join(', ') || 'nothing'}`;
    case 'task.proposed':
      return `${entry.task} is proposed in ${entry.url}`;
    case 'outside.admitted':
      return `from ${entry.outside.source}${entry.patterns.length > 0 ? `, REDACTED for ${[...new Set(entry.patterns)].join(', ')}` : ''}: ${entry.outside.text}`;
    case 'mail.queued':
      return `${entry.message.from} → ${entry.message.to} (${entry.message.id}): ${entry.message.text}`;
    case 'decision.opened':
      return `${entry.decision.id} needs the operator: ${entry.decision.text}`;
    case 'decision.answered':
      return `${entry.id} is answered: ${entry.choice}`;
    case 'agent.stopped':
      return `${entry.agent} is stopped: ${entry.reason}`;
    case 'board.posted':
      return `${entry.document.author} posts ${entry.document.id}, a ${entry.document.kind}: ${entry.document.title}`;
    case 'rest.began':
      return `${entry.agent} is paused (${entry.cause})${entry.until ? ` until ${clock(entry.until)}` : ''}`;
    case 'rest.ended':
      return `${entry.agent} is resumed`;
    case 'agent.revived':
      return `${entry.agent} is revived`;
    case 'oracle.answered':
      return `the oracle tells ${entry.caller}: ${entry.intuition.confidence}, ${entry.intuition.answer}`;
    case 'syscall':
      return `${entry.caller} ${entry.name} ${entry.ok ? 'OK' : 'ERR'} ${entry.summary}`;
    default:
      return null;
  }
}

const BAR_WIDTH = 30;

type Phase = 'working' | 'waiting' | 'blocked' | 'absent';

const MARKS: Record<Phase, string> = { working: '█', waiting: '░', blocked: '?', absent: ' ' };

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
      // Draw a cell as working if any part of it was, so that short turns stay visible.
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
    if (!sentence) return [];
    // A review's notes and an amendment are given whole, since later steps refer to them.
    const isWhole = entry.type === 'task.reviewed' || entry.type === 'task.amended';
    return `${clock(entry.at)}  ${isWhole ? visible(sentence).replaceAll('\n', '\n          ') : headline(sentence, 140)}`;
  });
  return [`${heading}  ${clock(start)}, for ${duration(end - start)}`, ...chart, '', ...lines].join('\n');
}

/** Returns when each agent changed phase: working, waiting, blocked on the operator, or without a task. */
function phasesOf(story: Entry[]): Map<string, { at: number; phase: Phase }[]> {
  const phases = new Map<string, { at: number; phase: Phase }[]>();
  const owners = new Map<string, string>();
  const working = new Set<string>();
  const open = new Set<string>();
  for (const entry of story) {
    if (entry.type === 'task.created') owners.set(entry.record.id, entry.record.agent);
    if (entry.type === 'task.handed') {
      owners.set(entry.task, entry.agent);
      phases.get(entry.from)?.push({ at: entry.at, phase: 'absent' });
      phases.set(entry.agent, []);
    }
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

function duration(ms: number): string {
  const seconds = Math.round(ms / 1000);
  if (seconds < 60) return `${seconds}s`;
  return seconds < 3600
    ? `${Math.floor(seconds / 60)}m ${seconds % 60}s`
    : `${Math.floor(seconds / 3600)}h ${Math.floor(seconds / 60) % 60}m`;
}
