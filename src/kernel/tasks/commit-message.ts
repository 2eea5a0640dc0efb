import type { Task } from '../../protocol/task.ts';
import { headline, plain } from '../../protocol/text.ts';

/** With git's indent, a subject of this length fits 72 columns. */
const SUBJECT_LENGTH = 68;

/** A screen or two of `git log`. The journal has the rest. */
const BODY_LENGTH = 4000;

/** The task's first line, what its agent said of it, and who that was. */
export function commitMessage(task: Task, summary: string): string {
  const firstLine = plain(task.text).trim().split('\n')[0] ?? '';
  const subject = headline(firstLine.replace(/^#+ /, ''), SUBJECT_LENGTH);
  const characters = [...plain(summary)];
  const body = characters.slice(0, BODY_LENGTH).join('') + (characters.length > BODY_LENGTH ? '…' : '');
  return [subject, body, `Task ${task.id}, by ${task.agent} (${task.role}).`].filter(Boolean).join('\n\n');
}
