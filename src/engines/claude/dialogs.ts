import * as z from 'zod';
import type { Host } from '../host.ts';
import { describePermission, type ToolCall } from './tools.ts';

const Questions = z.object({
  questions: z.array(
    z.object({
      question: z.string(),
      options: z.array(z.object({ label: z.string(), description: z.string().default('') })).default([]),
    }),
  ),
});

type Open = { call: ToolCall; closer: AbortController; since: number };
type Verdict = { behavior: 'allow'; updatedInput?: object } | { behavior: 'deny'; message: string };

/**
 * One agent's permission and question dialogs. Each shows in its pane and waits in Needs you at once, and the first
 * answer wins. Claude Code does not say when the pane's did, so that is inferred from what happens next.
 */
export class Dialogs {
  readonly #host: Host;
  readonly #worktree: string;
  readonly #open = new Set<Open>();

  constructor(host: Host, worktree: string) {
    this.#host = host;
    this.#worktree = worktree;
  }

  get count(): number {
    return this.#open.size;
  }

  /** Null if it was settled in the pane. */
  async ask(call: ToolCall, hungUp: AbortSignal): Promise<Verdict | null> {
    const open = { call, closer: new AbortController(), since: Date.now() };
    this.#open.add(open);
    const closed = AbortSignal.any([hungUp, open.closer.signal]);
    try {
      return await (call.tool === 'AskUserQuestion' ? this.#questions(call, closed) : this.#permission(call, closed));
    } finally {
      this.#open.delete(open);
    }
  }

  /** The call has run, so its dialog is gone. The answers to a question are added to its input. */
  ran({ tool, input: { answers: _answers, ...input } }: ToolCall): void {
    const match = [...this.#open].find(
      ({ call }) => call.tool === tool && JSON.stringify(call.input) === JSON.stringify(input),
    );
    match?.closer.abort();
  }

  /** Work that goes on after a key means that the only dialog was answered in the pane, long before its tool may end. */
  workResumed(lastKeyAt: number): void {
    const [only, other] = this.#open;
    if (only && !other && lastKeyAt >= only.since) only.closer.abort();
  }

  closeAll(): void {
    for (const { closer } of this.#open) closer.abort();
  }

  async #permission(call: ToolCall, closed: AbortSignal): Promise<Verdict | null> {
    const answer = await this.#host.askPermission(describePermission(call, this.#worktree), closed);
    if (!answer) return null;
    // A plan's dialog stays open on a bare yes.
    if (answer.allowed)
      return { behavior: 'allow', updatedInput: call.tool === 'ExitPlanMode' ? call.input : undefined };
    return {
      behavior: 'deny',
      message: `The operator said no${answer.reason ? `: ${answer.reason}` : '. Do not try it another way.'}`,
    };
  }

  async #questions(call: ToolCall, closed: AbortSignal): Promise<Verdict | null> {
    const answers: Record<string, string> = {};
    for (const { question, options } of Questions.parse(call.input).questions) {
      const detail = options.map(({ label, description }) => `${label}: ${description}`).join('\n');
      const answer = await this.#host.askQuestion(
        { text: question, detail, options: options.map(({ label }) => label) },
        closed,
      );
      if (answer === null) return null;
      answers[question] = answer;
    }
    return { behavior: 'allow', updatedInput: { ...call.input, answers } };
  }
}
