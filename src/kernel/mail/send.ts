import { EVERYONE, EXTERNAL, OPERATOR, SUPERVISOR } from '../../protocol/agent.ts';
import type { Input } from '../../protocol/commands.ts';
import { type MessageType, splitAddress } from '../../protocol/mail.ts';
import { Refusal } from '../../protocol/refusal.ts';
import type { State } from '../../protocol/state.ts';
import type { Origin } from '../../protocol/task.ts';
import { headline } from '../../protocol/text.ts';
import { isDormant } from '../agents/members.ts';
import { findAgent, liveAgents, unknownAgent } from '../agents/names.ts';
import type { Change } from '../change.ts';
import { withdrawForAgent } from '../decisions/open.ts';
import { keepRemark } from '../goals/steering.ts';
import { admit, withQuote } from '../outside/admit.ts';
import { requireAvailable } from '../roles.ts';
import { address } from '../tasks/dispatch.ts';
import { openTaskOf } from '../tasks/queries.ts';
import { findTeam, unknownTeam } from '../teams.ts';
import { type MailDraft, post, tell } from './post.ts';
import { markAnswered } from './questions.ts';

/** The result of sending mail. A failed delivery is returned as `bounce`, because throwing would discard its events. */
export type Sent = { ids: string[]; bounce: string | null; goal: string | null };

/** Sends mail. If the message starts a new goal, `origin` is the commit that it starts from. */
export function send(change: Change, input: Input<'send'> & { origin: Origin | null }): Sent {
  const from = change.context.caller;
  const { to } = input;
  const text = withQuote(change, input.text, input.quote);
  if (from !== OPERATOR && input.type === 'question') refuseOperators(to);
  const replyTo = input.replyTo ?? (input.type === 'answer' ? oldestQuestion(change.state, to, from) : null);
  const agent = findAgent(change.state, to);
  const opens = agent && opensGoal(change.state, from, input);
  if (opens) requireAvailable(change, agent.role);
  const goal = opens ? address(change, { agent: agent.name, text, origin: input.origin }) : null;
  const type: MessageType = input.type ?? (replyTo ? 'answer' : opens ? 'task' : 'info');
  return { ...deliver(change, { from, to, type, text, replyTo }), goal };
}

/** Refuses a question sent to an operator by mail, because mail does not show the operator that an agent is waiting. */
function refuseOperators(to: string): void {
  if (to.toLowerCase() === OPERATOR)
    throw new Refusal('use-ask', 'Use `ask`, not mail, to ask the operator a question.');
  if (splitAddress(to)?.agent === OPERATOR)
    throw new Refusal(
      'other-teams-operator',
      "Agents cannot put questions to another team's operator. Send the message with the type `info`, or `ask` your own operator.",
    );
}

export function opensGoal(state: State, caller: string, input: Input<'send'>): boolean {
  const agent = findAgent(state, input.to);
  if (caller !== OPERATOR || !agent || agent.argv || openTaskOf(state, agent)) return false;
  return input.type === 'task' || (input.type === undefined && input.replyTo === undefined);
}

/** Posts a message that a program left in `bus/drop/`. Returns the reason if it bounced. */
export function collect(change: Change, input: { file: string; draft: Omit<MailDraft, 'from'> }): string | null {
  if (change.state.lastCollected === input.file) return null;
  const { draft } = input;
  // Mail to the operator needs no screening, because no model reads it.
  const text =
    draft.to.toLowerCase() === OPERATOR ? draft.text : admit(change, { source: 'a dropped message', text: draft.text });
  const { bounce } = deliver(change, { ...draft, text, from: EXTERNAL });
  change.emit({ type: 'mail.collected', file: input.file });
  return bounce;
}

export function setAside(change: Change, input: { name: string; path: string; reason: string }): void {
  tell(change, OPERATOR, `bus/drop/${input.name} was set aside. ${input.reason}\n\nIt is kept as ${input.path}`);
}

function deliver(change: Change, draft: MailDraft): Omit<Sent, 'goal'> {
  const { replyTo } = draft;
  if (replyTo && !(/^m[1-9]\d*$/.test(replyTo) && Number(replyTo.slice(1)) <= change.state.counters.message)) {
    throw new Refusal(
      'message-not-found',
      `There is no message "${headline(replyTo, 20)}" to reply to. A message's id looks like m12.`,
    );
  }
  const recipients = recipientsOf(change.state, draft);
  if (typeof recipients === 'string') {
    const id = post(change, { ...draft, to: headline(draft.to, 40) });
    change.emit({ type: 'mail.bounced', id, reason: recipients });
    return { ids: [id], bounce: recipients };
  }
  const ids = recipients.map((to) => {
    if (draft.from === OPERATOR) withdrawForAgent(change, to, 'reply');
    if (draft.from === OPERATOR) keepRemark(change, to, { text: draft.text });
    // A report of progress can wait, since its sender's result will follow and wake the same agent.
    const sender = draft.type === 'status' && !replyTo && findAgent(change.state, draft.from);
    const quiet = sender && openTaskOf(change.state, sender)?.dispatcher === to;
    const id = post(change, { ...draft, to, ...(quiet && { quiet }) });
    if (replyTo && draft.from !== EXTERNAL) markAnswered(change, replyTo, draft.from, to);
    return id;
  });
  return { ids, bounce: null };
}

function recipientsOf(state: State, { from, to }: MailDraft): string[] | string {
  const address = to.toLowerCase();
  if (address === EVERYONE) {
    const others = liveAgents(state, EVERYONE).filter((agent) => agent.name !== from && !isDormant(state, agent));
    return others.length > 0 ? others.map(({ name }) => name) : 'No other agent is running to hear a broadcast.';
  }
  if (address === OPERATOR) return [OPERATOR];
  if (address === SUPERVISOR || address === EXTERNAL) return `"${address}" reads no mail, and needs no reply.`;
  const team = splitAddress(to)?.team;
  if (team) return findTeam(state, team) ? [address] : unknownTeam(state, team);
  const agent = findAgent(state, to);
  if (!agent) return unknownAgent(state, to);
  return agent.argv ? `${agent.name} is a plain program, and reads no mail.` : [agent.name];
}

function oldestQuestion(state: State, asker: string, asked: string): string | null {
  const question = state.mail.find(
    ({ from, to, type }) => type === 'question' && from.toLowerCase() === asker.toLowerCase() && to === asked,
  );
  return question?.id ?? null;
}
