import { closest } from 'fastest-levenshtein';
import { type Agent, EVERYONE, OPERATOR, RESERVED_NAMES } from '../../protocol/agent.ts';
import { Refusal } from '../../protocol/refusal.ts';
import type { State } from '../../protocol/state.ts';
import { headline } from '../../protocol/text.ts';

const MAX_LENGTH = 32;

/** Agent names are used as folder names and arguments, so none may look like a path or option. */
const NAME = new RegExp(`^[A-Za-z0-9][\\w-]{0,${MAX_LENGTH - 1}}$`);

/** Finds an agent by name, ignoring case, because names are folder names and macOS ignores case in those. */
export function findAgent(state: State, name: string): Agent | undefined {
  return (
    state.agents.find((agent) => agent.name === name) ??
    state.agents.find((agent) => agent.name.toLowerCase() === name.toLowerCase())
  );
}

export function agentNamed(state: State, name: string): Agent {
  const agent = findAgent(state, name);
  if (!agent) throw new Refusal('agent-not-found', unknownAgent(state, name));
  return agent;
}

export function unknownAgent(state: State, name: string): string {
  const names = state.agents.map((agent) => agent.name);
  const hint =
    names.length > 0
      ? `Did you mean "${closest(name, names)}"? \`status\` lists all agents.`
      : 'The team has no agents yet.';
  return `There is no agent named "${headline(name, 40)}". ${hint}`;
}

export function requireValidName(name: string): void {
  if (RESERVED_NAMES.includes(name.toLowerCase()))
    throw new Refusal('name-reserved', `"${name}" is reserved. Choose another name for the agent.`);
  if (NAME.test(name)) return;
  throw new Refusal(
    'invalid-name',
    `"${headline(name, 40)}" cannot be an agent's name. Use up to ${MAX_LENGTH} ASCII letters, digits, - and _, ` +
      `starting with a letter or digit, such as "${nameFrom(name)}".`,
  );
}

export function freeName(state: State, wanted: string): string {
  const stem = NAME.test(wanted) ? wanted : nameFrom(wanted);
  for (let number = 1; ; number++) {
    const suffix = number === 1 ? '' : `-${number}`;
    const name = stem.slice(0, MAX_LENGTH - suffix.length) + suffix;
    if (!findAgent(state, name) && !RESERVED_NAMES.includes(name.toLowerCase())) return name;
  }
}

function nameFrom(text: string): string {
  return (text.match(/[A-Za-z0-9]+/g) ?? ['agent']).join('-').slice(0, MAX_LENGTH);
}

export function agentUnder(state: State, caller: string, name: string): Agent {
  const agent = agentNamed(state, name);
  if (caller === OPERATOR || isAncestor(state, caller, agent)) return agent;
  throw new Refusal(
    'not-a-descendant',
    `${agent.name} is not one of your descendants. You may only do this to agents that you started.`,
  );
}

/** The named agent, which must not be stopped. `all` means every live agent that runs a model. */
export function liveAgents(state: State, name: string): Agent[] {
  if (name.toLowerCase() === EVERYONE) return state.agents.filter((agent) => agent.stopped === null && !agent.argv);
  const agent = agentNamed(state, name);
  if (agent.stopped !== null)
    throw new Refusal('agent-stopped', `${agent.name} is stopped: ${agent.stopped}. \`revive\` brings it back.`);
  return [agent];
}

export function isAncestor(state: State, name: string, agent: Agent | undefined): boolean {
  const parent = agent?.parent ?? null;
  return parent !== null && (parent === name || isAncestor(state, name, findAgent(state, parent)));
}
