import { openSync } from 'node:fs';

/**
 * Descriptors that no child may inherit. node-pty leaves its masters open across exec, and Node cannot change that, so
 * a check would hold every agent's terminal open and could type in it.
 */
export const privateDescriptors = new Set<number>();

let nothing: number | undefined;

/** A child's `stdio` from 3 up, which puts /dev/null in the place of each private descriptor. */
export function maskedDescriptors(): (3 | 'ignore')[] {
  nothing ??= openSync('/dev/null', 'r');
  // execa takes any descriptor, though its types stop at 9.
  const mask = nothing as 3;
  const length = Math.max(2, ...privateDescriptors) - 2;
  return Array.from({ length }, (_, index) => (privateDescriptors.has(index + 3) ? mask : 'ignore'));
}
