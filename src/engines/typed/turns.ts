import { join } from 'node:path';
import * as z from 'zod';
import type { Session } from '../../protocol/agent.ts';
import { mailIn } from '../../protocol/mail.ts';
import { headline } from '../../protocol/text.ts';
import { readIfPresent, writeWhole } from '../../system/files.ts';
import { parseJson } from '../../system/json-file.ts';
import type { Host, Launch, PermissionPrompt } from '../engine.ts';
import { context, dialogNotice, guardFailed, INTERRUPTED, joined, output } from '../hooks.ts';
import { resetIn } from '../outages.ts';
import { isOurPrompt, MAIL_PROMPT } from '../prompt-box.ts';
import type { Call, Dialect, Signal } from './dialect.ts';
import type { Ledger } from './ledger.ts';

const CUT = '[NEXUS] A turn was cut short, and is gone from this conversation.';

/** The file in the agent's folder that keeps the operator's prompts for its next process. */
const TYPED_FILE = 'typed.json';
const Typed = z.array(z.string()).catch([]);

type Agent = Pick<Launch, 'name' | 'folder' | 'session'> & Pick<Session, 'engine'>;

/** Answers one process's hooks. Enforces budgets by delaying the hook before a model request. */
export class Turns {
  open = false;
  readonly #agent: Agent;
  readonly #host: Host;
  readonly #dialect: Dialect;
  readonly #ledger: Ledger;
  /** Text that we attached to prompts, kept until the model acts, since Esc can drop the turn. */
  #unheard: string | null = null;
  /** The operator's recent prompts, kept to resend if the engine drops an interrupted turn. */
  #typed: string[];
  #session: Session | null = null;

  constructor(agent: Agent, host: Host, dialect: Dialect, ledger: Ledger) {
    this.#agent = agent;
    this.#host = host;
    this.#dialect = dialect;
    this.#ledger = ledger;
    this.#typed = Typed.parse(parseJson(readIfPresent(join(agent.folder, TYPED_FILE)) ?? ''));
    // A conversation that ended before its first response cannot be resumed, so that turn is gone too.
    if (!agent.session && this.#typed.length > 0) ledger.rewound = true;
  }

  async answer(event: string, signal: Signal, hungUp: AbortSignal): Promise<object> {
    this.#ledger.read();
    this.#ledger.unhooked = 0;
    if (signal.type === 'prompt' || signal.type === 'result') this.#ledger.said = null;
    switch (signal.type) {
      case 'session': {
        const { id, transcript, forgot, preface = null } = signal;
        this.#session = { id, transcript, engine: this.#agent.engine };
        return context(event, joined(preface, this.#host.sessionStarted(this.#session, forgot)));
      }
      case 'prompt':
        return context(event, await this.#prompt(signal.text, hungUp));
      case 'call': {
        this.open = true;
        this.#unheard = null;
        const reason = await this.#guard(signal.call, hungUp);
        return reason ? this.#dialect.denial(`[NEXUS] ${reason}`) : {};
      }
      case 'permission':
        return this.#permission(event, signal.prompt, hungUp);
      case 'dialog':
        this.#host.needsPane(dialogNotice(this.#agent.name, signal.text));
        return {};
      case 'result': {
        const { end, exitOf } = signal;
        const failure = exitOf ? await this.#ledger.takeExit(exitOf) : undefined;
        // The transcript has a denied command's exit only at times, so the hook's text is the one that repeats.
        await this.#host.toolEnded({ ...end, failure: failure === null ? null : (end.failure ?? failure ?? null) });
        await this.#host.untilAllowed(hungUp);
        const text = hungUp.aborted ? null : this.#host.toolsFinished();
        // A verdict has stopped the agent, so hold back the request until its process ends.
        if (this.#host.isTurnOver()) await this.#host.untilAllowed(hungUp);
        return context(event, text);
      }
      case 'stop':
        return this.#stop(signal.text, hungUp);
      case 'interrupt':
        this.interrupted();
        return {};
      case 'other':
        return {};
    }
  }

  endIfFailed(failure = this.#ledger.takeFailure()): boolean {
    if (!failure) return false;
    this.open = false;
    const { cause, message } = failure;
    const resetsAt = cause === 'limit' ? resetIn(message, Date.now()) : null;
    if (cause) this.#host.outage({ cause, detail: headline(message, 500), resetsAt });
    else this.#host.turnCut('stopped at an API error', message);
    return true;
  }

  interrupted(): void {
    if (!this.open) return;
    this.open = false;
    this.#host.turnCut(INTERRUPTED, '');
  }

  async #prompt(prompt: string, hungUp: AbortSignal): Promise<string | null> {
    this.open = true;
    this.#ledger.takeFailure();
    if (this.#ledger.rewound) await this.#makeUpForRewind();
    else this.#keepTyped([]);
    if (!isOurPrompt(prompt)) this.#keepTyped([...this.#typed, prompt]);
    const isRing = prompt.trim() === MAIL_PROMPT;
    const text = await this.#host.turnStarted(isOurPrompt(prompt) ? null : prompt, isRing);
    this.#unheard = joined(this.#unheard, text);
    await this.#host.untilAllowed(hungUp);
    if (hungUp.aborted) {
      // The interrupt may have arrived before we recorded the turn's start, so report the interrupt again.
      this.open = true;
      this.interrupted();
    }
    return this.#unheard;
  }

  #keepTyped(typed: string[]): void {
    if (this.#dialect.forgottenMail && typed.length + this.#typed.length > 0)
      writeWhole(join(this.#agent.folder, TYPED_FILE), JSON.stringify(typed));
    this.#typed = typed;
  }

  /** Resends the task, mail and prompts that the model lost when the engine removed a turn. */
  async #makeUpForRewind(): Promise<void> {
    const { transcript } = this.#ledger;
    const gone = (transcript && (await this.#dialect.forgottenMail?.(transcript))) || [];
    const attached = mailIn(this.#unheard ?? '');
    await this.#host.mailForgotten(gone.filter((id) => !attached.includes(id)));
    this.#ledger.rewound = false;
    const texts = [
      this.#session && this.#host.sessionStarted(this.#session, true),
      gone.length > 0 && `${CUT} That turn's file changes remain, and its mail (${gone.join(', ')}) is sent again.`,
      ...this.#typed.map(
        (text) => `${CUT} The operator had typed this, and may have changed their mind since:\n${text}`,
      ),
    ];
    this.#unheard = joined(
      ...texts.map((text) => (text && !this.#unheard?.includes(text) ? text : null)),
      this.#unheard,
    );
  }

  async #stop(all: string, hungUp: AbortSignal): Promise<object> {
    if (!this.open) return {};
    await this.#ledger.caughtUp();
    if (this.endIfFailed()) return {};
    // The hook may give all of the turn's text, but only the last response is the result.
    const { said } = this.#ledger;
    const text = said && all.endsWith(said) ? said : all;
    const stage = this.#dialect.sendsBack ? undefined : 'final';
    this.#unheard = null;
    this.#keepTyped([]);
    const reason = await this.#host.turnEnded({ text, background: false, stage });
    this.open = reason !== null;
    if (reason === null) return {};
    await this.#host.untilAllowed(hungUp);
    if (hungUp.aborted) this.interrupted();
    return { decision: 'block', reason };
  }

  /** Returns why a tool call is denied, or null to let the operator's permissions decide. Errors deny the call. */
  async #guard({ tool, writes, barred }: Call, hungUp: AbortSignal): Promise<string | null> {
    try {
      for (const path of writes.length > 0 ? writes : [null]) {
        const reason = await this.#host.toolStarting({ tool, writes: path, bySubagent: false }, hungUp);
        if (reason) return reason;
      }
      return barred;
    } catch (error) {
      return guardFailed(error);
    }
  }

  async #permission(hookEventName: string, prompt: PermissionPrompt, hungUp: AbortSignal): Promise<object> {
    const answer = await this.#host.askPermission(prompt, hungUp);
    if (!answer) return {};
    return output(hookEventName, {
      decision: answer.allowed ? { behavior: 'allow' } : { behavior: 'deny', message: answer.message },
    });
  }
}
