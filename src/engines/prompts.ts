// Every prompt of ours begins with one of these fixed lines, since a leading `!` or `/` would run a command. The exact
// text goes by hook. Only the operator's own words may follow the line.

export const WORDS_PROMPT = 'I have written to you through nexus. My words are attached.';

/** For an engine that has no doorbell, or one that cannot be rung. */
export const MAIL_PROMPT = '[NEXUS] This is a doorbell, and not the operator.';

/** For words that reach an agent in mid-turn, and that a hook has carried or is about to. */
export const ASIDE_PROMPT = 'These are my words, which nexus also attaches.';

/** Ends a prompt that quotes the operator. A box may show only the end of a long one. */
export const END_OF_WORDS = '(End of my words.)';

export function taskPrompt(task: string): string {
  return `Do task ${task}. Its text is attached.`;
}

/** A program that lags can take a line and its retry for one prompt. */
export function isOurPrompt(prompt: string): boolean {
  if (prompt.trimEnd().endsWith(END_OF_WORDS)) return true;
  const rest = prompt
    .replaceAll(WORDS_PROMPT, '')
    .replaceAll(MAIL_PROMPT, '')
    .replace(/Do task t\d+\. Its text is attached\./g, '');
  return rest !== prompt && rest.trim() === '';
}
