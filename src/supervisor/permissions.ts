import { ruleText } from '../engines/claude/rules.ts';
import type { PermissionAnswer, PermissionPrompt } from '../engines/engine.ts';
import { agentNamed, approvalOf, commandsOf, openTaskOf, permissionsOf } from '../kernel/index.ts';
import type { Agent } from '../protocol/agent.ts';
import type { Runtime } from './runtime.ts';
import type { Team } from './team.ts';
import { asAgentsCommand } from './worktrees/confinement.ts';

export const ALLOWING = ['yes', 'goal', 'project'];

const NOBODY_TO_ASK =
  'This call needs a permission, and the operator is not asked about work that they did not order. Go on without it.';

/** Whether an agent's process has a rule that no longer applies to it, or the wrong autonomy. */
export function hasOldPermissions({ team, running }: Runtime, agent: Agent): boolean {
  const own = running.get(agent.name);
  const held = own?.permissions;
  if (!held || agent.restart?.now || agent.stopped !== null) return false;
  const { autonomy, rules, hosts, place } = permissionsOf(team.state, agent);
  const lacks = (all: string[], some: string[]): boolean => some.some((each) => !all.includes(each));
  if (autonomy !== held.autonomy || place !== held.place || lacks(rules, held.rules) || lacks(hosts, held.hosts))
    return true;
  // A new host is not worth ending a command for.
  return !place && lacks(held.hosts, hosts) && !own.tool && !agent.background;
}

/** Answers a permission prompt from the grants, or else asks the operator. Null if the prompt closes first. */
export async function askPermission(
  runtime: Runtime,
  name: string,
  prompt: PermissionPrompt,
  closed: AbortSignal,
): Promise<PermissionAnswer | null> {
  const { team, running } = runtime;
  const { rule, patterns, text, detail, isAllowedBy } = prompt;
  const own = running.get(name);
  const granted = (): string[] => permissionsOf(team.state, agentNamed(team.state, name)).rules;
  /** The rules that are known not to cover the call. */
  const tried = new Set(own?.permissions?.rules);
  const isCovered = async (): Promise<boolean> => {
    const fresh = granted().filter((each) => !tried.has(each));
    for (const each of fresh) tried.add(each);
    return fresh.length > 0 && (await isAllowedBy?.(granted(), fresh)) === true;
  };
  const allowed = (command?: string): PermissionAnswer => {
    const rules = own?.permissions ? granted().filter((each) => !own.permissions?.rules.includes(each)) : [];
    own?.permissions?.rules.push(...rules);
    return { allowed: true, rules, command };
  };

  if (await isCovered()) return allowed();
  const command = await asProjectCommand(team, name, prompt);
  if (command) return allowed(command);
  if (closed.aborted) return null;
  const id = team.decide('permissionAsked', { agent: name, rule, patterns, text, detail });
  if (id === false) return { allowed: false, message: NOBODY_TO_ASK };
  if (id === null) return allowed();
  const settle = async (): Promise<void> => {
    if (await isCovered()) team.decide('permissionCovered', { id });
  };
  own?.prompts.add(settle);
  // A rule may have been granted while the others were being tried.
  const [choice] = await Promise.all([choiceOf(team, id, closed), settle()]).finally(() => own?.prompts.delete(settle));
  if (choice === null) return null;
  const message = `The operator said no${choice === 'no' ? '. Do not try it another way.' : `: ${choice}`}`;
  return ALLOWING.includes(choice) ? allowed() : { allowed: false, message };
}

/** Allows each waiting prompt that a new rule covers. */
export async function settlePrompts({ running }: Runtime): Promise<void> {
  await Promise.all([...running.values()].flatMap(({ prompts }) => [...prompts].map((settle) => settle())));
}

/** If a call only runs the project's approved check or setup, returns the command that does so as the supervisor would. */
async function asProjectCommand(
  team: Team,
  name: string,
  { shell, isAllowedBy }: PermissionPrompt,
): Promise<string | null> {
  const agent = agentNamed(team.state, name);
  const task = openTaskOf(team.state, agent);
  if (!shell || !task || task.site) return null;
  const commands = commandsOf(team.state, task, team.hiddenConfig);
  const named = [...Object.values(commands), task.check].flatMap((command) =>
    command && approvalOf(team.state, command) && shell.command.includes(command) ? command : [],
  );
  // Arguments would make `make` deploy, or a setup install anything.
  const takesArguments = (command: string): boolean => command !== commands.setup && command.includes(' ');
  const rules = named
    .flatMap((command) => (takesArguments(command) ? [command, `${command} *`] : command))
    .map((pattern) => ruleText('Bash', pattern));
  const isOwn = named.includes(shell.command.trim()) || (rules.length > 0 && (await isAllowedBy?.(rules, rules)));
  return isOwn ? asAgentsCommand(team, agent, shell) : null;
}

export async function choiceOf(team: Team, id: string, closed: AbortSignal): Promise<string | null> {
  let choice: string | null = null;
  const dispose = team.entries.add((entry) => {
    if (entry.type === 'decision.answered' && entry.id === id) choice = entry.choice;
  });
  await team.until(() => !team.state.decisions.some((decision) => decision.id === id), closed);
  dispose();
  team.decide('promptClosed', { id });
  return choice;
}
