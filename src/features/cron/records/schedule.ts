import { Cron } from 'croner';
import * as z from 'zod';
import { messageOf } from '../../../protocol/refusal.ts';
import { headline } from '../../../protocol/text.ts';
import { readSpan } from '../../../protocol/when.ts';

const FORMS = 'Give an interval such as 15m, 6h or 1d, or a five-field expression such as "0 9 * * mon-fri"';

export const Schedule = z
  .string()
  .trim()
  .max(200)
  .superRefine((schedule, context) => {
    const fault = faultIn(schedule);
    if (fault) context.addIssue({ code: 'custom', message: `is "${headline(schedule, 40)}", ${fault}. ${FORMS}` });
  });

/** In milliseconds. Null for an expression. */
export function intervalOf(schedule: string): number | null {
  return readSpan(schedule.replace(/^@?every /i, ''));
}

/** Its first time after a moment. An expression is in local time. Null if there is none. */
export function timeAfter(schedule: string, at: number): number | null {
  const interval = intervalOf(schedule);
  if (interval !== null) return at + interval;
  return new Cron(schedule, { mode: '5-part' }).nextRun(new Date(at))?.getTime() ?? null;
}

function faultIn(schedule: string): string | null {
  const interval = intervalOf(schedule);
  if (interval !== null) return interval < 1000 ? 'which is under a second' : null;
  // Croner takes a text with a colon for a single date.
  if (schedule.includes(':') || !/^(@\w+|\S+(\s+\S+){4})$/.test(schedule)) return 'which is no schedule';
  try {
    return timeAfter(schedule, 0) === null ? 'which never comes' : null;
  } catch (error) {
    return `which is no schedule (${headline(messageOf(error).replace('CronPattern: ', ''), 160)})`;
  }
}
