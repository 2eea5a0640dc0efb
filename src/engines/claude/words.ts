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
  END_OF_WORDS,
  isOurPrompt,
  MAIL_PROMPT,
  taskPrompt,
  WORDS_PROMPT,
} from '../prompt-box.ts';
import { statsOf } from './loaded-files.ts';
import { configFolder } from './sandbox-settings.ts';
import { draftIn } from './screen.ts';

/** The most text to paste into the prompt box. The agent gets the full text from the hook or `inbox`. */
const MAX_CHARACTERS = 40_000;

/** How long to delay the next model request while Claude Code queues text that we typed in mid-turn. */
const ASIDE_PATIENCE_MS = 4000;

/** Time for Claude Code to read our hook's answer. If it is late, the text joins the following request instead. */
const ASIDE_SETTLE_MS = 500;

const IN_THE_PROMPT = '(The text is in the prompt.)';

/** Delivers operator text as user messages, since auto mode ignores permissions and limits given in hook text. */
export class Words {
  readonly #host: Host;
  readonly #launch: Launch;
  /** Operator texts that have not yet been in a prompt, by id. */
  readonly #unsaid = new Map<string, OwnWords>();
  readonly #known = new Set<string>();
  #held: OwnWords[] = [];
  readonly #asides = new EventEmitter();
  /** The task whose first prompt has already been typed once. */
  #tried: string | null = null;
  /** True if the next prompt may be a skill invocation that we typed. */
  #callsSkill = false;

  constructor(host: Host, launch: Launch) {
    this.#host = host;
    this.#launch = launch;
  }

  /** Call before answering each hook: the host forgets a text once a hook has delivered it. */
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

  keysFor(wake: Wake): string {
    if (wake.type === 'mail') return pastesOf(MAIL_PROMPT);
    const words = this.#host.ownWords(false);
    // Drop undelivered text about the previous task, which would mislead in this one.
    if (wake.type === 'task')
      for (const id of this.#unsaid.keys()) if (!words.some((each) => each.id === id)) this.#unsaid.delete(id);
    // An unknown skill starts no turn, so the second attempt sends plain text.
    const skill = words[0]?.id === this.#tried ? null : skillCall(this.#launch, words);
    this.#tried = words[0]?.id ?? null;
    this.#callsSkill ||= skill !== null;
    return pastesOf(skill ?? quoting(wake.type === 'task' ? taskPrompt(wake.task) : WORDS_PROMPT, words));
  }

  /** Records which operator texts a prompt contains, and returns who typed it. An `aside` joins a running turn. */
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

  /** Queues the last prompt's texts again, after an early Esc removed it from the conversation. */
  takenBack(): void {
    for (const words of this.#held.splice(0)) this.#unsaid.set(words.id, words);
  }

  /** Between two tool calls, types operator text that arrived in mid-turn, if the prompt box is empty. */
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

/** A goal that invokes a skill is typed as is, for Claude Code to expand. The space closes the completion menu. */
function skillCall(launch: Launch, [first]: OwnWords[]): string | null {
  return first?.isOrder && callsSkill(first.text, launch) ? `${asText(first.text)} ` : null;
}

function quoting(line: string, words: OwnWords[]): string {
  if (words.length === 0) return line;
  return [line, shortened(words.map(({ text }) => asText(text)).join('\n\n')), END_OF_WORDS].join('\n\n');
}

/** Makes text safe to paste: `@path` would attach a file unasked, and a control character would act as a key. */
function asText(text: string): string {
  const printable = text
    .replace(/\r\n?/g, '\n')
    .replaceAll('\t', '    ')
    .replace(/(?!\n)[\p{Cc}\p{Default_Ignorable_Code_Point}]/gu, '');
  return shortened(printable.replace(/(?<![\w\\])@/g, '\\@').trim());
}

/** Cuts the middle of a long text, since instructions usually come before or after a long quotation. */
function shortened(text: string): string {
  if (text.length <= MAX_CHARACTERS) return text;
  const half = MAX_CHARACTERS / 2 - 10;
  // The cut must not leave half of a surrogate pair, or an `@` without its backslash.
  return `${text.slice(0, half)}\n[…]\n${text.slice(-half).replace(/^@/, '')}`.replace(/\p{Cs}/gu, '');
}

/**
 * Splits text into short pastes that end at a newline or a dot. Claude Code marks a paste of four lines or 800
 * characters as quoted text, and attaches an image if a paste ends in its name.
 */
function pastesOf(text: string): string {
  return text.replace(/[^\n.]{0,300}[\n.]|[^\n.]{1,300}/gu, '\x1b[200~$&\x1b[201~');
}

/** Matches skills that run in a subagent without starting a turn, or that a prompt cannot invoke. */
const NOT_A_PROMPT = /^(context:\s*["']?fork|user-invocable:\s*["']?false)/m;

/**
 * Whether the text starts with a user, project or plugin skill or command. Built-in commands never match: a skill with
 * the same name overrides one, and none has a colon.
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
