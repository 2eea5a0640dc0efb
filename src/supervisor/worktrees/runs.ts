import type { Task } from '../../protocol/task.ts';
import { isLive, type RunView } from '../../protocol/worktree.ts';
import type { Panes } from '../../terminal/panes.ts';
import type { Team } from '../team.ts';

/** What a run is for: `name` is an agent's, a task's id or a word such as `tryout`. `task` brings its goal's setup and environment. `environment` is the id of one, for a run with no task. */
export type Purpose = { name: string; agent?: string; task?: Task; environment?: string; signal: AbortSignal };

export type Run = RunView & { id: number };

/** Each keeps a screen, for `peek`. */
const ENDED_RUNS = 8;

/** The setups, checks and teardowns of the moment, and the lines in which they wait. A restart begins them all again. */
export class Runs {
  /** Oldest first. */
  all: Run[] = [];
  /** The paths of the fresh checkouts that are in use. */
  readonly checkouts = new Set<string>();
  readonly #lines = new Map<string, object[]>();
  readonly #team: Team;
  readonly #panes: Panes;
  #lastId = 0;

  constructor(team: Team, panes: Panes) {
    this.#team = team;
    this.#panes = panes;
  }

  begin(kind: Run['kind'], purpose: Purpose, state: 'waiting' | 'running', note: string): Run {
    const id = ++this.#lastId;
    const usual = `${kind}:${purpose.name}`;
    const name = this.all.some((run) => run.name === usual && isLive(run)) ? `${usual}:${id}` : usual;
    const run = { id, name, kind, agent: purpose.agent ?? null, state, note };
    this.#keep([...this.all.filter((other) => other.name !== name), run]);
    return run;
  }

  end(run: Run, state: 'passed' | 'failed' | 'stopped'): void {
    const all = this.all.map((other) => (other.id === run.id ? { ...other, state } : other));
    const old = all.filter((other) => !isLive(other)).slice(0, -ENDED_RUNS);
    this.#keep(all.filter((other) => !old.includes(other)));
  }

  /** Shows what is waited for until `isOver`. Rejects if it is aborted first. */
  async wait(kind: Run['kind'], purpose: Purpose, note: string, isOver: () => boolean): Promise<void> {
    if (!isOver()) {
      const run = this.begin(kind, purpose, 'waiting', note);
      await this.#team.until(isOver, purpose.signal);
      this.#keep(this.all.filter(({ id }) => id !== run.id));
    }
    purpose.signal.throwIfAborted();
  }

  /** Runs `work` once fewer than `room` are ahead of it in a line. */
  async inLine<Value>(
    { line, kind, room }: { line: string; kind: Run['kind']; room: () => number },
    purpose: Purpose,
    work: () => Promise<Value>,
  ): Promise<Value> {
    const place = {};
    const places = this.#lines.get(line) ?? [];
    this.#lines.set(line, places);
    places.push(place);
    try {
      await this.wait(kind, purpose, `for another ${kind}`, () => places.indexOf(place) < room());
      return await work();
    } finally {
      places.splice(places.indexOf(place), 1);
      if (places.length === 0) this.#lines.delete(line);
      this.#team.changed.tell();
    }
  }

  #keep(runs: Run[]): void {
    for (const { id, name } of this.all) if (!runs.some((run) => run.id === id)) this.#panes.remove(name);
    this.all = runs;
    this.#team.changed.tell();
  }
}
