import type { Loosening } from '../../protocol/decision.ts';
import { sha256 } from '../../system/digest.ts';

/** Records a setting that is looser than its default, and returns whether the operator has approved it. */
export type Allows = (loosening: Loosening) => boolean;

export function digestOf(value: unknown): string {
  return sha256(JSON.stringify(value));
}
