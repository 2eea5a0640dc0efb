import type { Agent } from '../protocol/agent.ts';
import type { Config } from '../protocol/config.ts';
import { Event } from '../protocol/events.ts';
import type { Role } from '../protocol/role.ts';
import type { Routing } from '../protocol/routing.ts';
import type { State } from '../protocol/state.ts';
import type { Task } from '../protocol/task.ts';
import { agentNamed } from './agents/names.ts';
import { apply } from './apply.ts';
import { features } from './extensions.ts';
import { taskWithId } from './tasks/queries.ts';

/** All that a rule may know beside the state and its input. */
export type Context = {
  at: number;
  /** An agent's name, `operator`, or `nexus` for a runner's report. */
  caller: string;
  config: Config;
  /** Those in service. `benched` has the rest: retired, in quarantine, or candidates. */
  roles: (Pick<Role, 'name' | 'access'> & Partial<Pick<Role, 'source' | 'domains'>>)[];
  benched?: Context['roles'];
  routing: Routing;
  /** The ids of the supervisor's environment, and of the one that this command was given in. */
  environments?: { own: string; caller?: string };
};

/** A bug in a feature, which was left out of this command so that the rest could go on. */
export type Fault = { feature: string; error: unknown };

/** One command's events so far. Each is applied as it is emitted, so the next rule sees it. */
export class Change {
  context: Context;
  readonly events: Event[] = [];
  readonly faults: Fault[] = [];
  #state: State;

  constructor(state: State, context: Context) {
    this.#state = state;
    this.context = context;
  }

  get state(): State {
    return this.#state;
  }

  emit(event: Event): void {
    // An event that could not be read back would stop the next start.
    const { error } = Event.safeParse(event);
    if (error) throw new Error(`The event ${event.type} is not valid: ${error.message}`);
    this.events.push(event);
    this.#state = apply(this.#state, { ...event, seq: this.#state.seq + 1, at: this.context.at });
    for (const feature of features()) feature.after?.(this, event);
  }

  /** Gives the function that undoes all that is emitted from now on. */
  savepoint(): () => void {
    const [{ length }, state, { context }] = [this.events, this.#state, this];
    return () => {
      this.events.length = length;
      this.#state = state;
      this.context = context;
    };
  }

  /** Does what an agent asked for earlier, and the operator has now allowed, under that agent's own rules. */
  onBehalfOf<Value>(caller: string, rule: () => Value): Value {
    const { context } = this;
    this.context = { ...context, caller };
    const value = rule();
    this.context = context;
    return value;
  }

  agent(name: string): Agent {
    return agentNamed(this.#state, name);
  }

  task(id: string): Task {
    return taskWithId(this.#state, id);
  }
}
