/** A request that is turned down on purpose. Its message gives the cause and the remedy, and is shown as it is. */
export class Refusal extends Error {
  override readonly name = 'Refusal';
}

export function messageOf(error: unknown): string {
  return error instanceof Error ? error.message : String(error);
}
