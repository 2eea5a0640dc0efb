import { type Actor, OffScript } from '../actor.ts';
import { passes, reads } from './craft.ts';

/** The goal's gate, which the supervisor starts once the boss has closed. It approves only what the script knows. */
export async function playReview(reviewer: Actor): Promise<void> {
  // Its task comes as mail, which it reads before its first line.
  await reviewer.cue();
  if (reviewer.story.entries('task.amended').some(({ task }) => task === reviewer.story.goal))
    throw new OffScript('The goal was amended, and I cannot judge the work by your words.');
  const diff = await reviewer.syscalls(
    'diff',
    { id: reviewer.story.goal },
    'The supervisor wants my verdict. First, the whole change.',
  );
  if (!['percentOf(total, percent)', 'percentOf(total, rate)', 'CODES.get('].every((code) => diff.includes(code)))
    throw new OffScript('This is not the change that the story makes.');
  await reads(
    reviewer,
    'src/rules/10-discount.js',
    'Two things could go wrong: a fraction of a cent, and a code that a customer makes up.',
  );
  await passes(reviewer, null, 'Codes are in a Map, so "constructor" buys nothing. I will run the tests myself.');
  const notes = 'Both percentages round, and unknown codes are ignored.';
  await reviewer.syscalls('review', { verdict: 'approve', notes }, 'Neither goes wrong. I approve this commit.');
  await reviewer.closes(`The review found nothing. ${notes}`);
}
