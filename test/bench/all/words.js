const SYLLABLES = 'ba con de fi gu ha jo ker li mo nu pre qua ro sen ta ul vi wex zo é 模'.split(' ');

/** Each run has other inputs, so that the product cannot be tuned to them. `SEED` repeats a run's. */
export const seed = Number(process.env.SEED) || 1 + (Date.now() % 1_000_000);

let state = seed;

export function random(below) {
  state = (state * 48271) % 2147483647;
  return state % below;
}

export function sentence(words = 4 + random(12)) {
  const word = () => Array.from({ length: 1 + random(3) }, () => SYLLABLES[random(SYLLABLES.length)]).join('');
  return `${Array.from({ length: words }, word).join(' ')}.`;
}
