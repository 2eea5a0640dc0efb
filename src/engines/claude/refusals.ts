import type { Host, PermissionPrompt } from '../host.ts';
import { describePermission, type ToolCall } from './tools.ts';

/** The calls that auto mode has refused one agent. It goes on, as in plain `claude`, while the operator is asked. */
export class Refusals {
  readonly #host: Host;
  readonly #worktree: string;
  readonly #asked = new Set<string>();
  readonly #overruled = new Set<string>();

  constructor(host: Host, worktree: string) {
    this.#host = host;
    this.#worktree = worktree;
  }

  report(call: ToolCall, reason: string): void {
    const prompt = describePermission(call, this.#worktree);
    const key = keyOf(prompt, call);
    if (this.#asked.has(key)) return;
    this.#asked.add(key);
    const detail = [`Its reason: ${reason}`, 'The agent has gone on. A yes lets it make this call.', prompt.detail];
    this.#host.refused({ ...prompt, detail: detail.filter(Boolean).join('\n') }).then((overruled) => {
      // A no stands, so the operator is not asked about that call again.
      if (!overruled) return;
      this.#asked.delete(key);
      this.#overruled.add(key);
    }, console.error);
  }

  /** Whether the operator has allowed just this call. A yes is good for one. */
  takeYes(call: ToolCall): boolean {
    return this.#overruled.size > 0 && this.#overruled.delete(keyOf(describePermission(call, this.#worktree), call));
  }
}

/** A model words a command's description anew each time. For another tool, the yes was to all of its input. */
function keyOf({ text }: PermissionPrompt, { tool, input }: ToolCall): string {
  return JSON.stringify([text, tool === 'Bash' ? null : input]);
}
