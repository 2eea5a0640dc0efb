import { expect } from 'vitest';

/** Matches a text that has each of these facts, in any order. Tests name facts, so that a message can be reworded. */
export function naming(...facts: (string | RegExp)[]) {
  const has = (text: string, fact: string | RegExp) => (fact instanceof RegExp ? fact.test(text) : text.includes(fact));
  const hasAll = (text: unknown) => typeof text === 'string' && facts.every((fact) => has(text, fact));
  return expect.toSatisfy(hasAll, `to name ${facts.join(', ')}`);
}

/** For `toThrow`: a refusal with that code, whose message has each of these facts. */
export function refusal(code: string, ...facts: (string | RegExp)[]) {
  return expect.objectContaining({ name: 'Refusal', code, message: naming(...facts) });
}
