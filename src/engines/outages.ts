import { Cron } from 'croner';
import type { Outage } from '../protocol/supervision.ts';

const STATUS = '(?:code|status)\\W{1,4}';

const CAUSES: [Outage['cause'], RegExp][] = [
  ['login', new RegExp(`${STATUS}40[13]\\b|unauthorized|API key not valid`, 'i')],
  // A billing error counts as a login error, since waiting does not fix it.
  ['login', /Quota exceeded\. Check your plan|spend(ing)? cap/i],
  ['limit', new RegExp(`${STATUS}429\\b|(usage|rate).limit|RESOURCE_EXHAUSTED`, 'i')],
  ['overload', new RegExp(`${STATUS}5\\d\\d\\b|overloaded|internal_server_error|high demand`, 'i')],
  // Network failures are retried like an overload.
  ['overload', /stream disconnected|connection.failed|error sending request|fetch failed|request timed out/i],
];

/** Classifies an error message as an API or account outage. Null if only this request failed. */
export function causeOf(error: string): Outage['cause'] | null {
  return CAUSES.find(([, pattern]) => pattern.test(error))?.[0] ?? null;
}

/**
 * Matches the time at which a usage limit resets, as in `resets 1:30am (Asia/Dhaka)`, `resets Mon
 * 12:00am`, `resets Jan 2, 2027, 10am` or `try again at Jan 3rd, 2027 4:49 AM`.
 */
const RESETS =
  /(?:resets?|try again) (?:at )?(?:(mon|tue|wed|thu|fri|sat|sun) )?(?:([a-z]{3}) (\d{1,2})(?:[a-z]{2})?(?:, \d{4})?(?:,| at)? )?(\d{1,2})(?::(\d\d))?\s?([ap])m(?: \(([\w/+-]+)\))?/i;

/** If the stated reset time passed less than this long ago, assume that the reset is late, and not due tomorrow. */
const LATE_MS = 30 * 60_000;

/** Reads the reset time from a usage limit's error message. A time with no zone is local. */
export function resetIn(message: string, now: number): number | null {
  const [, weekday = '*', month = '*', day = '*', hour, minute = '0', half, timezone] = RESETS.exec(message) ?? [];
  if (!hour) return null;
  const hours = (Number(hour) % 12) + (half?.toLowerCase() === 'p' ? 12 : 0);
  try {
    const times = new Cron(`${Number(minute)} ${hours} ${day} ${month} ${weekday}`, { timezone });
    return times.nextRun(new Date(now - LATE_MS))?.getTime() ?? null;
  } catch (error) {
    // The date or time zone is invalid. With no reset time, the caller retries with backoff.
    if (error instanceof TypeError || error instanceof RangeError) return null;
    throw error;
  }
}
