import { setTimeout as delay } from 'node:timers/promises';
import * as z from 'zod';
import type { Host, Launch, PermissionPrompt } from '../engine.ts';
import { addedHooks, addedRules } from './added-settings.ts';
import { addingRules, type Suggestions, suggestedRules } from './rules.ts';
import { warningIn } from './screen.ts';
import { describePermission, type ToolCall } from './tools.ts';
import { settingsAt } from './user-settings.ts';

const Questions = z.object({
  questions: z.array(
    z.object({
      question: z.string(),
      options: z.array(z.object({ label: z.string(), description: z.string().default('') })).default([]),
    }),
  ),
});

const DIALOG_PATIENCE_MS = 500;
const LOOK_MS = 20;

/** What Claude Code suggests with a permission prompt, and its permission mode. */
type Asking = { suggestions: Suggestions; mode?: string };

type Open = { call: ToolCall; closer: AbortController; since: number };
type Verdict =
  { behavior: 'allow'; updatedInput?: object; updatedPermissions?: object[] } | { behavior: 'deny'; message: string };

/**
 * Tracks one agent's permission prompts and questions. Each can be answered in the dashboard or in
 * the agent's pane. Claude Code reports no answer in the pane, so we infer it from later events.
 */
export class Dialogs {
  readonly #host: Host;
  readonly #launch: Launch;
  readonly #screen: () => string;
  readonly #open = new Set<Open>();

  constructor(host: Host, launch: Launch, screen: () => string) {
    this.#host = host;
    this.#launch = launch;
    this.#screen = screen;
  }

  get count(): number {
    return this.#open.size;
  }

  /** Asks the operator about a tool call. Returns null if they answered in the agent's pane instead. */
  async ask(call: ToolCall, hungUp: AbortSignal, asking: Asking = { suggestions: [] }): Promise<Verdict | null> {
    const open = { call, closer: new AbortController(), since: Date.now() };
    this.#open.add(open);
    const closed = AbortSignal.any([hungUp, open.closer.signal]);
    try {
      return await (call.tool === 'AskUserQuestion'
        ? this.#questions(call, closed)
        : this.#permission(call, asking, closed));
    } finally {
      this.#open.delete(open);
    }
  }

  /** Closes the dialog of a tool call that has run. Ignores `answers`, which Claude Code adds. */
  ran({ tool, input: { answers: _answers, ...input } }: ToolCall): void {
    const match = [...this.#open].find(
      ({ call }) => call.tool === tool && JSON.stringify(call.input) === JSON.stringify(input),
    );
    match?.closer.abort();
  }

  /** Closes the only open dialog if work resumed after a key press, since the operator answered in the pane. */
  workResumed(lastKeyAt: number): void {
    const [only, other] = this.#open;
    if (only && !other && lastKeyAt >= only.since) only.closer.abort();
  }

  closeAll(): void {
    for (const { closer } of this.#open) closer.abort();
  }

  async #permission(call: ToolCall, asking: Asking, closed: AbortSignal): Promise<Verdict | null> {
    if (await this.#staysInSandbox(call)) return { behavior: 'allow' };
    const answer = await this.#host.askPermission(await this.#prompt(call, asking, closed), closed);
    if (!answer) return null;
    if (!answer.allowed) return { behavior: 'deny', message: answer.message };
    const { rules = [], command } = answer;
    return {
      behavior: 'allow',
      // Echo the input when approving a plan, or Claude Code keeps the plan's dialog open.
      updatedInput: command ? { ...call.input, command } : call.tool === 'ExitPlanMode' ? call.input : undefined,
      ...(rules.length > 0 && { updatedPermissions: addingRules(rules, this.#launch.top) }),
    };
  }

  /**
   * Even in its sandbox, Claude Code asks about a command that it cannot parse, such as a loop. The sandbox holds that
   * too. So only a command that the operator's own rules or hooks may be about is left for them.
   */
  async #staysInSandbox({ tool, input: { command, dangerouslyDisableSandbox } }: ToolCall): Promise<boolean> {
    const launch = this.#launch;
    if (!launch.sandbox || tool !== 'Bash' || typeof command !== 'string' || dangerouslyDisableSandbox) return false;
    const layers = settingsAt(launch.cwd, launch.env);
    const isOverruled = layers.some(
      ({ scope, sandbox }) =>
        scope === 'managed' && (sandbox.enabled === false || sandbox.autoAllowBashIfSandboxed === false),
    );
    const theirs = [...layers.map(({ permissions }) => permissions), addedRules(launch)].flatMap(({ ask, deny }) => [
      ...ask,
      ...deny,
    ]);
    const excluded = layers.flatMap(({ sandbox }) => sandbox.excludedCommands.map((each) => `Bash(${each})`));
    if (
      isOverruled ||
      [...theirs, ...excluded, ...launch.disallowedTools].some((rule) => rule === 'Bash' || mayMatch(rule, command))
    )
      return false;
    const hasHooks = [launch.hooks, addedHooks(launch), ...layers.map(({ hooks }) => hooks)].some(
      (hooks) => 'PreToolUse' in hooks,
    );
    return !hasHooks || /can't be checked/.test(await this.#warningAbout(command));
  }

  async #prompt(call: ToolCall, { suggestions, mode }: Asking, closed: AbortSignal): Promise<PermissionPrompt> {
    const prompt = describePermission(call, this.#launch.top);
    const { command, dangerouslyDisableSandbox } = call.input;
    const patterns = dangerouslyDisableSandbox ? undefined : suggestedRules(suggestions, this.#launch.top);
    if (call.tool !== 'Bash' || typeof command !== 'string')
      return {
        ...prompt,
        patterns,
        isAllowedBy: async (rules) => patterns?.every((rule) => rules.includes(rule)) === true,
      };
    // Claude Code suggests nothing if no rule would help: it cannot check the command, or was told to ask about it.
    if (dangerouslyDisableSandbox || suggestions.length === 0) {
      const warning = await this.#warningAbout(command);
      return {
        ...prompt,
        detail: [warning && `Claude Code warns: ${warning}`, prompt.detail].filter(Boolean).join('\n'),
      };
    }
    const isAllowedBy = async (rules: string[], fresh: string[]): Promise<boolean> =>
      fresh.some((rule) => mayMatch(rule, command)) &&
      (await import('./matcher.ts')).wouldAllow(this.#launch, { command, cwd: call.cwd, mode }, rules, closed);
    return { ...prompt, patterns, shell: { command, cwd: call.cwd }, isAllowedBy };
  }

  /** The warning is only in the dialog, which Claude Code draws while its hook runs. */
  async #warningAbout(command: string): Promise<string> {
    for (let waited = 0; waited < DIALOG_PATIENCE_MS; waited += LOOK_MS) {
      const warning = warningIn(this.#screen(), command);
      if (warning !== null) return warning;
      await delay(LOOK_MS);
    }
    return '';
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

/** Lets the operator overrule tool calls that Claude Code's `auto` permission mode denied. */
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
    const detail = [
      `Its reason: ${reason}`,
      'The tool call was denied, and the agent has moved on. Answer yes to allow this call once.',
      prompt.detail,
    ];
    this.#host.refused({ ...prompt, detail: detail.filter(Boolean).join('\n') }).then((overruled) => {
      // If the operator also denies the call, keep its key so that they are not asked again.
      if (!overruled) return;
      this.#asked.delete(key);
      this.#overruled.add(key);
    }, console.error);
  }

  /** Whether the operator has allowed this exact call. Each approval is used only once. */
  takeYes(call: ToolCall): boolean {
    return this.#overruled.size > 0 && this.#overruled.delete(keyOf(describePermission(call, this.#worktree), call));
  }
}

/** Identifies a tool call. Ignores a Bash call's description, which the model rewords. */
function keyOf({ text }: PermissionPrompt, { tool, input }: ToolCall): string {
  return JSON.stringify([text, tool === 'Bash' ? null : input]);
}

/** A quick test that saves asking Claude Code: a Bash rule can match only a command that has its first word. */
function mayMatch(rule: string, command: string): boolean {
  const word = /^Bash\(([\w./=-]*)/.exec(rule)?.[1];
  return word !== undefined && command.includes(word);
}
