import type { McpServer } from '../../protocol/agent.ts';
import { type Agent, OPERATOR, type Restart, SUPERVISOR } from '../../protocol/agent.ts';
import type { Input } from '../../protocol/commands.ts';
import { Refusal } from '../../protocol/refusal.ts';
import type { Change } from '../change.ts';
import { openDecision } from '../decisions/open.ts';
import { post, tell } from '../mail/post.ts';
import { openTaskOf } from '../tasks/queries.ts';
import { requireHere } from '../teams.ts';
import { agentUnder } from './names.ts';

/** With a hand-off the agent begins a new conversation; without one it keeps its own. Gives its name. */
export function reload(change: Change, input: Input<'reload'>): string {
  const { caller } = change.context;
  const name = input.agent ?? caller;
  if (name === OPERATOR) throw new Refusal('agent-needed', 'Name the agent to reload.');
  const agent = name === caller ? change.agent(name) : agentUnder(change.state, caller, name);
  if (agent.argv)
    throw new Refusal(
      'plain-program',
      `${agent.name} is a plain program, with no prompt. Kill and revive it to start it again.`,
    );
  requireHere(agent);
  if (agent.stopped !== null)
    throw new Refusal('agent-stopped', `${agent.name} is stopped. \`revive\` starts it with the current prompt.`);
  if (name === caller && !input.handoff)
    throw new Refusal('handoff-needed', 'Give a handoff: what you are doing, what you found, and what comes next.');
  const handoff = input.handoff && `Hand-off for your new conversation:\n\n${input.handoff}`;
  restart(change, agent, { fresh: Boolean(handoff), notes: handoff ? [{ from: caller, text: handoff }] : [] });
  return agent.name;
}

/** A server is a program that runs as the operator, or a host that hears what the agent sends. So they always decide. */
export function requestServer(change: Change, { name, command, url, reason }: Input<'mcp'>): string {
  const agent = change.agent(change.context.caller);
  const [program, ...args] = command ?? [];
  if (program === '' || (program === undefined) === (url === undefined))
    throw new Refusal('invalid-input', 'Give either command, for a program, or url, for an HTTP server.');
  if (name.toLowerCase() === SUPERVISOR)
    throw new Refusal('name-reserved', `"${name}" is the server of your syscalls. Choose another name.`);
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
  restart(change, change.agent(name), { fresh: false, notes: [{ from: SUPERVISOR, text }] });
}

/** A prompt and servers are fixed at launch, so changing them takes a new process. A runner ends this one between turns. */
export function restart(change: Change, agent: Agent, { fresh, now, notes }: Restart): void {
  const pending: Restart = agent.restart ?? { fresh: false, notes: [] };
  change.emit({
    type: 'agent.restarting',
    agent: agent.name,
    restart: { ...pending, ...(now && { now }), fresh: fresh || pending.fresh, notes: [...pending.notes, ...notes] },
  });
  if (!agent.process) finishRestart(change, agent.name);
}

/** Only now are the notes posted, or the old process would have read them. */
export function finishRestart(change: Change, name: string): void {
  const agent = change.agent(name);
  if (!agent.restart) return;
  change.emit({ type: 'agent.restarting', agent: name, restart: null });
  const task = openTaskOf(change.state, agent);
  if (agent.restart.fresh) change.emit({ type: 'agent.session', agent: name, session: null });
  if (agent.restart.fresh && task?.briefed) change.emit({ type: 'task.briefed', task: task.id, briefed: false });
  for (const note of agent.restart.notes) post(change, { ...note, to: name, type: 'info' });
}
