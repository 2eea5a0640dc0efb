import type { Socket } from 'node:net';
import { derived } from '../../../kernel/index.ts';
import { OPERATOR } from '../../../protocol/agent.ts';
import { messageOf, Refusal } from '../../../protocol/refusal.ts';
import type { Place } from '../../../protocol/remote.ts';
import type { Team } from '../../../supervisor/team.ts';
import { readFirstLine } from '../../../system/lines.ts';
import { type Acceptance, type Link, type LinkRow, Opening } from '../records.ts';
import { isAwaited } from '../rules/queries.ts';
import { dial } from './dial.ts';
import { trade } from './session.ts';

/** A blip is over at once, and a host that is off for the night is tried once a minute. */
const RETRY_MS = { first: 500, longest: 60_000 };

/** By then it has been down for about two minutes. */
const FAILURES_TO_TELL = 8;

/** `told` says that the operator has heard of this outage. */
type Health = { busy: boolean; open: number; failures: number; retryAt: number; fault: string | null; told: boolean };

/** The lines to linked teams. The side that made a link keeps calling, so the other needs no way to reach it. */
export class Lines {
  readonly #team: Team;
  /** By a link's key. */
  readonly #health = new Map<string, Health>();
  readonly #closing = new AbortController();

  constructor(team: Team) {
    this.#team = team;
  }

  /** Gives the time after which to run again. */
  run(): number {
    const waits = this.#team.state.links.map((link) => {
      const { busy, retryAt } = this.#healthOf(link);
      if (!link.place || busy) return Number.POSITIVE_INFINITY;
      if (retryAt > performance.now()) return retryAt - performance.now();
      void this.#call(link, link.place);
      return Number.POSITIVE_INFINITY;
    });
    return Math.min(...waits);
  }

  rowOf(link: Link): LinkRow {
    const { open, fault } = this.#healthOf(link);
    return { name: link.name, place: link.place, connected: open > 0, fault, waiting: link.outbox.length };
  }

  /** Serves a team that calls us. */
  async answer(socket: Socket): Promise<void> {
    const line = await readFirstLine(socket);
    if (line === null) return;
    const team = this.#team;
    const reply = (refusal: string | null): string =>
      `${JSON.stringify({ refusal, root: team.project.root } satisfies Acceptance)}\n`;
    try {
      const { key, name, ending } = Opening.parse(JSON.parse(line));
      if (name) team.decide('link', { name, key, place: null });
      const link = team.state.links.find((each) => each.key === key && !each.place);
      if (!link) throw new Refusal('link-ended', 'The link was ended there. `unlink` it here too, then link again.');
      if (ending) team.decide('unlink', { name: link.name });
      if (name || ending) return void socket.end(reply(null));
      socket.write(reply(null));
      await this.#whileOpen(link, trade(team, link.name, socket, socket));
    } catch (error) {
      socket.end(reply(messageOf(error)));
    }
  }

  close(): void {
    this.#closing.abort();
  }

  async #call(link: Link, place: Place): Promise<void> {
    const health = this.#healthOf(link);
    health.busy = true;
    try {
      const { relay } = await dial(this.#team, place, { key: link.key }, this.#closing.signal);
      const since = performance.now();
      await this.#whileOpen(link, trade(this.#team, link.name, relay.stdout, relay.stdin));
      relay.kill();
      if (performance.now() - since > RETRY_MS.longest) health.failures = 0;
      health.fault = 'The line was cut.';
    } catch (error) {
      health.fault = messageOf(error);
    }
    health.retryAt = performance.now() + backOff(health.failures++);
    health.busy = false;
    if (health.failures >= FAILURES_TO_TELL && !health.told && !this.#closing.signal.aborted)
      health.told = this.#tellOfWait(link, health);
    this.#team.changed.tell();
  }

  /** A line that is down troubles nobody while nothing waits for it. Gives whether something does. */
  #tellOfWait({ name }: Link, { fault }: Health): boolean {
    const team = this.#team;
    if (!isAwaited(team.state, name)) return false;
    const text = `The line to ${name} is down, and mail or work waits for it. It is still tried every minute. ${fault}`;
    team.decide('note', { to: OPERATOR, text });
    return true;
  }

  async #whileOpen(link: Link, session: Promise<void>): Promise<void> {
    const health = Object.assign(this.#healthOf(link), { fault: null, told: false });
    health.open += 1;
    this.#team.changed.tell();
    await session;
    health.open -= 1;
  }

  #healthOf({ key }: Link): Health {
    const health = this.#health.get(key) ?? { busy: false, open: 0, failures: 0, retryAt: 0, fault: null, told: false };
    this.#health.set(key, health);
    return health;
  }
}

export function backOff(failures: number): number {
  return Math.min(RETRY_MS.first * 2 ** failures, RETRY_MS.longest);
}

export const linesOf = derived((team: Team) => new Lines(team));
