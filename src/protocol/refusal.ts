/**
 * A request that is rejected on purpose. `code` is for programs and tests, and never changes. The message gives the
 * cause and the remedy, and is shown unchanged.
 */
export class Refusal extends Error {
  override readonly name = 'Refusal';
  readonly code: string;

  constructor(code: string, message: string) {
    super(message);
    this.code = code;
  }
}

/** A refusal's code, or `failed` for any other error. */
export function codeOf(error: unknown): string {
  return error instanceof Error && error.name === 'Refusal' && 'code' in error ? String(error.code) : 'failed';
}

export function messageOf(error: unknown): string {
  return error instanceof Error ? error.message : String(error);
}
