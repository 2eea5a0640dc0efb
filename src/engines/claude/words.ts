import { EventEmitter, once } from 'node:events';
import { setTimeout as delay } from 'node:timers/promises';
import { hasCode } from '../../system/files.ts';
import type { Pane } from '../../terminal/pane.ts';
import type { Launch, Wake } from '../engine.ts';
import type { Host, OwnWords } from '../host.ts';
import { boxWith } from '../prompt-box.ts';
import { ASIDE_PROMPT, END_OF_WORDS, isOurPrompt, MAIL_PROMPT, taskPrompt, WORDS_PROMPT } from '../prompts.ts';
import { draftIn } from './prompt-box.ts';
import { callsSkill } from './skills.ts';

/** All of it is pasted into the prompt box. The hook or `inbox` has the whole text. */
const MAX_CHARACTERS = 40_000;

/** How long the next model request is held for words that were typed in mid-turn to be queued. */
const ASIDE_PATIENCE_MS = 4000;

/** They join the next request only once Claude Code has read our answer to their hook. If late, they join the one after. */
const ASIDE_SETTLE_MS = 500;

const IN_THE_PROMPT = '(The text is in the prompt.)';

/** Gets the operator's words to one agent as user messages, since auto mode takes no consent or limit from a hook's text. */
export class Words {
  readonly #host: Host;
  readonly #launch: Launch;
  /** Those that no prompt has held yet, by id. */
  readonly #unsaid = new Map<string, OwnWords>();
  readonly #known = new Set<string>();
  /** Those that the last prompt held. */
  #held: OwnWords[] = [];
  readonly #asides = new EventEmitter();
  /** The task whose first prompt has been tried. */
  #tried: string | null = null;
  /** The prompt that comes next may be a skill that we called. */
  #callsSkill = false;

  constructor(host: Host, launch: Launch) {
    this.#host = host;
    this.#launch = launch;
  }

  /** Comes before each hook is answered, since the host keeps nothing that a hook has handed over. */
  collect(all = false): void {
    for (const words of this.#host.ownWords(all)) {
      if (!this.#known.has(words.id)) this.#unsaid.set(words.id, words);
      this.#known.add(words.id);
    }
  }

  /** The conversation was cleared or compacted, and its user messages with it. */
  forgotten(): void {
    this.#known.clear();
    this.collect(true);
  }

  /** The keys that put a wake's prompt in an empty box. */
  keysFor(wake: Wake): string {
    if (wake.type === 'mail') return pastesOf(MAIL_PROMPT);
    const words = this.#host.ownWords(false);
    // What was never said about the last task would mislead in this one.
    if (wake.type === 'task')
      for (const id of this.#unsaid.keys()) if (!words.some((each) => each.id === id)) this.#unsaid.delete(id);
    // A skill that Claude Code does not know begins no turn, so the second try is text.
    const skill = words[0]?.id === this.#tried ? null : skillCall(this.#launch, words);
    this.#tried = words[0]?.id ?? null;
    this.#callsSkill ||= skill !== null;
    return pastesOf(skill ?? quoting(wake.type === 'task' ? taskPrompt(wake.task) : WORDS_PROMPT, words));
  }

  /** Notes which words a prompt holds, and says whose it is. An `aside` joins a turn that is under way. */
  submitted(prompt: string): 'aside' | 'ours' | 'theirs' {
    this.#held = [...this.#unsaid.values()].filter(({ text }) => prompt.includes(asText(text)));
    for (const { id } of this.#held) this.#unsaid.delete(id);
    const isSkill = this.#callsSkill && prompt.startsWith('/');
    this.#callsSkill = false;
    if (prompt.startsWith(ASIDE_PROMPT) && this.#asides.emit('queued')) return 'aside';
    return isSkill || isOurPrompt(prompt) ? 'ours' : 'theirs';
  }

  /** A hook's text, less the lines that the prompt which it is attached to holds exactly. */
  withoutHeld(attached: string): string {
    return this.#held
      .filter(({ text }) => asText(text) === text)
      .reduce((rest, { text }) => rest.replace(`\n${text}\n`, `\n${IN_THE_PROMPT}\n`), `${attached}\n`)
      .slice(0, -1);
  }

  /** An early Esc has taken the last prompt out of the conversation. */
  takenBack(): void {
    for (const words of this.#held.splice(0)) this.#unsaid.set(words.id, words);
  }

  /** Between two tool calls, types what came in mid-turn. If the box is taken, they wait for the next call. */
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

/** A goal that calls a skill is the prompt itself, so that Claude Code expands it. The space closes its list of commands. */
function skillCall(launch: Launch, [first]: OwnWords[]): string | null {
  return first?.isOrder && callsSkill(first.text, launch) ? `${asText(first.text)} ` : null;
}

function quoting(line: string, words: OwnWords[]): string {
  if (words.length === 0) return line;
  return [line, shortened(words.map(({ text }) => asText(text)).join('\n\n')), END_OF_WORDS].join('\n\n');
}

/** `@path` would attach a file with no permission prompt, and a control character would act as a key. */
function asText(text: string): string {
  const printable = text
    .replace(/\r\n?/g, '\n')
    .replaceAll('\t', '    ')
    .replace(/(?!\n)[\p{Cc}\p{Default_Ignorable_Code_Point}]/gu, '');
  return shortened(printable.replace(/(?<![\w\\])@/g, '\\@').trim());
}

/** Limits tend to stand before or after a long quotation, so it is the middle that goes. */
function shortened(text: string): string {
  if (text.length <= MAX_CHARACTERS) return text;
  const half = MAX_CHARACTERS / 2 - 10;
  // A cut must not leave half a character, or an `@` without what kept it from being a mention.
  return `${text.slice(0, half)}\n[…]\n${text.slice(-half).replace(/^@/, '')}`.replace(/\p{Cs}/gu, '');
}

/**
 * A paste of four lines or 800 characters is marked as someone else's text, and one that ends in the name of an image
 * attaches it. So the text goes as many short pastes, each of which ends at a line's end or a dot.
 */
function pastesOf(text: string): string {
  return text.replace(/[^\n.]{0,300}[\n.]|[^\n.]{1,300}/gu, '\x1b[200~$&\x1b[201~');
}
