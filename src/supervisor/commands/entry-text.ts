import { stringify } from 'yaml';
import { FEATURE_SERVERS } from '../../features/server.ts';
import { SUPERVISOR } from '../../protocol/agent.ts';
import type { Entry } from '../../protocol/events.ts';
import { clock } from '../../protocol/table.ts';
import { doubtMark } from '../../protocol/task.ts';
import { count, headline, shortCommit, visible } from '../../protocol/text.ts';
import type { FeatureServer } from '../feature.ts';

export function entryLine(entry: Entry): string {
  const { seq, at, type, ...fields } = entry;
  const rest =
    sentenceFor(entry) ??
    Object.values(fields)
      .map((value) => (typeof value === 'string' ? value : JSON.stringify(value)))
      .join(' ');
  return `${String(seq).padStart(5)}  ${clock(at)}  ${type.padEnd(18)}  ${headline(rest, 140)}`;
}

export function entryInFull(entry: Entry): string {
  const { seq, at, type, ...fields } = entry;
  const heading = `e${seq}  ${new Date(at).toLocaleString('sv')}  ${type}`;
  if (entry.type !== 'syscall') return visible(`${heading}\n\n${stringify(fields, { lineWidth: 0 })}`);
  const request = entry.input.endsWith('}') ? stringify(JSON.parse(entry.input), { lineWidth: 0 }) : `${entry.input}\n`;
  return visible(
    `${heading}\n${entry.caller} called ${entry.name}: ${entry.ok ? 'OK' : 'ERR'} in ${entry.ms} ms\n\nRequest\n${request}\nAnswer\n${entry.answer}`,
  );
}

/** What an entry adds to a goal's story. Null for bookkeeping. */
export function sentenceFor(entry: Entry, story?: Entry[]): string | null {
  const servers: readonly FeatureServer[] = FEATURE_SERVERS;
  return servers.flatMap(({ sentence }) => sentence?.(entry, story) ?? [])[0] ?? coreSentence(entry);
}

function coreSentence(entry: Entry): string | null {
  switch (entry.type) {
    case 'task.created':
      return `${entry.record.source === 'dispatch' ? entry.record.dispatcher : SUPERVISOR} gives ${entry.record.id} to ${entry.record.agent} (${entry.record.role}): ${entry.record.text}`;
    case 'task.closed':
      return `${entry.task} is closed: ${doubtMark(entry.doubts)}${entry.closing.summary}`;
    case 'task.committed':
      return `${entry.task} is committed as ${shortCommit(entry.commit)}, ${count(entry.files.length, 'file')} changed`;
    case 'task.checked':
      return `${entry.task} ${entry.result.passed ? 'passes' : 'FAILS'} \`${entry.result.command}\`${entry.result.flaky ? ', at the second run: it is flaky' : entry.result.cached ? ', as the same files did before' : ''}`;
    case 'setup.finished':
      return `the worktree for ${entry.name} is ready after ${(entry.ms / 1000).toFixed(1)} s, ${entry.reused ? 'from prepared dependencies' : 'by its setup'}`;
    case 'machine.slept':
      return `the machine has slept for ${count(Math.round(entry.ms / 1000), 'second')}, which count toward no limit`;
    case 'task.judged':
      return `${entry.task} is ${entry.verdict ? `a verdict on ${entry.role}: ${entry.verdict}` : 'no verdict'}`;
    case 'task.returned':
      return `${entry.task} is sent back${entry.conflicts.length > 0 ? `, in conflict over ${entry.conflicts.join(', ')}` : ''}`;
    case 'task.ended':
      return `${entry.task} is ${entry.state}${entry.state === 'done' ? (entry.verification ? `, check ${entry.verification}` : '') : `: ${entry.result}`}`;
    case 'task.combined':
      return `${entry.task} takes in the goal's branch, to be checked with it`;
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
