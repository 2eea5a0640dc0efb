import { OBSERVED } from '../oracle/observed.ts';
import type { Reflection } from '../protocol/oracle.ts';
import { Observer, ShadowFolder } from '../store/observer.ts';
import type { Team } from './team.ts';

/** How much of the journal's end is read at a start: about 200,000 entries. */
const WINDOW_BYTES = 64 * 1024 * 1024;

/** Keeps an observer of the team's journal running, from the first need for one until the Shadow Mind is switched off. */
export class OracleClient {
  readonly folder: ShadowFolder;
  readonly #team: Team;
  #observer: Observer | null = null;

  constructor(team: Team) {
    this.#team = team;
    this.folder = new ShadowFolder(team.project);
    team.entries.add((entry) => {
      if (this.#observer && OBSERVED.includes(entry.type)) this.observer()?.observe(entry);
    });
  }

  get roles(): string[] {
    return this.#team.settings.roster.roles.map(({ name }) => name);
  }

  /** Null while it is off. One that has crashed is replaced. */
  observer(): Observer | null {
    if (!this.folder.isOn) this.stop();
    else if (!this.#observer || this.#observer.ended) this.#observer = this.#start();
    return this.#observer;
  }

  /** Has the dreamer look over the window, and saves what was found. */
  async reflect(): Promise<Reflection | null> {
    const waiting = this.#team.features.flatMap(({ backlog }) => backlog?.(this.#team) ?? []);
    const reflection = this.#team.secrets.hide(
      (await this.observer()?.reflect({ roles: this.roles, waiting })) ?? null,
    );
    if (reflection) this.#write(() => this.folder.save(reflection));
    return reflection;
  }

  stop(): void {
    void this.#observer?.stop();
    this.#observer = null;
  }

  #start(): Observer {
    if (this.folder.isNew) this.#write(() => this.folder.make());
    return new Observer({
      state: this.#team.project.state,
      checkout: this.#team.checkout(),
      windowBytes: WINDOW_BYTES,
    });
  }

  /** Answers come from memory, so a project that cannot be written to still gets them. */
  #write(write: () => void): void {
    try {
      write();
    } catch (error) {
      console.error(error);
    }
  }
}
