import * as z from 'zod';
import { REDACTED, redactLabelled } from '../../protocol/redact.ts';
import { messageOf } from '../../protocol/refusal.ts';
import { plain } from '../../protocol/text.ts';
import { DUMP_SIZE, hideEnvironment, isDistinct } from '../secrets.ts';
import type { Team } from '../team.ts';
import { runOnThread } from '../threads.ts';
import { SEARCH_TIMEOUT_MS } from './change.ts';
import { commitsAmong, knownValues, publicAmong, readIncluded } from './included.ts';
import { copyFinder, type Known } from './known.ts';
import { hasRandomRun, isPlaceholder } from './ordinary.ts';

type Span = { start: number; end: number };

const Spans = z.array(z.object({ start: z.number(), end: z.number() }));

/** Matches technical terms with digits, such as `sha256`, that can follow "password:" in ordinary prose. */
const TERM = /^(sha|md|base|utf|argon|pbkdf|aes|oauth|rfc|hmac|latin|iso)-?\d|^\d+-?[a-z]+$/i;

export async function screenText(team: Team, text: string): Promise<string> {
  const known = knownValues(team, await readIncluded(team));
  const screened = await blank(team, text, known);
  // Search again without escape sequences, which can split a secret that a terminal would show whole.
  const shown = plain(screened);
  const again = shown === screened ? shown : await blank(team, shown, known);
  return again === shown ? screened : again;
}

async function blank(team: Team, dump: string, known: Known[]): Promise<string> {
  const text = hideEnvironment(dump, team.env, DUMP_SIZE);
  const spans = (await Promise.all([copiesIn(team, text, known), shapesIn(text)])).flat();
  let [blanked, done] = ['', 0];
  for (const { start, end } of spans.sort((a, b) => a.start - b.start)) {
    if (start >= done) blanked += text.slice(done, start) + REDACTED;
    done = Math.max(done, end);
  }
  return redactLabelled(blanked + text.slice(done), isSecretInProse);
}

async function copiesIn(team: Team, text: string, known: Known[]): Promise<Span[]> {
  const copies = copyFinder(known)(text);
  const values = [...new Set(copies.map(({ value }) => value))];
  // A secret that looks like a word is not redacted if the repository already contains it. For
  // example, a development password is often the project's name.
  const words = values.filter((value) => !isDistinct(value) || /^[a-z_-]+$/i.test(value));
  const [commits, given] = await Promise.all([
    commitsAmong(team.checkout(), values),
    publicAmong(team.checkout(), 'HEAD', words),
  ]);
  return copies.filter(({ value }) => !commits.includes(value) && !given.has(value));
}

/** Finds likely tokens in a text. Skips the search thread if no word is long enough. */
async function shapesIn(text: string): Promise<Span[]> {
  const words = [...text.matchAll(/\S{16,}/g)].filter(([word]) => /.[\dA-Z_@]/.test(word));
  if (words.length === 0) return [];
  try {
    return Spans.parse(await runOnThread('screening', text, SEARCH_TIMEOUT_MS));
  } catch (error) {
    console.error(`A text could not be searched for secrets, so its long words are redacted: ${messageOf(error)}`);
    return words.map(({ 0: word, index }) => ({ start: index, end: index + word.length }));
  }
}

/** Whether the value after a label such as `token=` is a secret, unlike `4096` or `get()`. */
function isSecretInProse(label: string, written: string): boolean {
  const value = written.replace(/^["'`]|["'`.)]+$/g, '');
  if (isPlaceholder(value) || TERM.test(value) || /^[a-z_]+(\.[a-z_]+)*[([]|^[a-z_]+(\.[a-z_]+)+$/i.test(value))
    return false;
  const isMixed = /\d/.test(value) && /[a-z]/i.test(value);
  if (/:\/\/|^curl |^Bearer|^Authorization/i.test(label)) return true;
  if (/pass/i.test(label)) return isMixed || /=["']?$|^--/.test(label) || /^["']/.test(written);
  return hasRandomRun(value, 8) || (isMixed && value.length >= 8 && label.includes('='));
}
