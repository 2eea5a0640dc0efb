import { type Agent, type McpServer, OPERATOR, type Restart, SUPERVISOR } from '../../protocol/agent.ts';
import type { Input } from '../../protocol/commands.ts';
import { Refusal } from '../../protocol/refusal.ts';
import type { Change } from '../change.ts';
import { openDecision, withdrawForAgent, withdrawPrompts } from '../decisions/open.ts';
import { isWaitedOn, post, tell, unread } from '../mail/post.ts';
import { openTaskOf, openTasks } from '../tasks/queries.ts';
import { requireLocal } from '../teams.ts';
import { requireRoom } from './create.ts';
import { agentUnder } from './names.ts';

/** Marks an agent as stopped, so that its process is ended. Its mail is kept for a `revive`. */
export function stopAgent(change: Change, name: string, reason: string, byOperator = false): void {
  if (change.agent(name).stopped !== null) return;
  change.emit({ type: 'agent.stopped', agent: name, reason, ...(byOperator && { byOperator }) });
  withdrawPrompts(change, name);
  // An asker that is stopped too would go on waiting once it is revived.
  const hasTask = (asker: string): boolean => openTasks(change.state).some(({ agent }) => agent === asker);
  const unanswered = change.state.mail.filter(
    (message) =>
      message.to === name &&
      message.type === 'question' &&
      (isWaitedOn(change.state, message) || hasTask(message.from)),
  );
  for (const { id, from } of unanswered)
    tell(change, from, `${name} stopped (${reason}) without answering your question ${id}. Do not wait for it.`);
  const words = unread(change.state, name).filter(({ from, type }) => from === OPERATOR && type !== 'question');
  if (words.length > 0 && change.context.caller !== OPERATOR) {
    const ids = words.map(({ id }) => id).join(', ');
    tell(
      change,
      OPERATOR,
      `${name} stopped (${reason}) before it read your mail ${ids}. Revive it to deliver that mail.`,
    );
  }
}

export function wake(change: Change, agent: Agent): void {
  if (agent.stopped === null) return;
  requireRoom(change.state);
  withdrawForAgent(change, agent.name, 'exit');
  change.emit({ type: 'agent.revived', agent: agent.name });
}

/** Restarts an agent and returns its name. If a `handoff` note is given, the agent starts a new conversation. */
export function reload(change: Change, input: Input<'reload'>): string {
  const { caller } = change.context;
  const name = input.agent ?? caller;
  if (name === OPERATOR) throw new Refusal('agent-needed', 'Name the agent to reload.');
  const agent = name === caller ? change.agent(name) : agentUnder(change.state, caller, name);
  if (agent.argv)
    throw new Refusal(
      'plain-program',
      `${agent.name} is a plain program, with no prompt to reload. Kill and revive it to start it again.`,
    );
  requireLocal(agent);
  if (agent.stopped !== null)
    throw new Refusal('agent-stopped', `${agent.name} is stopped. \`revive\` starts it with the current prompt.`);
  if (name === caller && !input.handoff)
    throw new Refusal(
      'handoff-needed',
      'Give a `handoff` note to yourself: what you are doing, what you found, and what comes next.',
    );
  const handoff = input.handoff && `Hand-off for your new conversation:\n\n${input.handoff}`;
  restart(change, agent, { fresh: Boolean(handoff), notes: handoff ? [{ from: caller, text: handoff }] : [] });
  return agent.name;
}

/** Asks the operator to approve an MCP server, since a server runs as the operator or receives the agent's data. */
export function requestServer(change: Change, { name, command, url, reason }: Input<'mcp'>): string {
  const agent = change.agent(change.context.caller);
  const [program, ...args] = command ?? [];
  if (program === '' || (program === undefined) === (url === undefined))
    throw new Refusal(
      'invalid-input',
      'An MCP server needs either `command` (a program) or `url` (an HTTP server), not both.',
    );
  if (name.toLowerCase() === SUPERVISOR)
    throw new Refusal('name-reserved', `"${name}" is the MCP server that provides your syscalls. Choose another name.`);
  const server: McpServer = program === undefined ? { name, url: url ?? '' } : { name, command: program, args };
  const what = url
    ? `connects to ${url}`
    : `runs ${command?.map((word) => (/^[\w@./:=-]+$/.test(word) ? word : JSON.stringify(word))).join(' ')} as you, outside Claude Code's permissions and sandbox`;
  return openDecision(change, {
    subject: { type: 'server', server },
    agent: agent.name,
    text: `Give ${agent.name} the MCP server ${name}? It ${what}.`,
    detail: `The agent says: ${reason}`,
  });
}

export function serverAnswered(change: Change, name: string, server: McpServer, yes: boolean): void {
  if (!yes)
    return void tell(
      change,
      name,
      `The operator declined the MCP server ${server.name}. Carry on without it, or \`give-up\`.`,
    );
  change.emit({ type: 'agent.equipped', agent: name, server });
  const text = `The operator approved the MCP server ${server.name}, and you were restarted with it. Its tools are mcp__${server.name}__*; if they are not listed, find them with ToolSearch. Carry on.`;
  restart(change, change.agent(name), { notes: [{ from: SUPERVISOR, text }] });
}

/** Schedules a restart between turns. A new system prompt or MCP server needs a new process. */
export function restart(change: Change, agent: Agent, { fresh, now, notes = [] }: Partial<Restart> = {}): void {
  const pending: Restart = agent.restart ?? { fresh: false, notes: [] };
  change.emit({
    type: 'agent.restarting',
    agent: agent.name,
    restart: { ...pending, ...(now && { now }), fresh: fresh || pending.fresh, notes: [...pending.notes, ...notes] },
  });
  if (!agent.process) finishRestart(change, agent.name);
}

/** Completes a restart. Its notes are mailed only now, so that the old process cannot read them. */
export function finishRestart(change: Change, name: string): void {
  const agent = change.agent(name);
  if (!agent.restart) return;
  change.emit({ type: 'agent.restarting', agent: name, restart: null });
  const task = openTaskOf(change.state, agent);
  if (agent.restart.fresh) change.emit({ type: 'agent.session', agent: name, session: null });
  if (agent.restart.fresh && task?.briefed) change.emit({ type: 'task.briefed', task: task.id, briefed: false });
  for (const note of agent.restart.notes) post(change, { ...note, to: name, type: 'info' });
}
