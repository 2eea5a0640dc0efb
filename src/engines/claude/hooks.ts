import { messageOf } from '../../protocol/refusal.ts';
import { headline } from '../../protocol/text.ts';
import { isWithin } from '../../system/files.ts';
import type { Launch } from '../engine.ts';
import type { Host } from '../host.ts';
import { MAIL_PROMPT, WORDS_PROMPT } from '../prompts.ts';
import { isAutoMemory } from './auto-memory.ts';
import { Dialogs } from './dialogs.ts';
import { bellPaths } from './doorbell.ts';
import { isListed } from './launch.ts';
import { outageOf } from './outages.ts';
import { type Payload, toolEndOf } from './payload.ts';
import { Refusals } from './refusals.ts';
import { Stops } from './stops.ts';
import { shortToolName, type ToolCall, writtenPath } from './tools.ts';
import { Words } from './words.ts';

/** These read or end the agent's own work, which a subagent would do behind its back. */
const MAIN_AGENT_ONLY = /^mcp__nexus__(inbox|give-up|ask|reload|mcp)$/;

const NOT_YOUR_MEMORY =
  "That is the operator's own memory, which you may only read. Put what the team should remember under MEMORY HANDOFF in your closing.";

/**
 * Rings that have queued up are submitted together, some milliseconds apart. If the first is blocked no turn begins,
 * whatever the others are answered, and nothing tells them from a new ring but the time.
 */
const BATCH_MS = 500;

/** What Claude Code's hooks mean, for one process. */
export class Hooks {
  readonly dialogs: Dialogs;
  readonly stops: Stops;
  readonly words: Words;
  /** A hook has told of a turn, and none yet of its end. */
  inTurn = false;
  readonly #host: Host;
  readonly #launch: Launch;
  readonly #refusals: Refusals;
  /** The descriptions of those that the agent started. Any other is a plugin's, and lasts the whole conversation. */
  readonly #monitors = new Set<unknown>();
  /** What was attached to a prompt that the model has not yet acted on. */
  #unheard: string | null = null;
  /** An Esc before the model's first word takes the prompt out of the conversation, with what was attached to it. */
  #takenBack: string | null = null;
  #blockedAt = 0;

  constructor(host: Host, launch: Launch) {
    this.#host = host;
    this.#launch = launch;
    this.dialogs = new Dialogs(host, launch.top);
    this.#refusals = new Refusals(host, launch.top);
    this.words = new Words(host, launch);
    this.stops = new Stops(host, launch.env);
  }

  /** For how much longer a ring would be blocked, mail or no mail. */
  get deafMs(): number {
    const since = Math.abs(Date.now() - this.#blockedAt);
    return Math.max(0, BATCH_MS - since);
  }

  /** One of the user's hooks can block a prompt or end a turn, and then none of ours fires. */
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
        const text = bySubagent ? null : this.#host.sessionStarted(session, forgot);
        return output(event, { watchPaths, additionalContext: text ?? undefined });
      }
      case 'CwdChanged':
        // Changing directory drops the watch.
        return output(event, { watchPaths });
      case 'UserPromptSubmit':
        return bySubagent ? {} : this.#prompt(payload.prompt, hungUp);
      case 'PreToolUse': {
        if (call.tool === 'Monitor') this.#monitors.add(call.input.description);
        const reason = await this.#guard(call, bySubagent, hungUp);
        if (reason) return output(event, { permissionDecision: 'deny', permissionDecisionReason: `[NEXUS] ${reason}` });
        return this.#refusals.takeYes(call) ? output(event, { permissionDecision: 'allow' }) : {};
      }
      case 'PermissionDenied':
        this.#refusals.report(call, payload.reason ?? '');
        return {};
      case 'PermissionRequest': {
        const decision = await this.dialogs.ask(call, hungUp);
        return decision ? output(event, { decision }) : {};
      }
      case 'PostToolUse':
      case 'PostToolUseFailure':
        this.dialogs.ran(call);
        if (!payload.is_interrupt) await this.#host.toolEnded(toolEndOf(payload));
        return {};
      case 'PostToolBatch':
        return bySubagent ? {} : context(event, this.#host.toolsFinished());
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
        // Such as an MCP server's form, or the sandbox asking about a host.
        if (
          /^(elicitation_\w*dialog|permission_prompt)$/.test(payload.notification_type ?? '') &&
          this.dialogs.count === 0
        ) {
          this.#host.needsPane(`${this.#launch.name} shows a dialog that only its pane can answer: ${payload.message}`);
        }
        return {};
      case 'ConfigChange': {
        // Settings are reloaded while it runs, so an agent's change would take effect with no launch to ask about.
        const { top, projectRoot } = this.#launch;
        const inWorktree = top !== projectRoot && isWithin(payload.file_path ?? top, top);
        return inWorktree
          ? {
              decision: 'block',
              reason: 'Settings that changed in a worktree apply once the operator has approved them.',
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
    // Both are repeated until they take, so on a slow machine one can come after its reason has gone.
    if (isRing && (this.deafMs > 0 || !this.#host.hasMail())) {
      this.#blockedAt = Date.now();
      const quietly = output('UserPromptSubmit', { suppressOriginalPrompt: true });
      return { decision: 'block', reason: 'nexus: that mail has been read.', ...quietly };
    }
    // A typed prompt that is blocked would be put back in the box, in the operator's way.
    if (origin === 'ours' && prompt.startsWith(WORDS_PROMPT) && !this.#takenBack && !this.#host.hasWords())
      return { continue: false, stopReason: 'nexus: those words have been read.' };
    if (prompt === MAIL_PROMPT && !this.#takenBack && !this.#host.hasWords() && !this.#host.hasMail())
      return { continue: false, stopReason: 'nexus: that mail has been read.' };
    this.stops.cancel();
    const text = await this.#host.turnStarted(isWake || origin === 'ours' ? null : prompt, isWake);
    this.inTurn = true;
    const attached = joined(this.#takenBack, text);
    this.#takenBack = null;
    this.#unheard = joined(this.#unheard, attached);
    // The interrupt came while this was being decided, and so was reported before the turn had begun.
    if (hungUp.aborted) this.#interrupted();
    return context('UserPromptSubmit', attached && this.words.withoutHeld(attached));
  }

  #interrupted(reason = 'was interrupted, and waits for you'): void {
    this.inTurn = false;
    if (this.#unheard !== null) this.words.takenBack();
    this.#takenBack = joined(this.#takenBack, this.#unheard);
    this.#unheard = null;
    this.stops.cancel();
    this.#host.turnCut(reason, '');
  }

  /** Fails closed. Null is not an allow, which would skip the user's own permission dialog. */
  async #guard(call: ToolCall, bySubagent: boolean, hungUp: AbortSignal): Promise<string | null> {
    if (!bySubagent) {
      this.#unheard = null;
      this.inTurn = true;
      this.stops.toolCalled();
    }
    if (bySubagent && MAIN_AGENT_ONLY.test(call.tool))
      return 'Only the main agent may call this. Put it in your result instead.';
    if (call.tool === 'Agent' && call.input.isolation === 'worktree')
      return "That worktree would be in the operator's checkout, where work is neither checked nor merged. Call Agent without isolation, so that it works in yours.";
    if (!isListed(this.#launch, call.tool)) return "This tool is not among your role's.";
    try {
      const writes = writtenPath(call);
      if (writes !== null && isAutoMemory(writes, this.#launch)) return NOT_YOUR_MEMORY;
      return await this.#host.toolStarting({ tool: shortToolName(call.tool), writes, bySubagent }, hungUp);
    } catch (error) {
      return `The supervisor could not vet this call, so it is denied: ${messageOf(error)}`;
    }
  }
}

function joined(...texts: (string | null)[]): string | null {
  return texts.filter(Boolean).join('\n\n') || null;
}

function output(hookEventName: string, fields: object): object {
  return { hookSpecificOutput: { hookEventName, ...fields } };
}

/** Except at a Stop, the pane shows nothing of `additionalContext`, so its start is repeated for the operator to see. */
function context(event: string, text: string | null): object {
  if (text === null) return {};
  const systemMessage = event === 'Stop' ? undefined : headline(text, 300);
  return { ...output(event, { additionalContext: text }), systemMessage };
}
