/**
 * A request that is rejected on purpose. `code` is for programs and tests, and never changes. The message gives the
 * cause and the remedy, and is shown unchanged.
 */
export class Refusal extends Error {
  override readonly name = 'Refusal';
  readonly code: string;
  /** The message's two parts, if they were given separately. `doctor` reports each on its own. */
  readonly parts: [problem: string, remedy: string] | null;

  constructor(code: string, message: string | [problem: string, remedy: string]) {
    super([message].flat().join(' '));
    this.parts = Array.isArray(message) ? message : null;
    this.code = code;
  }
}

export function codeOf(error: unknown): string {
  return error instanceof Refusal ? error.code : 'failed';
}

export function messageOf(error: unknown): string {
  return error instanceof Error ? error.message : String(error);
}
