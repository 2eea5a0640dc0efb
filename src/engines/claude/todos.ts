import * as z from 'zod';
import type { Progress } from '../../protocol/view.ts';
import type { ToolCall } from './tools.ts';

const Todo = z
  .object({ content: z.string(), subject: z.string(), activeForm: z.string(), status: z.string() })
  .partial();
type Todo = z.infer<typeof Todo>;

/** Follows an agent's to-do list, which Claude Code keeps with either `TodoWrite` or `TaskCreate` and `TaskUpdate`. */
export class Todos {
  #items = new Map<unknown, Todo>();

  /** With no item in progress, the description of a shell command says what the agent is doing. */
  before({ tool, input: { description } }: ToolCall): Progress | null {
    if (tool !== 'Bash' || typeof description !== 'string') return null;
    const { doing, next } = this.#progress();
    return { doing: doing ?? description, next };
  }

  /** Returns the progress, if the call changed the list. `id` is that of a new item. */
  after({ tool, input }: ToolCall, id: string | undefined): Progress | null {
    const fields = Todo.safeParse(input).data;
    if (tool === 'TodoWrite') this.#items = new Map(z.array(Todo).catch([]).parse(input.todos).entries());
    else if (tool === 'TaskCreate') this.#items.set(id, { status: 'pending', ...fields });
    else if (tool === 'TaskUpdate') this.#items.set(input.taskId, { ...this.#items.get(input.taskId), ...fields });
    else return null;
    return this.#progress();
  }

  #progress(): Progress {
    const first = (wanted: string): Todo => [...this.#items.values()].find(({ status }) => status === wanted) ?? {};
    const [now, later] = [first('in_progress'), first('pending')];
    return {
      doing: now.activeForm ?? now.subject ?? now.content ?? null,
      next: later.subject ?? later.content ?? null,
    };
  }
}
