import { Transcript } from '../../engines/transcript.ts';
import { findAgent, needsRing, sortedMail, wakeFor } from '../../kernel/index.ts';
import type { Agent } from '../../protocol/agent.ts';
import type { OpenMessage } from '../../protocol/mail.ts';
import type { Running, Runtime } from '../runtime.ts';

/** How often to reread a transcript. A request to the model appears in the transcript after about this long. */
const LOOK_AGAIN_MS = 150;

/** Mail counts as lost if the transcript still lacks it this long after the agent's turn ends. */
const LOST_AFTER_MS = 10_000;

type Reader = { transcript: Transcript; lookedAt: number; idleSince: number | null };

/** Wakes idle agents that have mail or a task, and confirms from their transcripts that mail was delivered. */
export class Delivery {
  readonly #runtime: Runtime;
  readonly #readers = new WeakMap<Running, Reader>();

  constructor(runtime: Runtime) {
    this.#runtime = runtime;
  }

  run(): number {
    const { agents, mail } = this.#runtime.team.state;
    const { handed } = sortedMail(mail);
    const waits = agents.flatMap((agent) => {
      const running = this.#runtime.running.get(agent.name);
      const own = handed.filter(({ to }) => to === agent.name);
      return running?.exit === null ? [this.#wake(agent, running), this.#confirm(agent, running, own)] : [];
    });
    return Math.min(...waits);
  }

  #wake(agent: Agent, { engine, attacher }: Running): number {
    const { team } = this.#runtime;
    const type = wakeFor(team.state, agent);
    // An agent in a call of `wait` gets its mail as the result of that call.
    if (!engine || !type || agent.waiting) return Infinity;
    const attachment = attacher?.offer();
    if (attachment === 'pending') return Infinity;
    const wasHeld = engine.held;
    const wait = engine.wake(
      type === 'task'
        ? { type, task: agent.task ?? '', attachment }
        : { type, ring: needsRing(team.state, agent), attachment },
    );
    if (engine.held !== wasHeld) team.changed.tell();
    return wait;
  }

  #confirm(agent: Agent, running: Running, handed: OpenMessage[]): number {
    const { team, jobs } = this.#runtime;
    if (handed.length === 0 || !agent.session) return Infinity;
    const reader = this.#readerOf(running, agent.session.transcript);
    const now = Date.now();
    // Reset the timer for lost mail while the agent is working, or if the mail is new.
    if (agent.activity === 'working' || now - reader.lookedAt > LOST_AFTER_MS) reader.idleSince = null;
    else reader.idleSince ??= now;
    if (now - reader.lookedAt < LOOK_AGAIN_MS) return LOOK_AGAIN_MS;
    reader.lookedAt = now;
    jobs.start([`transcript ${agent.key}`], async () => {
      const found = await reader.transcript.find(handed.flatMap(({ proof }) => proof ?? []));
      const overdue =
        reader.transcript.exists &&
        now - (reader.idleSince ?? now) > LOST_AFTER_MS &&
        findAgent(team.state, agent.name)?.activity === 'idle';
      const ids = (seen: boolean): string[] =>
        handed.filter(({ proof }) => found.includes(proof ?? '') === seen).map(({ id }) => id);
      team.decide('delivered', { found: ids(true), lost: overdue ? ids(false) : [] });
    });
    return LOOK_AGAIN_MS;
  }

  #readerOf(running: Running, path: string): Reader {
    const known = this.#readers.get(running);
    if (known?.transcript.path === path) return known;
    const reader = { transcript: new Transcript(path), lookedAt: 0, idleSince: null };
    this.#readers.set(running, reader);
    return reader;
  }
}
