import { basename } from 'node:path';
import { placeDecision, sparePods } from '../../kernel/index.ts';
import {
  type Holder,
  type Note,
  newSite,
  readNotes,
  removeHolder,
  removeHolders,
  startHolder,
  writeNote,
} from '../../places/holders.ts';
import { Link } from '../../places/link.ts';
import { placeNamed, type Site, transportTo } from '../../places/transport.ts';
import { type Agent, OPERATOR } from '../../protocol/agent.ts';
import { messageOf, Refusal } from '../../protocol/refusal.ts';
import type { Submission } from '../../protocol/task.ts';
import { VERSION } from '../../protocol/version.ts';
import type { Environment } from '../../system/project.ts';
import { dispatchedFrom } from '../environment/environment.ts';
import type { Team } from '../team.ts';
import type { Purpose, Runs } from '../worktrees/run.ts';
import { Remote } from './remote.ts';

/** What Kubernetes says if a pod would start once another has gone. */
const NO_ROOM = /exceeded quota|Unschedulable/;

/** Others' pods go too, so a place with no room is tried this often while the decision waits. */
const ROOM_RETRY_MS = 20_000;

type Started = { note: Note; holder: Holder; env: Environment };

/** The checkouts that are open in places, by the path of their mirror. */
export class Remotes {
  readonly #team: Team;
  readonly #runs: Runs;
  readonly #open = new Map<string, { remote: Remote; env: Environment }>();
  /** The holders that are starting, which a sweep must leave alone. */
  readonly #starting = new Set<string>();
  /** For each place, the settings with which an agent's pod has started. */
  readonly #working = new Map<string, string>();
  /** How many holders have been removed. Each may make room for one that is waiting. */
  #removed = 0;
  /** How many checks have lost their holder, by the id of their submission. */
  readonly #lostChecks = new Map<number, number>();

  constructor(team: Team, runs: Runs) {
    this.#team = team;
    this.#runs = runs;
  }

  at(path: string | undefined): Remote | undefined {
    return this.#open.get(path ?? '')?.remote;
  }

  paths(): string[] {
    return [...this.#open.keys()];
  }

  /** Gives the worktree at `path` a copy in a place. */
  async open(path: string, name: string, role: Site['role'], purpose: Purpose): Promise<Remote> {
    const earlier = this.at(path);
    if (earlier?.placeName === name && earlier.link.endReason === null) return earlier;
    await this.close(path);
    const { note, holder, env } = await this.#start(basename(path), name, role, purpose);
    const remote = this.#keep(new Remote(this.#team, path, name, note, holder), env);
    await remote.sync(purpose.signal);
    return remote;
  }

  /** Waits until a place is known to work, so that no boss is paid to plan for one that does not. */
  async requireWorking(name: string, purpose: Purpose): Promise<void> {
    if (this.#working.has(name) && this.#working.get(name) === this.#settingsOf(name, purpose)) return;
    const { note, holder, env } = await this.#start(`try-${crypto.randomUUID().slice(0, 4)}`, name, 'agent', purpose);
    holder.link.close();
    void this.#remove(note, env);
  }

  /** Connects to the holder of an agent that an earlier supervisor started. The link may yet turn out to be lost. */
  async reconnect({ name, process, workspace }: Agent, signal: AbortSignal): Promise<Remote> {
    const note = readNotes(this.#team.project).find(({ site }) => site.name === process?.started);
    if (!note || !workspace || !process?.place) throw new Refusal('place-failed', 'Its holder has been removed.');
    const env = dispatchedFrom(this.#team, { agent: name });
    const options = { name: note.site.name, env, lostSeconds: note.place.lostSeconds, isNew: false };
    const link = new Link(transportTo(note.place, note.site, env), options);
    try {
      const hello = await link.call('hello', null, { signal });
      if (hello.version !== VERSION) throw new Refusal('place-failed', `Its holder is of version ${hello.version}.`);
      return this.#keep(new Remote(this.#team, workspace.path, process.place, note, { link, hello }), env);
    } catch (error) {
      link.close();
      throw error;
    }
  }

  /** Cuts the link for good, so that the holder can no longer act even if it cannot be removed. */
  async close(path: string): Promise<void> {
    const { remote, env } = this.#open.get(path) ?? {};
    if (!remote || !env) return;
    this.#open.delete(path);
    remote.link.close();
    await this.#remove(remote.note, env);
  }

  /** Counts one more lost check of a submission, and forgets the submissions that are over. Returns the count. */
  countLostCheck({ id }: Submission): number {
    const count = (this.#lostChecks.get(id) ?? 0) + 1;
    const open = new Set(this.#team.state.tasks.map(({ submission }) => submission?.id));
    for (const known of this.#lostChecks.keys()) if (!open.has(known)) this.#lostChecks.delete(known);
    this.#lostChecks.set(id, count);
    return count;
  }

  /** Removes the holders that nothing uses, such as those of a killed supervisor's checks. Returns the failures. */
  sweep(but?: Agent): Promise<string[]> {
    const { project, state, environments } = this.#team;
    const agents = state.agents.flatMap(({ key, process }) =>
      process?.place && key !== but?.key ? process.started : [],
    );
    const open = [...this.#open.values()].map(({ remote }) => remote.note.site.name);
    const env = but ? dispatchedFrom(this.#team, { agent: but.name }) : environments.current;
    return removeHolders(project, env, [...agents, ...open, ...this.#starting]);
  }

  #keep(remote: Remote, env: Environment): Remote {
    this.#open.set(remote.path, { remote, env });
    remote.link.onChange = () => this.#team.changed.tell();
    return remote;
  }

  #settingsOf(name: string, purpose: Purpose): string {
    try {
      return JSON.stringify(placeNamed(name, dispatchedFrom(this.#team, purpose)));
    } catch (error) {
      return messageOf(error);
    }
  }

  /** Starts a holder. If it cannot, asks the operator, and tries again when they answer or there may be room. */
  async #start(checkout: string, name: string, role: Site['role'], purpose: Purpose): Promise<Started> {
    try {
      for (;;) {
        const removed = this.#removed;
        const outcome = await this.#attempt(newSite(this.#team.project.teamId, checkout, role), name, purpose);
        if (typeof outcome !== 'string') return outcome;
        await this.#untilWorthRetrying(name, outcome, purpose, () => this.#removed !== removed);
      }
    } finally {
      const id = placeDecision(this.#team.state, name);
      if (id && !this.#runs.all.some(({ decision }) => decision === id)) this.#team.decide('placeWorks', { name });
    }
  }

  /** Returns the reason if it fails. */
  async #attempt(site: Site, name: string, purpose: Purpose): Promise<Started | string> {
    const team = this.#team;
    const env = dispatchedFrom(team, purpose);
    const run = this.#runs.begin('setup', purpose, 'waiting', `for ${name}`, placeDecision(team.state, name));
    let note: Note | undefined;
    this.#starting.add(site.name);
    try {
      note = { site, place: placeNamed(name, env), synced: null };
      writeNote(team.project, note);
      const holder = await startHolder(note.place, site, env, purpose.signal);
      if (site.role === 'agent') {
        this.#working.set(name, JSON.stringify(note.place));
        team.decide('placeWorks', { name });
      }
      return { note, holder, env };
    } catch (error) {
      // If this fails too, the cause is the same, and the note stays for the next sweep.
      if (note) await removeHolder(team.project, note, env);
      purpose.signal.throwIfAborted();
      this.#working.delete(name);
      return messageOf(error);
    } finally {
      this.#starting.delete(site.name);
      this.#runs.forget(run);
    }
  }

  async #untilWorthRetrying(name: string, reason: string, purpose: Purpose, hasOneGone: () => boolean): Promise<void> {
    const team = this.#team;
    const isFull = NO_ROOM.test(reason);
    const canMakeRoom = (): boolean => isFull && sparePods(team.state, name).length > 0;
    if (!canMakeRoom() && !hasOneGone()) {
      team.decide('placeFailed', { name, reason });
      const id = placeDecision(team.state, name);
      const due = isFull ? AbortSignal.timeout(ROOM_RETRY_MS) : undefined;
      due?.addEventListener('abort', () => team.changed.tell());
      const isOver = (): boolean =>
        due?.aborted || placeDecision(team.state, name) !== id || hasOneGone() || canMakeRoom();
      await this.#runs.wait('setup', purpose, `for your answer to ${id}`, isOver, id);
    }
    if (!canMakeRoom()) return;
    team.decide('makeRoom', { name });
    await this.#runs.wait('setup', purpose, `for room on ${name}`, () => hasOneGone() || !canMakeRoom());
  }

  async #remove(note: Note, env: Environment): Promise<void> {
    const fault = await removeHolder(this.#team.project, note, env);
    if (fault) this.#team.decide('noteOnce', { to: OPERATOR, text: `${fault} \`prune\` tries again.` });
    this.#removed++;
    this.#team.changed.tell();
  }
}
