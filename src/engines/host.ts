import type { Session } from '../protocol/agent.ts';
import type { UsageWindow } from '../protocol/budget.ts';
import type { Rule } from '../protocol/decision.ts';
import type { Outage } from '../protocol/supervision.ts';

export type PermissionPrompt = { rule: Rule; text: string; detail: string };
export type QuestionPrompt = { text: string; detail: string; options: string[] };

/** A `tentative` end may yet be put off by the user's own hooks. From a `final` one the agent cannot be sent back. */
export type TurnEnd = { text: string; background: boolean; stage?: 'tentative' | 'final' };

/** A tool call that ran to its end. One that was denied or interrupted is not reported. */
export type ToolEnd = {
  tool: string;
  /** The command line, if the tool is a shell. */
  command: string | null;
  /** What it printed, if it failed. */
  failure: string | null;
  /** It changed a file. */
  edited: boolean;
  bySubagent: boolean;
};

/** Spending is since the last report. Dollars are negative where they correct an estimate. */
export type Figures = { costUsd: number; tokens: number; contextPercent?: number | null; windows?: UsageWindow[] };

/** Something that the operator wrote. `isOrder` marks a goal's text, for the agent that it was given to. */
export type OwnWords = { id: string; text: string; isOrder?: boolean };

/** `reason` is the operator's own words, if they gave any. */
export type PermissionAnswer = { allowed: true } | { allowed: false; reason: string | null };

/**
 * What an engine reports about one agent, in words that belong to no engine. A returned string is for the model, and
 * carries the user's authority.
 */
export type Host = {
  /** `forgot` says that the conversation was cleared or compacted. */
  sessionStarted(session: Session, forgot: boolean): string | null;
  /** A turn has been taken out of the conversation, and with it the messages that have these ids. */
  mailForgotten(ids: string[]): Promise<void>;
  /** It is past any dialog, and can take a prompt, though it may have no conversation yet. */
  ready(): void;
  /** Whether a doorbell still has a reason. */
  hasMail(): boolean;
  /** Whether a prompt of ours still has something to carry: a task, or the operator's words. */
  hasWords(): boolean;
  /** The operator's own words that the agent has yet to be handed. With `all`, also those of a task that it has. */
  ownWords(all: boolean): OwnWords[];
  /** `typed` is the prompt, if the operator typed it. `woken` says that no prompt began the turn. */
  turnStarted(typed: string | null, woken: boolean): Promise<string | null>;
  /** Gives the reason to deny the call, or null. `writes` is the file that a file tool would change. */
  toolStarting(
    call: { tool: string; writes: string | null; bySubagent: boolean },
    dropped: AbortSignal,
  ): Promise<string | null>;
  /** Mail that is posted before this settles is announced with the tool's result. */
  toolEnded(end: ToolEnd): Promise<void>;
  toolsFinished(): string | null;
  /** A string sends the agent back. */
  turnEnded(end: TurnEnd): Promise<string | null>;
  turnCut(reason: string, detail: string): void;
  /** The turn has ended at a fault of the API or the account. */
  outage(outage: Outage): void;
  /** These two give null if the prompt closes first; `closed` tells the host that it has. */
  askPermission(prompt: PermissionPrompt, closed: AbortSignal): Promise<PermissionAnswer | null>;
  askQuestion(prompt: QuestionPrompt, closed: AbortSignal): Promise<string | null>;
  /** The engine has refused a call on its own judgement, and goes on. Says whether the operator overruled that. */
  refused(prompt: PermissionPrompt): Promise<boolean>;
  /** Null withdraws it. */
  needsPane(text: string | null): void;
  measured(figures: Figures): void;
  /** Whether one response could reach a budget's cap, so that each should be counted before it is acted on. */
  isNearCap(): boolean;
  /** It goes from one response to the next with no hook between, at which a halt could hold it. */
  ranOn(): void;
  /** Settles when the agent may make a model request. */
  untilAllowed(dropped: AbortSignal): Promise<void>;
  /** The engine has finished with a turn, or taken one up, beyond what its hooks say. */
  stirred(): void;
};
