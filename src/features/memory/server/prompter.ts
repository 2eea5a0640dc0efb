import { agentNamed, openTaskOf } from '../../../kernel/index.ts';
import type { Task } from '../../../protocol/task.ts';
import { byteLength } from '../../../protocol/text.ts';
import type { Prompter } from '../../../supervisor/feature.ts';
import type { Team } from '../../../supervisor/team.ts';
import { MEMORY_BYTES } from '../records.ts';
import { memoryOf } from './memory.ts';
import { type Selection, select } from './selection.ts';

/** Past 10,000 characters Claude Code swaps a hook's text for a file path. */
const HOOK_CHARACTERS = 9800;

/**
 * Gives one process of an agent what it should remember, along with hooks that run anyway, so nobody is woken for it.
 * Only the operator's own words go in a hook's text. What agents wrote is mailed.
 */
export class MemoryPrompter implements Prompter {
  readonly #team: Team;
  readonly #name: string;
  /** The rules in its system prompt, and those that it last heard. */
  readonly #launchRules: string;
  #heardRules: string;
  /** Why its notebook is due. */
  #gap: 'lost' | 'restarted' | null;
  #forgot = false;
  #chosen: (Selection & { task: string }) | null = null;
  /** The operator's entries, while they wait for a hook with room. */
  #owed: string | null = null;

  constructor(team: Team, name: string) {
    this.#team = team;
    this.#name = name;
    this.#launchRules = memoryOf(team).rules;
    this.#heardRules = memoryOf(team).rules;
    this.#gap = agentNamed(team.state, name).session ? 'restarted' : 'lost';
  }

  /** Its conversation was cleared or compacted. `text` is what the hook says so far. */
  forgot(text: string | null): string | null {
    this.#gap = 'lost';
    this.#forgot = true;
    this.#heardRules = this.#launchRules;
    // Mail would wake an idle agent, which can as well have it with its next turn.
    if (agentNamed(this.#team.state, this.#name).activity !== 'working') return text;
    return this.along(() =>
      [text, this.#team.decide('toolsFinished', { agent: this.#name })].filter(Boolean).join('\n\n'),
    );
  }

  /** Before a turn, picks the entries for its task. A compaction within the turn brings back the same. */
  async choose(): Promise<void> {
    const task = this.#task();
    if (!task || (task.briefed && !this.#forgot && this.#chosen?.task === task.id)) return;
    const memory = memoryOf(this.#team);
    const { entries, faults } = await memory.read();
    memory.report(faults);
    const about = [...task.files, ...task.context, task.text, ...task.criteria].join('\n');
    const scores = await memory.index.scores(entries, about);
    // Whoever judges work must not be primed by those who did it.
    const reader = { role: task.role, takesLearned: !task.review && !task.duty, now: Date.now() };
    this.#chosen = {
      task: task.id,
      ...select(entries, scores, reader, MEMORY_BYTES - byteLength(memory.reloadRules())),
    };
  }

  /** Posts what is due before `hook` announces the mail, and adds to the text that it gives. */
  along(hook: () => string | null): string | null {
    const team = this.#team;
    const rules = memoryOf(team).reloadRules();
    const task = this.#task();
    if (this.#gap) team.decide('handBack', { agent: this.#name, lost: this.#gap === 'lost' });
    if (task && this.#chosen?.task === task.id && (!task.briefed || this.#forgot)) {
      this.#owed = this.#chosen.own;
      if (this.#chosen.learned) team.decide('noteOnce', { to: this.#name, text: this.#chosen.learned });
    }
    this.#gap = null;
    this.#forgot = false;

    const parts = [hook()];
    const add = (text: string): boolean =>
      [...parts, text].join('\n\n').length <= HOOK_CHARACTERS && parts.push(text) > 0;
    if (rules !== this.#heardRules && add(changed(rules))) {
      this.#heardRules = rules;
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
