import type { Progress } from '../../protocol/view.ts';
import { isWithin } from '../../system/files.ts';
import type { Host, Launch, TurnEnd } from '../engine.ts';
import { context, denial, dialogNotice, guardFailed, INTERRUPTED, joined, output, shortToolName } from '../hooks.ts';
import { MAIL_PROMPT, WORDS_PROMPT } from '../prompt-box.ts';
import { Attachments } from './attachments.ts';
import { isAutoMemory } from './auto-memory.ts';
import { Dialogs, Refusals } from './dialogs.ts';
import { bellPaths } from './doorbell.ts';
import { isListed } from './launch.ts';
import { outageOf, type Payload, toolEndOf } from './payload.ts';
import { Todos } from './todos.ts';
import { type ToolCall, writtenPath } from './tools.ts';
import { Words } from './words.ts';

/** Subagents may not call these tools, which read the main agent's mail or end its work. */
const MAIN_AGENT_ONLY = /^mcp__nexus__(inbox|wait|give-up|hand-over|review|ask|reload|mcp)$/;

const NOT_YOUR_MEMORY =
  "This file is the operator's own memory, which you may only read. Put what the team should remember under MEMORY HANDOFF in your final message.";

/**
 * Claude Code submits queued wake-up prompts as one batch, within this time. If we block the first,
 * none of them starts a turn, so we must block the rest too.
 */
const BATCH_MS = 500;

export class Hooks {
  readonly dialogs: Dialogs;
  readonly stops: Stops;
  readonly words: Words;
  readonly attachments: Attachments;
  inTurn = false;
  readonly #host: Host;
  readonly #launch: Launch;
  readonly #refusals: Refusals;
  readonly #todos = new Todos();
  /** Descriptions of the monitors that the agent started. Any other monitor belongs to a plugin, and never ends. */
  readonly #monitors = new Set<unknown>();
  /** Text that our hook attached to a prompt, kept until the model acts on it. */
  #unheard: string | null = null;
  /** Text to attach again, because Esc removed its prompt before the model answered. */
  #takenBack: string | null = null;
  /** The mail that came with the last prompt. Esc takes it back too, as long as `#unheard` is set. */
  #unheardMail: string[] = [];
  #blockedAt = 0;

  constructor(host: Host, launch: Launch, screen: () => string) {
    this.#host = host;
    this.#launch = launch;
    this.dialogs = new Dialogs(host, launch, screen);
    this.#refusals = new Refusals(host, launch.top);
    this.words = new Words(host, launch);
    this.attachments = new Attachments(launch.folder, launch.remote);
    this.stops = new Stops(host, launch.env);
  }

  /** How much longer wake-up prompts are blocked, after we blocked the first of a batch. */
  get deafMs(): number {
    const since = Math.abs(Date.now() - this.#blockedAt);
    return Math.max(0, BATCH_MS - since);
  }

  /** Ends a turn that one of the operator's hooks stopped. None of our hooks fires in that case. */
  stayedIdle(): void {
    if (this.inTurn) this.#interrupted('was stopped by one of your Claude Code hooks. Its pane says why');
  }

  async answer(payload: Payload, hungUp: AbortSignal): Promise<object> {
    const event = payload.hook_event_name;
    const call = { tool: payload.tool_name, input: payload.tool_input, cwd: payload.cwd };
    const bySubagent = payload.agent_id !== undefined;
    const watchPaths = bellPaths(this.#launch.folder);
    this.words.collect();
    switch (event) {
      case 'SessionStart': {
        const session = { id: payload.session_id, transcript: payload.transcript_path };
        const forgot = payload.source === 'clear' || payload.source === 'compact';
        if (forgot && !bySubagent) this.words.forgotten();
        const text = bySubagent ? null : joined(this.#launch.identity, this.#host.sessionStarted(session, forgot));
        return output(event, { watchPaths, additionalContext: text ?? undefined });
      }
      case 'CwdChanged':
        // After a `cd`, Claude Code stops watching the files that wake it, so list them again.
        return output(event, { watchPaths });
      case 'UserPromptSubmit':
        return bySubagent ? {} : this.#prompt(payload.prompt, hungUp);
      case 'PreToolUse': {
        if (call.tool === 'Monitor') this.#monitors.add(call.input.description);
        const reason = await this.#guard(call, bySubagent, hungUp);
        if (reason) return denial(`[NEXUS] ${reason}`);
        if (!bySubagent) this.#progressed(this.#todos.before(call));
        return this.#refusals.takeYes(call) ? output(event, { permissionDecision: 'allow' }) : {};
      }
      case 'PermissionDenied':
        this.#refusals.report(call, payload.reason ?? '');
        return {};
      case 'PermissionRequest': {
        const asking = { suggestions: payload.permission_suggestions, mode: payload.permission_mode };
        const decision = await this.dialogs.ask(call, hungUp, asking);
        return decision ? output(event, { decision }) : {};
      }
      case 'PostToolUse':
      case 'PostToolUseFailure':
        this.dialogs.ran(call);
        if (event === 'PostToolUse' && !bySubagent)
          this.#progressed(this.#todos.after(call, payload.tool_response?.task?.id));
        if (!payload.is_interrupt) await this.#host.toolEnded(toolEndOf(payload));
        return {};
      case 'PostToolBatch': {
        if (bySubagent) return {};
        const text = this.#host.toolsFinished();
        if (!this.#host.isTurnOver()) return context(event, text);
        this.inTurn = false;
        return { continue: false, stopReason: 'nexus: your verdict was recorded, which ended that turn.' };
      }
      case 'Stop': {
        this.#unheard = null;
        const background = payload.background_tasks.some(
          ({ type, description }) => type !== 'monitor' || this.#monitors.has(description),
        );
        if (!background) this.dialogs.closeAll();
        const end = { text: payload.last_assistant_message ?? '', background };
        const text = await this.stops.stopping(end, payload.stop_hook_active);
        this.inTurn = text !== null;
        if (text !== null && hungUp.aborted) this.#interrupted();
        return context(event, text);
      }
      case 'Interrupt':
        if (!bySubagent) this.#interrupted();
        return {};
      case 'StopFailure': {
        if (bySubagent) return {};
        this.#unheard = null;
        this.inTurn = false;
        this.stops.cancel();
        const message = payload.last_assistant_message ?? String(payload.error);
        const outage = outageOf(payload.error, message, Date.now());
        if (outage) this.#host.outage(outage);
        else this.#host.turnCut(`stopped at an API error (${payload.error})`, message);
        return {};
      }
      case 'Notification':
        if (payload.notification_type === 'idle_prompt') this.stops.spin(false);
        // Send the operator to the pane for dialogs that we cannot answer, like an MCP form.
        if (
          /^(elicitation_\w*dialog|permission_prompt)$/.test(payload.notification_type ?? '') &&
          this.dialogs.count === 0
        ) {
          this.#host.needsPane(dialogNotice(this.#launch.name, payload.message));
        }
        return {};
      case 'ConfigChange': {
        // Block the reload, or an agent's edit to its settings would apply without approval.
        const { top, projectRoot } = this.#launch;
        const inWorktree = top !== projectRoot && isWithin(payload.file_path ?? top, top);
        return inWorktree
          ? {
              decision: 'block',
              reason: 'Settings edited in a worktree apply only after the operator has approved them.',
            }
          : {};
      }
      default:
        return {};
    }
  }

  async #prompt(prompt: string, hungUp: AbortSignal): Promise<object> {
    if (hungUp.aborted) return {};
    const origin = this.words.submitted(prompt);
    if (origin === 'aside') return {};
    const isWake = prompt.startsWith('<task-notification>');
    const isRing = isWake && prompt.includes('[NEXUS] doorbell') && !prompt.includes('<task-id>');
    // Block the wake-up if the agent has already read its mail. On a slow machine a retried wake-up can arrive late.
    if (isRing && (this.deafMs > 0 || !this.#host.hasMail())) {
      this.#blockedAt = Date.now();
      const quietly = output('UserPromptSubmit', { suppressOriginalPrompt: true });
      return { decision: 'block', reason: 'nexus: that mail has been read.', ...quietly };
    }
    // If nothing is left to deliver, stop the turn. Blocking the prompt instead would put it back in the input box.
    if (origin === 'ours' && prompt.startsWith(WORDS_PROMPT) && !this.#takenBack && !this.#host.hasWords())
      return { continue: false, stopReason: 'nexus: those words have been read.' };
    if (
      origin === 'ours' &&
      prompt.startsWith(MAIL_PROMPT) &&
      !this.#takenBack &&
      !this.#host.hasWords() &&
      !this.#host.hasMail()
    )
      return { continue: false, stopReason: 'nexus: that mail has been read.' };
    this.stops.cancel();
    const attachment = this.attachments.namedIn(prompt);
    const text = await this.#host.turnStarted(isWake || origin === 'ours' ? null : prompt, isWake, attachment);
    this.#unheardMail = [...(attachment?.ids ?? [])];
    this.inTurn = true;
    const attached = joined(this.#takenBack, text);
    this.#takenBack = null;
    this.#unheard = joined(this.#unheard, attached);
    // If the operator interrupted before we recorded the turn's start, report the interrupt again.
    if (hungUp.aborted) this.#interrupted();
    return context('UserPromptSubmit', attached && this.words.withoutHeld(attached));
  }

  #progressed(progress: Progress | null): void {
    if (progress) this.#host.progressed(progress);
  }

  #interrupted(reason = INTERRUPTED): void {
    this.inTurn = false;
    const mail = this.#unheard === null ? [] : this.#unheardMail.splice(0);
    if (this.#unheard !== null) this.words.takenBack();
    this.#takenBack = joined(this.#takenBack, this.#unheard);
    this.#unheard = null;
    this.stops.cancel();
    this.#host.turnCut(reason, '');
    if (mail.length > 0) this.#host.mailForgotten(mail).catch(console.error);
  }

  /** Returns why a tool call is denied, or null to let the operator's permissions decide. Errors deny the call. */
  async #guard(call: ToolCall, bySubagent: boolean, hungUp: AbortSignal): Promise<string | null> {
    if (!bySubagent) {
      this.#unheard = null;
      this.inTurn = true;
      this.stops.toolCalled();
    }
    if (bySubagent && MAIN_AGENT_ONLY.test(call.tool))
      return 'Only the main agent may call this tool. As a subagent, say what you need in your result.';
    if (call.tool === 'Agent' && call.input.isolation === 'worktree')
      return "With isolation, a subagent gets a worktree in the operator's checkout, where work is neither checked nor merged. Call Agent without isolation, so that it shares your worktree.";
    if (!isListed(this.#launch, call.tool)) return 'Your role may not use this tool.';
    try {
      const writes = writtenPath(call);
      if (writes !== null && isAutoMemory(writes, this.#launch)) return NOT_YOUR_MEMORY;
      return await this.#host.toolStarting({ tool: shortToolName(call.tool), writes, bySubagent }, hungUp);
    } catch (error) {
      return guardFailed(error);
    }
  }
}

/** Claude Code lets hooks extend a turn at most this many times without a tool call in between. */
const BLOCK_CAP = 8;

/**
 * Decides when a turn has really ended. The user's Stop hooks may extend it without any hook telling us, so a Stop is
 * final only once Claude Code reports that it is idle.
 */
export class Stops {
  readonly #host: Host;
  readonly #cap: number;
  #spinning = false;
  #leftInBackground = false;
  #inARow = 0;
  #pending: TurnEnd | null = null;

  constructor(host: Host, env: Record<string, string>) {
    this.#host = host;
    this.#cap = Number(env.CLAUDE_CODE_STOP_HOOK_BLOCK_CAP) || BLOCK_CAP;
  }

  get spinning(): boolean {
    return this.#spinning;
  }

  /** Whether the turn may still be running. Work by a background subagent does not count. */
  get mayGoOn(): boolean {
    return this.#spinning && !this.#leftInBackground;
  }

  /** Returns text that makes the agent continue, or null. `prolonged` means that a hook already extended this turn. */
  async stopping(end: TurnEnd, prolonged: boolean): Promise<string | null> {
    this.#pending = null;
    this.#leftInBackground = end.background;
    this.#inARow = prolonged ? this.#inARow + 1 : 1;
    if (this.#inARow > this.#cap) return this.#host.turnEnded({ ...end, stage: 'final' });
    // End the turn now if Claude Code will not report `idle`: it reports no status, or a background job is running.
    if (!this.#spinning || end.background) return this.#host.turnEnded(end);
    this.#pending = end;
    const text = await this.#host.turnEnded({ ...end, stage: 'tentative' });
    if (text !== null) this.#pending = null;
    return text;
  }

  spin(spinning: boolean): void {
    this.#spinning = spinning;
    const end = this.#pending;
    if (spinning || !end) return;
    this.#pending = null;
    this.#host.turnEnded({ ...end, stage: 'final' }).catch(console.error);
  }

  toolCalled(): void {
    this.#inARow = 0;
    this.cancel();
  }

  cancel(): void {
    this.#pending = null;
  }
}
