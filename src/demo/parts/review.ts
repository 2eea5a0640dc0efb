import { type Actor, OffScript } from '../actor.ts';
import { passes, reads } from './craft.ts';

export async function playReview(reviewer: Actor): Promise<void> {
  const diff = await reviewer.syscalls('diff', { id: reviewer.story.goal }, 'I will start from the whole change.');
  if (!['percentOf(total, percent)', 'percentOf(total, rate)', 'CODES.get('].every((code) => diff.includes(code)))
    throw new OffScript('This is not the change that the story makes.');
  await reads(
    reviewer,
    'src/rules/10-discount.js',
    'Two things could go wrong: a fraction of a cent, and a code that a customer makes up.',
  );
  await passes(reviewer, null, 'Codes are in a Map, so "constructor" buys nothing. I will run the tests myself.');
  await reviewer.closes('The review found nothing: both percentages round, and unknown codes are ignored.');
}
