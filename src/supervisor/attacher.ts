import { randomBytes } from 'node:crypto';
import type { Attachment } from '../engines/engine.ts';
import { agentNamed, attachmentFor, openTaskOf } from '../kernel/index.ts';
import type { Task } from '../protocol/task.ts';
import { type ReviewMaterial, reviewMaterial } from './commands/diff.ts';
import type { Prompter } from './feature.ts';
import type { Team } from './team.ts';

/** Attached mail that is not in the transcript by now never reached the model, as when a deny rule covers its file. */
const ARRIVAL_MS = 3000;

/** Claude Code attaches no more of a file than 2,000 lines and 25,000 tokens. */
const LIMITS = { characters: 40_000, lines: 1900 };

export function newSeal(): string {
  return randomBytes(4).toString('hex');
}

/** Gathers the mail that goes with the prompt of one agent's next turn, and confirms that it arrived. */
export class Attacher {
  readonly #team: Team;
  readonly #name: string;
  readonly #prompters: Prompter[];
  readonly #exited = new AbortController();
  /** What has been gathered for the first turn of a task. `material` is undefined until that has finished. */
  #first: { task: string; material?: ReviewMaterial | null } | null = null;
  #offered: Attachment | null = null;
  /** The review task whose diff is in each attachment, by seal. */
  readonly #reviews = new Map<string, string>();
  #arriving: { ids: string[]; arrived: Promise<void> } | null = null;

  constructor(team: Team, name: string, prompters: Prompter[], exited: Promise<unknown>) {
    this.#team = team;
    this.#name = name;
    this.#prompters = prompters;
    void exited.then(() => this.#exited.abort());
  }

  /** The attachment for a prompt that is about to be typed. While it is `pending`, that prompt must wait. */
  offer(): Attachment | undefined | 'pending' {
    const team = this.#team;
    const task = openTaskOf(team.state, agentNamed(team.state, this.#name));
    const isFirst = task !== undefined && !task.briefed;
    if (isFirst && this.#first?.task !== task.id) void this.#gather(task);
    const material = isFirst ? this.#first?.material : null;
    if (material === undefined) return 'pending';
    if (isFirst) team.decide('mailBrief', { task: task.id });
    for (const prompter of this.#prompters) prompter.mail();
    const page = attachmentFor(team.state, this.#name, newSeal());
    if (!page || page.text.split('\n').length > LIMITS.lines / 2) return undefined;
    // A retry offers the same file, since the prompt that names it may already be in the box.
    if (this.#offered?.ids.join() === page.ids.join()) return this.#offered;
    const hasBrief = team.state.mail.some(({ id, type }) => type === 'task' && page.ids.includes(id));
    if (material && hasBrief) this.#reviews.set(page.seal, material.task);
    this.#offered = material && hasBrief ? { ...page, text: material.after(page.text, page.seal, LIMITS) } : page;
    return this.#offered;
  }

  async #gather({ id }: Task): Promise<void> {
    const first: { task: string; material?: ReviewMaterial | null } = { task: id };
    this.#first = first;
    try {
      for (const prompter of this.#prompters) await prompter.choose();
      first.material = await reviewMaterial(this.#team, this.#name, this.#exited.signal);
    } catch (error) {
      // The agent meets the same error when it calls `inbox`, and can then report it.
      if (!this.#exited.signal.aborted) console.error(error);
      first.material = null;
    }
    this.#team.changed.tell();
  }

  /** Starts to watch for the mail of an attachment that has gone with a prompt. */
  sent({ seal, ids }: Attachment): void {
    const team = this.#team;
    const review = this.#reviews.get(seal);
    const arrived = team
      .until(() => this.#inState(ids, 'handed').length === 0, this.#exited.signal)
      .then((hasSettled) => {
        if (hasSettled && review && this.#inState(ids, 'queued').length === 0)
          team.decide('diffSent', { task: review, seen: true });
      });
    this.#arriving = { ids, arrived: arrived.catch(console.error) };
    this.#offered = null;
  }

  /** Resolves once the last attachment is known to have arrived, or its mail has been queued again. */
  async settled(): Promise<void> {
    if (!this.#arriving) return;
    const { ids, arrived } = this.#arriving;
    const lose = (): void => this.#team.decide('delivered', { found: [], lost: this.#inState(ids, 'handed') });
    const timer = setTimeout(lose, ARRIVAL_MS);
    await arrived;
    clearTimeout(timer);
  }

  #inState(ids: string[], wanted: 'handed' | 'queued'): string[] {
    return this.#team.state.mail.filter(({ id, state }) => state === wanted && ids.includes(id)).map(({ id }) => id);
  }
}
