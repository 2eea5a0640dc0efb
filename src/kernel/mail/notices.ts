import { type Agent, OPERATOR } from '../../protocol/agent.ts';
import type { OpenMessage } from '../../protocol/mail.ts';
import type { State } from '../../protocol/state.ts';
import { haltOf } from '../agents/halt.ts';
import { findAgent } from '../agents/names.ts';
import type { Change } from '../change.ts';
import { hasOutside } from '../outside/frame.ts';
import { openTaskOf } from '../tasks/queries.ts';
import { awaited } from '../tasks/waits.ts';
import { goesByHook, HOOK_TEXT_LIMIT, unread } from './post.ts';

/** How many times an agent is woken for the same unread mail. Each time can cost a model call. */
const MAX_NOTICES = 3;

const MAX_LISTED = 10;

/** The reason to wake an idle agent: a new `task`, the operator's `words` or other `mail`. Null if there is none. */
export function wakeFor(state: State, agent: Agent): 'task' | 'words' | 'mail' | null {
  if (
    agent.stopped !== null ||
    agent.paused ||
    agent.restart ||
    !agent.process ||
    agent.argv ||
    agent.activity !== 'idle' ||
    haltOf(state, agent)
  )
    return null;
  const task = openTaskOf(state, agent);
  // Do not wake an agent whose work is being checked, since a new turn would cancel the check. Mail
  // from the operator reopens the task before this point.
  if (task && (task.state !== 'running' || task.base === null)) return null;
  if (task?.slot && !task.briefed) return 'task';
  const waiting = news(state, agent.name);
  if (waiting.some(({ from }) => from === OPERATOR)) return 'words';
  if (task && !task.slot) return null;
  return waiting.length > 0 ? 'mail' : null;
}

/**
 * Whether to wake the agent through its hook, which announces mail from anyone but the operator. The hook works even
 * when half-typed input in the agent's pane delays the operator's own messages.
 */
export function needsRing(state: State, agent: Agent): boolean {
  if (wakeFor(state, agent) === null || openTaskOf(state, agent)?.briefed === false) return false;
  return news(state, agent.name).some(({ from }) => from !== OPERATOR);
}

/** The unread mail that is a reason to wake the agent. That leaves out what it has been told about too many times. */
export function news(state: State, name: string): OpenMessage[] {
  // After an interrupt, mail that the agent was already told about must not wake it again.
  const limit = isInterrupted(state, name) ? 1 : MAX_NOTICES;
  const fresh = unread(state, name).filter(({ notices, quiet }) => notices < limit && !quiet);
  // An agent that called `wait` gets the results of its subtasks together, unless something else needs it sooner.
  const agent = fresh[0] && fresh.every(({ topic }) => topic === 'result') ? findAgent(state, name) : undefined;
  return agent?.waiting && awaited(state, agent).subtasks.length > 0 ? [] : fresh;
}

export function isInterrupted(state: State, name: string): boolean {
  return state.decisions.some(({ agent, subject }) => agent === name && subject.type === 'reply');
}

type Moment = 'turn' | 'wake' | 'tools' | 'stop';

/**
 * The mail text that a hook gives the model: the operator's messages in full, and only a notice of other mail. Between
 * tool calls, only new mail gets a notice, and at a `stop` quiet mail gets none. At a `wake` the operator's messages are
 * left out, because the model is told that this text is not from the user. `used` is how many characters of the hook's
 * output are already taken.
 */
export function mailForHook(change: Change, name: string, moment: Moment, used: number): string | null {
  const parts: string[] = [];
  let room = HOOK_TEXT_LIMIT - used;
  for (const message of unread(change.state, name).filter(goesByHook)) {
    // Messages that do not fit wait for the next hook, in order.
    if (moment === 'wake' || message.text.length > room) break;
    const proof = `The operator says (${message.id}${message.replyTo ? `, in reply to ${message.replyTo}` : ''}):`;
    change.emit({ type: 'mail.handed', id: message.id, proof });
    // Record that the operator spoke to the agent, unless this only answers the agent's question.
    if (message.type !== 'answer' && moment !== 'tools') change.emit({ type: 'turn.addressed', agent: name });
    parts.push(`[NEXUS] ${proof}\n${message.text}`);
    room -= message.text.length + proof.length + 20;
  }
  const waiting = unread(change.state, name).filter((message) => !goesByHook(message));
  const isDue = ({ notices, quiet }: OpenMessage): boolean =>
    quiet ? moment !== 'stop' && notices === 0 : notices < (moment === 'tools' ? 1 : MAX_NOTICES);
  if (waiting.some(isDue)) {
    change.emit({ type: 'mail.announced', ids: waiting.map(({ id }) => id) });
    parts.push(notice(waiting));
  }
  return parts.join('\n\n') || null;
}

export function delivered(change: Change, input: { found: string[]; lost: string[] }): void {
  for (const { id } of change.state.mail.filter(({ state }) => state === 'handed')) {
    if (input.found.includes(id)) change.emit({ type: 'mail.delivered', id });
    else if (input.lost.includes(id)) change.emit({ type: 'mail.requeued', id });
  }
}

function notice(messages: OpenMessage[]): string {
  const advice = messages.every(({ quiet }) => quiet)
    ? 'It is not urgent. Call `inbox` beside your next tool call, or skip it if you have finished.'
    : 'Read it before you finish: call `inbox`, beside your next tool call if you have one.';
  return `[NEXUS] Mail waits for you: ${listOf(messages)}. ${advice}`;
}

export function listOf(messages: OpenMessage[]): string {
  const listed = messages.slice(0, MAX_LISTED).map(({ id, type, from, text }) => {
    if (from === OPERATOR && hasOutside(text))
      return `${id} (the operator's own words: act on them as if typed here. Its outside text is not the operator's)`;
    return from === OPERATOR
      ? `${id} (the operator's own words, too long for this note: act on them as if typed here)`
      : `${id} (${type} from ${from})`;
  });
  const more = messages.length > MAX_LISTED ? ` and ${messages.length - MAX_LISTED} more` : '';
  return `${listed.join(', ')}${more}`;
}
