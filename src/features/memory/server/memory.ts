import { derived } from '../../../kernel/index.ts';
import { OPERATOR } from '../../../protocol/agent.ts';
import { count } from '../../../protocol/text.ts';
import type { Team } from '../../../supervisor/team.ts';
import type { Environment } from '../../../system/project.ts';
import type { MemoryEntry } from '../records.ts';
import { type Contents, MemoryFiles } from './files.ts';
import { MemoryIndex } from './search.ts';
import { rulesOf } from './selection.ts';

/** The team's memory as its files have it at this moment. Each use looks at them again. */
export class Memory {
  readonly files: MemoryFiles;
  readonly index = new MemoryIndex();
  /** As `reloadRules` last found them. */
  rules = '';
  readonly #warn: (fault: string) => void;
  readonly #beforeUse?: () => void;
  readonly #warned = new Set<string>();
  #ruleEntries: MemoryEntry[] = [];

  /** `warn` hears of each fault once. */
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
    // A file that was saved wrongly has not repealed its rules.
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
    `The rules are above 4 KB, so agents must fetch the last ${count(left, 'rule')} themselves, and get no other memory unasked. Move what only some tasks need to lessons.md.`,
  ];
}

export const memoryOf = derived((team: Team): Memory => {
  const warn = (text: string): void => team.decide('noteOnce', { to: OPERATOR, text });
  return new Memory(team.project.root, team.env, warn, () => team.backup.restore());
});
