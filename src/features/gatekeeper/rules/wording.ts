/** Words that any two briefs share, whatever they are about. */
const COMMON = new Set(
  `the and for with that this from are was were has have not but its can will should would into than then when which
  our all any out does add use make fix`.split(/\s+/),
);

/** From here on two texts are worth showing side by side. It decides nothing. */
export const ALIKE = 0.4;

/** The share of their telling words that two texts have in common, from 0 to 1. */
export function likeness(one: string, two: string): number {
  const [a, b] = [wordsOf(one), wordsOf(two)];
  return (2 * [...a].filter((word) => b.has(word)).length) / (a.size + b.size || 1);
}

function wordsOf(text: string): Set<string> {
  const words = text.toLowerCase().match(/[\p{L}\p{N}]{3,}/gu) ?? [];
  return new Set(
    words.filter((word) => !COMMON.has(word)).map((word) => word.replace(/(?<=.{3})(?:ing|ed|es|e|s)$/, '')),
  );
}
