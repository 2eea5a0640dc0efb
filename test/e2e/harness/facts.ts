// Patterns for `toMatch`, so that a story asserts the facts in a text (ids, names, paths, numbers) and not its wording.

/** Matches a text that has each of these facts, in this order. */
export function inOrder(...facts: string[]): RegExp {
  return new RegExp(facts.map(escaped).join('.*'), 's');
}

/** Matches the answer to a syscall that succeeded, if the answer has these facts in any order. */
export function accepted(...facts: string[]): RegExp {
  return marked('[NEXUS:OK]', facts);
}

/** Matches the answer to a syscall that was refused. An agent is not told the refusal's code, so facts must identify it. */
export function refused(...facts: string[]): RegExp {
  return marked('[NEXUS:ERR]', facts);
}

function marked(mark: string, facts: string[]): RegExp {
  return new RegExp(`^${escaped(mark)}${facts.map((fact) => `(?=.*${escaped(fact)})`).join('')}`, 's');
}

function escaped(text: string): string {
  return text.replace(/[\\^$.*+?()[\]{}|]/g, '\\$&');
}
