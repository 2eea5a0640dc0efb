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

export type RoleSummary = Pick<Role, 'name' | 'access'> & Partial<Pick<Role, 'source' | 'domains'>>;

/** Everything that a rule (a command's handler) may read besides the state and its input. */
export type Context = {
  at: number;
  /** Who sent the command: an agent's name, `operator`, or `nexus` for the supervisor itself. */
  caller: string;
  config: Config;
  /** The roles that can be given work. All other roles are in `unavailable`. */
  roles: RoleSummary[];
  unavailable?: Context['roles'];
  routing: Routing;
  /** The ids of two sets of environment variables: the supervisor's and the caller's. */
  environments?: { own: string; caller?: string };
};

/** An error that a feature threw. The command went ahead without that feature. */
export type Fault = { feature: string; error: unknown };

/** Collects one command's events. Each is applied to the state as it is emitted, so later rules see its effect. */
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
    // Validate now, because an invalid event in the journal would prevent the next start-up.
    const { error } = Event.safeParse(event);
    if (error) throw new Error(`The event ${event.type} is not valid: ${error.message}`);
    this.events.push(event);
    this.#state = apply(this.#state, { ...event, seq: this.#state.seq + 1, at: this.context.at });
    for (const feature of features()) feature.after?.(this, event);
  }

  savepoint(): () => void {
    const [{ length }, state, { context }] = [this.events, this.#state, this];
    return () => {
      this.events.length = length;
      this.#state = state;
      this.context = context;
    };
  }

  /** Runs a rule as another caller, such as an agent whose request has just been approved. */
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
