import { type ChildProcessWithoutNullStreams, spawn } from 'node:child_process';
import type { Socket } from 'node:net';
import type { Readable, Writable } from 'node:stream';
import { derived } from '../../../kernel/index.ts';
import { OPERATOR } from '../../../protocol/agent.ts';
import { codeOf, messageOf, Refusal } from '../../../protocol/refusal.ts';
import type { Place } from '../../../protocol/remote.ts';
import { headline } from '../../../protocol/text.ts';
import type { Team } from '../../../supervisor/team.ts';
import { MAX_LINE_BYTES, readFirstLine, readLines } from '../../../system/lines.ts';
import { commandAt, notInstalled, UNATTENDED } from '../../../system/ssh.ts';
import { Acceptance, Frame, type Link, type LinkRow, Opening } from '../records.ts';
import { findLink, isAwaited } from '../rules/parcels.ts';

/** The first retry is quick, for brief outages. A host that stays down is tried once a minute. */
const RETRY_MS = { first: 500, longest: 60_000 };

/** An outage is reported after this many failed connection attempts, which take about two minutes. */
const FAILURES_TO_REPORT = 8;

/** `told` is true once the operator has been told about the current outage. */
type ConnectionState = {
  busy: boolean;
  open: number;
  failures: number;
  retryAt: number;
  fault: string | null;
  told: boolean;
};

/** Maintains connections to linked teams. The team that created a link connects out, so it needs no open port. */
export class Connections {
  readonly #team: Team;
  readonly #health = new Map<string, ConnectionState>();
  readonly #closing = new AbortController();

  constructor(team: Team) {
    this.#team = team;
  }

  run(): number {
    const waits = this.#team.state.links.map((link) => {
      const { busy, retryAt } = this.#healthOf(link);
      if (!link.place || busy) return Infinity;
      if (retryAt > performance.now()) return retryAt - performance.now();
      void this.#call(link, link.place);
      return Infinity;
    });
    return Math.min(...waits);
  }

  rowOf(link: Link): LinkRow {
    const { open, fault } = this.#healthOf(link);
    return { name: link.name, place: link.place, connected: open > 0, fault, waiting: link.outbox.length };
  }

  async answer(socket: Socket): Promise<void> {
    const line = await readFirstLine(socket);
    if (line === null) return;
    const team = this.#team;
    const reply = (refusal: string | null, code?: string): string =>
      `${JSON.stringify({ refusal, code, root: team.project.root } satisfies Acceptance)}\n`;
    try {
      const { key, name, ending } = Opening.parse(JSON.parse(line));
      if (name) team.decide('link', { name, key, place: null });
      const link = team.state.links.find((each) => each.key === key && !each.place);
      if (!link)
        throw new Refusal('link-ended', 'The other team ended the link. `unlink` it here too, then link again.');
      if (ending) team.decide('unlink', { name: link.name });
      if (name || ending) return void socket.end(reply(null));
      socket.write(reply(null));
      await this.#whileOpen(link, exchangeParcels(team, link.name, socket, socket));
    } catch (error) {
      socket.end(reply(messageOf(error), codeOf(error)));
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
      await this.#whileOpen(link, exchangeParcels(this.#team, link.name, relay.stdout, relay.stdin));
      relay.kill();
      if (performance.now() - since > RETRY_MS.longest) health.failures = 0;
      health.fault = 'The connection was lost.';
    } catch (error) {
      health.fault = messageOf(error);
    }
    health.retryAt = performance.now() + backOff(health.failures++);
    health.busy = false;
    if (health.failures >= FAILURES_TO_REPORT && !health.told && !this.#closing.signal.aborted)
      health.told = this.#reportOutage(link, health);
    this.#team.changed.tell();
  }

  /** Tells the operator of an outage if mail or work is waiting. Returns whether it told them. */
  #reportOutage({ name }: Link, { fault }: ConnectionState): boolean {
    const team = this.#team;
    if (!isAwaited(team.state, name)) return false;
    const text = `The connection to ${name} is down, and mail or work waits for it. It is retried every minute. ${fault}`;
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

  #healthOf({ key }: Link): ConnectionState {
    const health = this.#health.get(key) ?? { busy: false, open: 0, failures: 0, retryAt: 0, fault: null, told: false };
    this.#health.set(key, health);
    return health;
  }
}

export function backOff(failures: number): number {
  return Math.min(RETRY_MS.first * 2 ** failures, RETRY_MS.longest);
}

export const connectionsOf = derived((team: Team) => new Connections(team));

/** `root` is the other project's full path on its own machine. */
type Line = { relay: ChildProcessWithoutNullStreams; root: string };

/** Runs `nexus-tui relay` on the other team's machine and sends the handshake. The relay exits when its stdin ends. */
export async function dial(team: Team, place: Place, opening: Opening, signal?: AbortSignal): Promise<Line> {
  const args = opening.name ? ['relay', '--start'] : ['relay'];
  const [file, all] = commandAt(place, args, team.env, ['-T', ...UNATTENDED]);
  const relay = spawn(file, all, { cwd: '/', env: team.env, signal });
  let said = '';
  const hear = (text: unknown): void => {
    said = `${said}${text}`.slice(-1000);
  };
  relay.on('error', hear).stderr.on('data', hear);
  relay.stdin.on('error', () => relay.kill());
  const ended = new Promise((resolve) => relay.once('close', resolve));
  relay.stdin.write(`${JSON.stringify(opening)}\n`);
  const line = await readFirstLine(relay.stdout);
  if (line === null) {
    if ((await ended) === 127 && place.host)
      throw new Refusal('not-installed-on-host', notInstalled(place.host, team.env));
    throw new Refusal(
      'link-failed',
      headline(said.replace('nexus-tui: ', ''), 400) || 'The other side closed the connection.',
    );
  }
  const { refusal, code = 'link-refused', root } = readAcceptance(line);
  if (refusal === null) return { relay, root };
  relay.kill();
  throw new Refusal(code, refusal);
}

function readAcceptance(line: string): Acceptance {
  if (line.startsWith('{')) return Acceptance.parse(JSON.parse(line));
  return {
    root: '',
    refusal: `A shell start-up file on the remote host prints "${headline(line, 80)}". Make it print nothing.`,
  };
}

/**
 * Exchanges messages with a linked team until the connection closes. Both teams run this. A new
 * connection resends all unacknowledged messages, and the receiver ignores duplicates.
 */
function exchangeParcels(team: Team, name: string, input: Readable, output: Writable): Promise<void> {
  const key = findLink(team.state, name)?.key;
  const write = (frame: Frame): boolean => output.write(`${JSON.stringify(frame)}\n`);
  let [written, confirmed] = [0, 0];

  function flush(): void {
    const link = findLink(team.state, name);
    if (!link || link.key !== key) return void input.destroy();
    if (link.received > confirmed) write({ received: link.received });
    for (const numbered of link.outbox) if (numbered.number > written) write(numbered);
    [written, confirmed] = [link.sent, link.received];
  }

  function receive(line: string): void {
    if (input.destroyed) return;
    try {
      const frame = Frame.parse(JSON.parse(line));
      if ('parcel' in frame) team.decide('parcelArrived', { link: name, ...frame });
      else team.decide('acknowledged', { link: name, number: frame.received });
    } catch (error) {
      // Close the connection, so that no later message is handled before the one that failed.
      console.error(error);
      input.destroy();
    }
  }

  const dispose = team.changed.add(flush);
  flush();
  readLines(input, receive, MAX_LINE_BYTES);
  return new Promise<void>((resolve) => (input.closed ? resolve() : input.once('close', resolve))).finally(dispose);
}
