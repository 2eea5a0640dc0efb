import { expect } from 'vitest';

/** For `toThrow`: a refusal with that code, whose message has each of these facts. */
export function refusal(code: string, ...facts: string[]) {
  const message = expect.toSatisfy((text) => facts.every((fact) => text.includes(fact)), `to name ${facts.join(', ')}`);
  return expect.objectContaining({ name: 'Refusal', code, message });
}
