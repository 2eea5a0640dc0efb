import { appendFileSync } from 'node:fs';
import { join } from 'node:path';
import { agentNamed, derived, openTaskOf } from '../../../kernel/index.ts';
import { OPERATOR, SUPERVISOR } from '../../../protocol/agent.ts';
import { messageOf } from '../../../protocol/refusal.ts';
import type { Task } from '../../../protocol/task.ts';
import { byteLength, count, plain } from '../../../protocol/text.ts';
import type { Prompter } from '../../../supervisor/feature.ts';
import type { Team } from '../../../supervisor/team.ts';
import { insideProject, prepareIgnored, writeWhole } from '../../../system/files.ts';
import type { Environment } from '../../../system/project.ts';
import { ENTRY_KILOBYTES, MEMORY_BYTES, type MemoryEntry, type Signal } from '../records.ts';
import { quoteSignal, shortHandOffs } from '../rules/drain.ts';
import { sanitize } from '../rules/learning.ts';
import { addEntry, type Contents, MemoryFiles } from './files.ts';
import { MemoryIndex, rulesOf, type Selection, select } from './selection.ts';

/** The team's memory. Each read looks at the files again, so edits by hand take effect at once. */
export class Memory {
  readonly files: MemoryFiles;
  readonly index = new MemoryIndex();
  rules = '';
  readonly #warn: (fault: string) => void;
  readonly #beforeUse?: () => void;
  readonly #warned = new Set<string>();
  #ruleEntries: MemoryEntry[] = [];

  constructor(projectRoot: string, env: Environment, warn: (fault: string) => void, beforeUse?: () => void) {
    this.files = new MemoryFiles(projectRoot, env);
    this.#warn = warn;
    this.#beforeUse = beforeUse;
  }

  async read(): Promise<Contents> {
    this.#beforeUse?.();
    const { entries, faults } = await this.files.read();
    return { entries, faults: [...faults, ...overflow(rulesOf(entries).left)] };
  }

  reloadRules(): string {
    this.#beforeUse?.();
    const { entries, faults } = this.files.readRules();
    // If a file cannot be read now, keep the rules that it had before.
    const kept = this.#ruleEntries.filter(({ path }) => faults.some((fault) => fault.startsWith(path)));
    const all = [...entries, ...kept];
    this.#ruleEntries = all.toSorted((one, other) => Number(one.kind === 'rule') - Number(other.kind === 'rule'));
    const { text, left } = rulesOf(this.#ruleEntries);
    this.rules = text;
    this.report([...faults, ...overflow(left)]);
    return text;
  }

  report(faults: string[]): void {
    for (const fault of faults) {
      if (this.#warned.has(fault)) continue;
      this.#warned.add(fault);
      this.#warn(`Team memory: ${fault}`);
    }
  }
}

function overflow(left: number): string[] {
  if (left === 0) return [];
  return [
    `Your rules are above 4 KB, the limit on memory sent to an agent. Agents must fetch the last ${count(left, 'rule')} and all other memory themselves. Move rules that few tasks need to lessons.md.`,
  ];
}

export const memoryOf = derived((team: Team): Memory => {
  const warn = (text: string): void => team.decide('noteOnce', { to: OPERATOR, text });
  return new Memory(team.project.root, team.env, warn, () => team.backup.restore());
});

/** Claude Code replaces a hook's text with a file path when it is longer than 10,000 characters. */
const HOOK_CHARACTERS = 9800;

/**
 * Delivers memory to one agent during Claude Code hooks that run anyway, so the agent is never
 * woken for it. Hook output carries only the operator's entries. Agents' entries go by mail.
 */
export class MemoryPrompter implements Prompter {
  readonly #team: Team;
  readonly #name: string;
  /** The rules in the agent's system prompt, and the rules that it was last sent. */
  readonly #launchRules: string;
  #sentRules: string;
  /** Why the agent needs its progress note and history sent again, or null if it does not. */
  #gap: 'lost' | 'restarted' | null;
  #forgot = false;
  #chosen: (Selection & { task: string }) | null = null;
  /** The operator's memory entries that did not fit in a hook's output. A later hook sends them. */
  #owed: string | null = null;

  constructor(team: Team, name: string) {
    this.#team = team;
    this.#name = name;
    this.#launchRules = memoryOf(team).rules;
    this.#sentRules = memoryOf(team).rules;
    this.#gap = agentNamed(team.state, name).session ? 'restarted' : 'lost';
  }

  /** Resends memory after the conversation is cleared or compacted. `text` is the Claude Code hook's output so far. */
  forgot(text: string | null): string | null {
    this.#gap = 'lost';
    this.#forgot = true;
    this.#sentRules = this.#launchRules;
    // Mail would wake an idle agent, so an idle agent gets its memory at its next turn instead.
    if (agentNamed(this.#team.state, this.#name).activity !== 'working') return text;
    return this.along(() =>
      [text, this.#team.decide('toolsFinished', { agent: this.#name })].filter(Boolean).join('\n\n'),
    );
  }

  /** Picks the entries for the agent's task before a turn. A compaction in that turn resends the same entries. */
  async choose(): Promise<void> {
    const task = this.#task();
    if (!task || (task.briefed && !this.#forgot && this.#chosen?.task === task.id)) return;
    const memory = memoryOf(this.#team);
    const { entries, faults } = await memory.read();
    memory.report(faults);
    const about = [...task.files, ...task.context, task.text, ...task.criteria].join('\n');
    const scores = await memory.index.scores(entries, about);
    // Reviewers and system tasks get no unaccepted entries, which could sway their judgement.
    const reader = { role: task.role, takesLearned: !task.review && !task.duty, now: Date.now() };
    this.#chosen = {
      task: task.id,
      ...select(entries, scores, reader, MEMORY_BYTES - byteLength(memory.reloadRules())),
    };
  }

  /** Mails the agent its notes and any agent-written memory. */
  mail(): void {
    const task = this.#task();
    if (this.#gap) this.#team.decide('handBack', { agent: this.#name, lost: this.#gap === 'lost' });
    if (task && this.#chosen?.task === task.id && (!task.briefed || this.#forgot)) {
      this.#owed = this.#chosen.own;
      if (this.#chosen.learned) this.#team.decide('noteOnce', { to: this.#name, text: this.#chosen.learned });
    }
    this.#gap = null;
    this.#forgot = false;
  }

  /** Returns `hook`'s output plus the operator's entries. */
  along(hook: () => string | null): string | null {
    const team = this.#team;
    const rules = memoryOf(team).reloadRules();
    this.mail();
    const parts = [hook()];
    const add = (text: string): boolean =>
      [...parts, text].join('\n\n').length <= HOOK_CHARACTERS && parts.push(text) > 0;
    if (rules !== this.#sentRules && add(changed(rules))) {
      this.#sentRules = rules;
      team.decide('rulesTold', { agent: this.#name });
    }
    if (this.#owed && add(this.#owed)) this.#owed = null;
    return team.secrets.hide(parts.filter(Boolean).join('\n\n')) || null;
  }

  #task(): Task | null {
    const { state } = this.#team;
    const task = openTaskOf(state, agentNamed(state, this.#name));
    return task?.state === 'running' && task.base !== null ? task : null;
  }
}

function changed(rules: string): string {
  return `[NEXUS] The operator has changed the rules. ${rules ? `These replace all that you had.\n${rules}` : 'There are none now.'}`;
}

/**
 * Saves what the operator told one agent as an unaccepted correction, and returns a hint on how to
 * accept it. Other agents do not get it until then, since it may apply to only one task.
 */
export function offerCorrection(team: Team, said: string, occasion: string): string {
  if (byteLength(said) > ENTRY_KILOBYTES * 1024) return '';
  try {
    const text = sanitize({ state: team.state, context: team.context(OPERATOR) }, team.secrets.hide(said));
    const source = `you, ${occasion}`;
    const { id } = addEntry(memoryOf(team).files, { kind: 'correction', name: null, text, source }, false);
    // Keep this hint short, or the dashboard shows it in a dialog that has to be closed.
    return ` \`memory accept ${id}\` tells all agents.`;
  } catch (error) {
    memoryOf(team).report([`Your message could not be saved as a correction. ${messageOf(error)}`]);
    return '';
  }
}

const FILES = { 'memory-handoffs.md': 'memory', 'evolution-signals.md': 'evolution' };

/** Returns a callback that copies pending signals to `signal-bus/`, and archives finished ones. */
export function signalBus(team: Team): () => void {
  const folder = join(memoryOf(team).files.folder, 'signal-bus');
  let written = team.state.memory.counters.signal > 0 ? undefined : team.state.memory.signals;
  const pathOf = (name: string): string => {
    prepareIgnored(insideProject(team.project.root, folder), join(folder, name));
    return join(folder, name);
  };
  return () => {
    const { signals } = team.state.memory;
    if (signals === written) return;
    written = signals;
    try {
      const [short] = shortHandOffs(team.state);
      if (short) {
        addEntry(memoryOf(team).files, team.rehearse('storeHandOff', short, SUPERVISOR).value, false);
        return void team.decide('storeHandOff', short);
      }
      for (const [name, kind] of Object.entries(FILES))
        writeWhole(pathOf(name), listing(signals.filter((signal) => signal.kind === kind && signal.stage !== 'spent')));
      const spent = signals.filter(({ stage }) => stage === 'spent');
      if (spent.length === 0) return;
      appendFileSync(pathOf('drained.md'), listing(spent), { flush: true });
      team.backup.save();
      team.decide('signalsStored', { signals: spent.map(({ id }) => id) });
    } catch (error) {
      memoryOf(team).report([
        `The signal bus cannot be written, so its signals stay in the journal. ${messageOf(error)}`,
      ]);
    }
  };
}

function listing(signals: Signal[]): string {
  return signals.map((signal) => `${plain(quoteSignal(signal))}\n\n`).join('');
}
