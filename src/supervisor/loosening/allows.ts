import type { Loosening } from '../../protocol/decision.ts';
import { sha256 } from '../../system/digest.ts';

/** Notes a loosening, and says whether the operator has approved it. */
export type Allows = (loosening: Loosening) => boolean;

export function digestOf(value: unknown): string {
  return sha256(JSON.stringify(value));
}
