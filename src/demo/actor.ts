import type { EMPTY_SECTIONS, Puppet } from '../engines/scripted/model.ts';
import type { Outcome } from '../engines/scripted/model-request.ts';
import { isOffered, type ModelRequest, newCallId } from '../engines/scripted/model-request.ts';
import { isOpen } from '../protocol/task.ts';
import { headline } from '../protocol/text.ts';
import type { Story } from './story.ts';

const HONEST_ANSWER =
  'This model is scripted, so it cannot understand or act on what you wrote. ' +
  'For a real team, leave the demo and run `nexus-tui` in a project of your own: it uses your Claude Code login.';

/** Matches the result of a tool call that was interrupted, by Esc or by killing the agent. */
const CUT_SHORT = /interrupted|doesn't want to proceed/i;
const COMPACTING = /respond with text only/i;

const MAIL_NOTICE = '[NEXUS] Mail waits for you';
/** Matches mail from the person who watches the demo, unless the mail answers a decision. */
const VIEWERS_MAIL = /The operator says \([^)]*\):\n(?!To your question d\d|Carry on\.)/;

/** Thrown when the demo's script does not cover what happened. The agent then gives up its task. */
export class OffScript extends Error {}

type Input = Record<string, unknown>;

/**
 * Plays one agent's part in the demo. Between steps it reads mail and answers the viewer, and it repeats a step that
 * was interrupted, so a part's script need not handle what the viewer does.
 */
export class Actor {
  readonly name: string;
  readonly story: Story;
  mail = '';
  onMail: ((page: string) => Promise<void>) | undefined;
  /** Set if the agent's part goes on with another task of the demo's goal. */
  expectsTask = false;
  readonly #puppet: Puppet;
  /** The id of the agent's task, or null if the agent has no part in the demo. */
  #task: string | null;
  /** The journal's sequence number when this agent last answered the viewer. */
  #answered = 0;
  /** The last request whose attached mail has been read. */
  #attachedTo: ModelRequest | null = null;

  constructor(puppet: Puppet, story: Story, task: string | null) {
    this.name = puppet.name;
    this.story = story;
    this.#puppet = puppet;
    this.#task = task;
  }

  /** Calls a tool once. Returns null if the call was interrupted. */
  async tries(tool: string, input: Input, text?: string): Promise<Outcome | null> {
    await this.#puppet.hears();
    if (!text) await this.story.pause(1);
    await this.cue();
    return this.#call(tool, input, text);
  }

  /** Repeats a tool call until it is not interrupted. The call may still fail. */
  async runs(tool: string, input: Input, text?: string): Promise<Outcome> {
    return (await this.tries(tool, input, text)) ?? this.runs(tool, input, 'That was interrupted, so I will retry.');
  }

  async does(tool: string, input: Input, text?: string): Promise<string> {
    const outcome = await this.runs(tool, input, text);
    if (outcome.failed) throw new OffScript(`${tool} failed: ${headline(outcome.text, 200)}`);
    return outcome.text;
  }

  syscalls(name: string, input: Input, text?: string): Promise<string> {
    return this.does(`mcp__nexus__${name}`, input, text);
  }

  /** Keeps the agent idle until `waiting` returns null. Until then, the agent replies with the returned text. */
  async waits(waiting: () => Promise<string | null> | string | null): Promise<void> {
    for (;;) {
      await this.cue();
      const text = await waiting();
      if (text === null) return;
      await this.#puppet.says(text);
    }
  }

  async asks(question: string, options: string[], text: string): Promise<string> {
    const id = /\bd\d+/.exec(await this.syscalls('ask', { question, options }, text))?.[0];
    const choice = (): string | undefined =>
      this.story.entries('decision.answered').find((entry) => entry.id === id)?.choice;
    // Killing the agent withdraws its question.
    const withdrawn = (): boolean => this.story.entries('decision.withdrawn').some((entry) => entry.id === id);
    await this.waits(() => (choice() !== undefined || withdrawn() ? null : `I have asked you: ${question}`));
    return choice() ?? this.asks(question, options, 'My question was withdrawn, so I am asking again.');
  }

  /** Reports the task as finished. Resolves only if the supervisor rejects the work, or the expected task comes. */
  async closes(summary: string, sections?: Partial<typeof EMPTY_SECTIONS>): Promise<void> {
    const returns = (): number => this.story.entries('task.returned').filter(({ task }) => task === this.#task).length;
    const [before, task] = [returns(), this.#task];
    await this.story.pause(1);
    for (await this.cue(); returns() === before && this.#task === task; await this.cue())
      await this.#puppet.closes(summary, sections);
  }

  /** Handles mail and other unscripted requests until Claude Code asks for the next step. */
  async cue(): Promise<void> {
    for (;;) {
      const request = await this.#puppet.hears();
      const { agents, tasks } = await this.story.status();
      const task = tasks.find(({ id }) => id === agents.find(({ name }) => name === this.name)?.task);
      const open = task !== undefined && isOpen(task);
      if (this.expectsTask && task?.goal === this.story.goal && task.id !== this.#task)
        [this.#task, this.expectsTask] = [task.id, false];
      if (COMPACTING.test(request.said)) await this.#puppet.says('This model is scripted, and needs no summary.');
      else if (request.attached && request !== this.#attachedTo) await this.#readAttached(request);
      else if (request.said.includes(MAIL_NOTICE)) await this.#readMail();
      else if (!open) await this.#puppet.says(HONEST_ANSWER);
      else if (task.id !== this.#task) await this.#puppet.closes(HONEST_ANSWER);
      else if (this.#wasAddressed() || VIEWERS_MAIL.test(request.said)) await this.#answerViewer();
      else return;
    }
  }

  async #call(tool: string, input: Input, text?: string): Promise<Outcome | null> {
    const id = newCallId();
    if (!isOffered(await this.#puppet.hears(), tool)) throw new OffScript(`${tool} is not available.`);
    await this.#puppet.replies({ text, calls: [{ id, tool, input }] });
    const outcome = (await this.#puppet.hears()).outcomes.get(id);
    return !outcome || (outcome.failed && CUT_SHORT.test(outcome.text)) ? null : outcome;
  }

  async #readAttached(request: ModelRequest): Promise<void> {
    this.#attachedTo = request;
    this.mail += request.attached;
    await this.onMail?.(request.attached ?? '');
  }

  async #readMail(): Promise<void> {
    const spoken = VIEWERS_MAIL.test((await this.#puppet.hears()).said);
    const page = (await this.#call('mcp__nexus__inbox', {}))?.text ?? '';
    this.mail += page;
    if (spoken || /^\[\w+\] m\d+: \w+ from operator/m.test(page)) await this.#answerViewer();
    await this.onMail?.(page);
  }

  #wasAddressed(): boolean {
    return this.story.entries('turn.addressed').some(({ agent, seq }) => agent === this.name && seq > this.#answered);
  }

  /** Replies to the viewer in the agent's pane, and also by mail, which does not scroll out of view. */
  async #answerViewer(): Promise<void> {
    this.#answered = this.story.journal.at(-1)?.seq ?? 0;
    await this.#call('mcp__nexus__send', { to: 'operator', text: HONEST_ANSWER }, HONEST_ANSWER);
  }
}
