import { openSync } from 'node:fs';

/**
 * File descriptors that children must not inherit. node-pty leaves its PTY masters open across exec, so a check could
 * otherwise type into every agent's terminal.
 */
export const privateDescriptors = new Set<number>();

let nothing: number | undefined;

/** The `stdio` entries from 3 up that replace each private descriptor with /dev/null in a child. */
export function maskedDescriptors(): (3 | 'ignore')[] {
  nothing ??= openSync('/dev/null', 'r');
  // execa takes any descriptor, though its types stop at 9.
  const mask = nothing as 3;
  const length = Math.max(2, ...privateDescriptors) - 2;
  return Array.from({ length }, (_, index) => (privateDescriptors.has(index + 3) ? mask : 'ignore'));
}
