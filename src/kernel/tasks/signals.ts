import { OPERATOR, SUPERVISOR } from '../../protocol/agent.ts';
import type { Task } from '../../protocol/task.ts';
import type { Change } from '../change.ts';
import { features } from '../extensions.ts';
import { post } from '../mail/post.ts';
import { parseClosing } from './closing.ts';

/** Stores the closing in a last message, if it holds one, and passes on its flag and recommendation at once. */
export function recordClosing(change: Change, task: Task, message: string, tree: string): boolean {
  const parsed = parseClosing(message);
  if (!parsed) return false;
  const before = task.closing;
  // A bare repeat of the headings, after a reminder or late mail, must not wipe out the answer.
  const closing = { ...parsed, summary: parsed.summary || (before?.summary ?? ''), tree };
  const doubts = features().flatMap(({ caveats }) => caveats?.doubts(change.state, task) ?? []);
  change.emit({ type: 'task.closed', task: task.id, role: task.role, closing, ...(doubts.length > 0 && { doubts }) });
  const { flag, recommendation } = closing.signals;
  const news = [
    flag && flag !== before?.signals.flag && `Flag on ${task.id}: ${flag}`,
    recommendation &&
      recommendation !== before?.signals.recommendation &&
      `Recommendation on ${task.id}: ${recommendation}`,
  ].filter(Boolean);
  // A review or a duty answers to the supervisor, which reads no mail, and the boss may be gone once it ends.
  const to = task.dispatcher === SUPERVISOR ? OPERATOR : task.dispatcher;
  const listening = to === OPERATOR || change.state.agents.some(({ name }) => name === to);
  if (news.length > 0 && listening) post(change, { from: task.agent, to, type: 'info', text: news.join('\n\n') });
  return true;
}
