import { EventEmitter, once } from 'node:events';
import { readFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { setTimeout as delay } from 'node:timers/promises';
import { hasCode, isWithin } from '../../system/files.ts';
import type { Pane } from '../../terminal/pane.ts';
import type { Host, Launch, OwnWords, Wake } from '../engine.ts';
import {
  ASIDE_PROMPT,
  boxWith,
  END_OF_MENTION,
  END_OF_WORDS,
  isOurPrompt,
  MAIL_PROMPT,
  taskPrompt,
  WORDS_PROMPT,
} from '../prompt-box.ts';
import { statsOf } from './loaded-files.ts';
import { configFolder } from './sandbox-settings.ts';
import { draftIn } from './screen.ts';

/** The maximum length of a paste. The agent still gets the full text, from a hook or its inbox. */
const MAX_CHARACTERS = 40_000;

/** The longest that we delay a model request while Claude Code queues text typed in mid-turn. */
const ASIDE_PATIENCE_MS = 4000;

/** How long Claude Code gets to queue text that we type in mid-turn. Text queued later goes in a later request. */
const ASIDE_SETTLE_MS = 500;

const IN_THE_PROMPT = "(The operator's words are in the prompt above, whole.)";

/**
 * Types the operator's messages as real prompts. Claude Code's `auto` permission mode obeys what
 * the operator allows or forbids in a prompt, but ignores text that a hook adds.
 */
export class Words {
  readonly #host: Host;
  readonly #launch: Launch;
  /** The operator's messages that have not yet been typed as a prompt, by id. */
  readonly #unsaid = new Map<string, OwnWords>();
  readonly #known = new Set<string>();
  #held: OwnWords[] = [];
  readonly #asides = new EventEmitter();
  /** The id of the text that we last tried to type, to recognise a retry. */
  #tried: string | null = null;
  /** True if the next prompt may be a skill invocation that we typed. */
  #callsSkill = false;

  constructor(host: Host, launch: Launch) {
    this.#host = host;
    this.#launch = launch;
  }

  /** Copies the operator's undelivered messages. Call before a hook marks them delivered. */
  collect(all = false): void {
    for (const words of this.#host.ownWords(all)) {
      if (!this.#known.has(words.id)) this.#unsaid.set(words.id, words);
      this.#known.add(words.id);
    }
  }

  /** Queues the operator's texts again after the conversation was cleared or compacted. */
  forgotten(): void {
    this.#known.clear();
    this.collect(true);
  }

  /** `mention` attaches a file of mail. */
  keysFor(wake: Wake, mention: string | null): string {
    if (wake.type === 'mail') return pastesOf(quoting(MAIL_PROMPT, [], mention));
    const words = this.#host.ownWords(false);
    // Drop undelivered messages about the previous task, which would mislead the agent now.
    if (wake.type === 'task')
      for (const id of this.#unsaid.keys()) if (!words.some((each) => each.id === id)) this.#unsaid.delete(id);
    // On a retry, send `/skill` as plain text: Claude Code starts no turn for an unknown skill.
    const skill = words[0]?.id === this.#tried ? null : skillCall(this.#launch, words);
    this.#tried = words[0]?.id ?? null;
    this.#callsSkill ||= skill !== null;
    return pastesOf(skill ?? quoting(wake.type === 'task' ? taskPrompt(wake.task) : WORDS_PROMPT, words, mention));
  }

  /** Marks a prompt's messages as sent, and returns who typed it. `aside` means that we typed it in mid-turn. */
  submitted(prompt: string): 'aside' | 'ours' | 'theirs' {
    this.#held = [...this.#unsaid.values()].filter(({ text }) => prompt.includes(asText(text)));
    for (const { id } of this.#held) this.#unsaid.delete(id);
    const isSkill = this.#callsSkill && prompt.startsWith('/');
    this.#callsSkill = false;
    if (prompt.startsWith(ASIDE_PROMPT) && this.#asides.emit('queued')) return 'aside';
    return isSkill || isOurPrompt(prompt) ? 'ours' : 'theirs';
  }

  /** Removes from a hook's text the operator messages that the prompt already contains verbatim. */
  withoutHeld(attached: string): string {
    return this.#held
      .filter(({ text }) => asText(text) === text)
      .reduce((rest, { text }) => rest.replace(`\n${text}\n`, `\n${IN_THE_PROMPT}\n`), `${attached}\n`)
      .slice(0, -1);
  }

  /** Queues the last prompt's messages again, after Esc removed it before the model answered. */
  takenBack(): void {
    for (const words of this.#held.splice(0)) this.#unsaid.set(words.id, words);
  }

  /** Between tool calls, types the operator's new messages, if the prompt box is empty. */
  async sayAside(pane: Pane): Promise<void> {
    this.collect();
    if (this.#unsaid.size === 0 || boxWith(draftIn(pane), pane) !== 'empty') return;
    pane.write(`${pastesOf(quoting(ASIDE_PROMPT, [...this.#unsaid.values()]))}\r`);
    this.#unsaid.clear();
    await once(this.#asides, 'queued', { signal: AbortSignal.timeout(ASIDE_PATIENCE_MS) }).catch((error: unknown) => {
      if (!hasCode(error, 'ABORT_ERR')) throw error;
    });
    await delay(ASIDE_SETTLE_MS);
  }
}

/** The text to type if the goal is a `/skill args` call, or null. The final space closes the completion menu. */
function skillCall(launch: Launch, [first]: OwnWords[]): string | null {
  return first?.isOrder && callsSkill(first.text, launch) ? `${asText(first.text)} ` : null;
}

function quoting(line: string, words: OwnWords[], mention: string | null = null): string {
  const start = mention ? `${line}\n${mention} ${END_OF_MENTION}` : line;
  if (words.length === 0) return start;
  return [start, shortened(words.map(({ text }) => asText(text)).join('\n\n')), END_OF_WORDS].join('\n\n');
}

/** Makes text safe to paste: `@path` would attach a file, and control characters act as keys. */
function asText(text: string): string {
  const printable = text
    .replace(/\r\n?/g, '\n')
    .replaceAll('\t', '    ')
    .replace(/(?!\n)[\p{Cc}\p{Default_Ignorable_Code_Point}]/gu, '');
  return shortened(printable.replace(/(?<![\w\\])@/g, '\\@').trim());
}

/** Cuts the middle out of a long text, since instructions are usually at its start or end. */
function shortened(text: string): string {
  if (text.length <= MAX_CHARACTERS) return text;
  const half = MAX_CHARACTERS / 2 - 10;
  // The cut must not leave half of a surrogate pair, or an `@` without its backslash.
  return `${text.slice(0, half)}\n[…]\n${text.slice(-half).replace(/^@/, '')}`.replace(/\p{Cs}/gu, '');
}

/**
 * Splits text into short pastes that end at a newline or a dot. Claude Code would treat a paste of
 * 4 lines or 800 characters as a quotation, and one that ends in `x.png` as an image to attach.
 */
function pastesOf(text: string): string {
  return text.replace(/[^\n.]{0,300}[\n.]|[^\n.]{1,300}/gu, '\x1b[200~$&\x1b[201~');
}

/** Matches skills that a prompt cannot invoke, or that run in a subagent and start no turn. */
const NOT_A_PROMPT = /^(context:\s*["']?fork|user-invocable:\s*["']?false)/m;

/**
 * Whether the text starts with `/name` for a user, project or plugin skill or command. It never
 * matches a built-in command: none has a colon, and a skill with the same name overrides it.
 */
function callsSkill(text: string, { top, cwd, env }: Pick<Launch, 'top' | 'cwd' | 'env'>): boolean {
  const name = /^\/([\p{L}\p{N}][\p{L}\p{N}_.:-]*)(\s|$)/u.exec(text)?.[1];
  if (!name) return false;
  if (/:./.test(name)) return true;
  const folders = [configFolder(env)];
  for (let folder = cwd; isWithin(folder, top) && folder !== '/'; folder = dirname(folder))
    folders.push(join(folder, '.claude'));
  const file = folders
    .flatMap((folder) => [join(folder, 'skills', name, 'SKILL.md'), join(folder, 'commands', `${name}.md`)])
    .find((path) => statsOf(path)?.isFile());
  return file !== undefined && !NOT_A_PROMPT.test(readFileSync(file, 'utf8'));
}
