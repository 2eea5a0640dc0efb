import { type Commit, MAX_COMMITS } from '../protocol/oracle.ts';
import { headline } from '../protocol/text.ts';
import { type Checkout, git } from './git.ts';

/** A message's start says what it mends, and the rest can be a pasted log. */
const BODY_LENGTH = 1000;

/**
 * The newest commits of a range, oldest first, without merges. Only exact renames are followed, which needs no file's
 * contents, so a partial clone fetches nothing.
 */
export async function readCommits(checkout: Checkout, range: string): Promise<Commit[]> {
  const options = ['--no-merges', '--root', '--reverse', `-${MAX_COMMITS}`, '-z', '--name-status', '-M100%'];
  const format = '--format=%H %ct%x00%s%x00%b';
  const fields = (await git(checkout, ['log', ...options, format, '--end-of-options', range, '--']))
    .split('\0')
    .values();
  const next = (): string => fields.next().value ?? '';
  const commits: Commit[] = [];
  for (const field of fields) {
    const [, id, seconds] = /^\n?([\da-f]{40,}) (\d*)$/.exec(field) ?? [];
    const changes = commits.at(-1)?.changes;
    const status = field.trim()[0];
    if (id)
      commits.push({
        id,
        at: Number(seconds) * 1000,
        subject: next(),
        body: next().slice(0, BODY_LENGTH),
        changes: [],
      });
    else if (status === 'R') changes?.push({ from: next(), path: next() });
    else if (status) changes?.push({ path: next(), deleted: status === 'D' });
  }
  return commits;
}

/** Enough to show a convention, for few tokens. */
const EXAMPLE_SUBJECTS = 6;

/** The newest subjects that people wrote: no merge's, revert's or bot's. */
export async function recentSubjects(checkout: Checkout, commit: string): Promise<string[]> {
  const options = ['--no-merges', `-${10 * EXAMPLE_SUBJECTS}`, '--format=%an%x00%s'];
  const lines = (await git(checkout, ['log', ...options, '--end-of-options', commit, '--'])).split('\n');
  const subjects = lines.filter((line) => !/\[bot\]\0|\0(Revert "|fixup! |$)/.test(line));
  return subjects.slice(0, EXAMPLE_SUBJECTS).map((line) => headline(line.slice(line.indexOf('\0') + 1), 200));
}
