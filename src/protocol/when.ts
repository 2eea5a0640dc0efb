import { Refusal } from './refusal.ts';
import { headline } from './text.ts';

export const DAY_MS = 86_400_000;
const UNIT_MS: Record<string, number> = { s: 1000, m: 60_000, h: 3_600_000, d: DAY_MS, w: 7 * DAY_MS };
const SPAN = /^(?:in )?(\d{1,4}(?:\.\d+)?) ?(s|secs?|seconds?|m|mins?|minutes?|h|hrs?|hours?|d|days?|w|weeks?)$/;
const TIME_OF_DAY = /^([01]?\d|2[0-3]):([0-5]\d)$/;
const DATE = /^(\d{4}-\d\d-\d\d)(?:[t ](\d\d:\d\d(?::\d\d(?:\.\d+)?)?) ?(z|[+-]\d\d:\d\d)?)?$/;
const WEEKDAYS = ['sunday', 'monday', 'tuesday', 'wednesday', 'thursday', 'friday', 'saturday'];

export const WHEN_EXAMPLES = '2h, 3d, 17:00, monday, 2030-01-31 or "2030-01-31 09:00"';

/** Parses a future local time such as `2h` or `monday` (at 00:00). Null if it is not a time. */
export function readWhen(text: string, now: number): number | null {
  const at = momentOf(text.trim().toLowerCase(), now);
  if (Number.isNaN(at)) return null;
  if (at <= now) throw new Refusal('time-passed', `"${headline(text, 40)}" is in the past. Give a future time.`);
  return at;
}

export function readSpan(text: string): number | null {
  const [, amount, unit = ''] = SPAN.exec(text.toLowerCase()) ?? [];
  return amount ? Math.round(Number(amount) * (UNIT_MS[unit.charAt(0)] ?? Number.NaN)) : null;
}

export function whenText(at: number): string {
  return new Date(at - new Date(at).getTimezoneOffset() * 60_000).toISOString().slice(0, 16).replace('T', ' ');
}

/** The local date, which is the key of a daily budget. */
export function dayOf(at: number): string {
  return whenText(at).slice(0, 10);
}

/** Formats the time of day, with the weekday if the time is more than 20 hours ahead. */
export function timeOf(at: number, now: number): string {
  const date = new Date(at);
  return `${at - now > 20 * 3_600_000 ? date.toDateString().slice(0, 4) : ''}${date.toTimeString().slice(0, 5)}`;
}

/** Formats a time in UTC, to the minute, for stored text that may be read in another zone. */
export function stampOf(at: number): string {
  return `${new Date(at).toISOString().slice(0, 16)}Z`;
}

function momentOf(text: string, now: number): number {
  const span = readSpan(text);
  if (span !== null) return now + span;
  const [, day, time = '00:00', zone = ''] = DATE.exec(text) ?? [];
  // Check that the day exists, since `Date` would read 30 February as a day in March.
  if (day)
    return new Date(day).toJSON()?.startsWith(day) ? Date.parse(`${day}T${time}${zone.toUpperCase()}`) : Number.NaN;
  const today = new Date(now);
  const inDays = (days: number, hour = 0, minute = 0): number =>
    new Date(today.getFullYear(), today.getMonth(), today.getDate() + days, hour, minute).getTime();
  const [, hour, minute] = TIME_OF_DAY.exec(text)?.map(Number) ?? [];
  if (hour !== undefined) return inDays(inDays(0, hour, minute) > now ? 0 : 1, hour, minute);
  if (text === 'tomorrow') return inDays(1);
  const weekday = WEEKDAYS.findIndex((name) => text.length >= 3 && name.startsWith(text));
  return weekday === -1 ? Number.NaN : inDays(((weekday - today.getDay() + 6) % 7) + 1);
}
