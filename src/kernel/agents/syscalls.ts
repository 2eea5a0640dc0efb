import type { Agent } from '../../protocol/agent.ts';
import { type Command, type CommandName, commandList } from '../../protocol/commands.ts';
import type { State } from '../../protocol/state.ts';
import type { DutyKind } from '../extensions.ts';
import { dutyKind } from '../extensions.ts';
import { linkedTeams } from '../teams.ts';

/** The commands that an agent is offered, which are also all that it may call. */
export function syscallsOf(
  agent: Pick<Agent, 'access' | 'specialty' | 'duty'>,
  state: State,
): (Command & { name: CommandName })[] {
  return commandList().filter(
    (command) =>
      command.callers !== 'operator' &&
      (command.access?.includes(agent.access) ?? true) &&
      dutyAllows(agent, command) &&
      (!command.linked || linkedTeams(state).length > 0) &&
      (command.callers !== 'specialist' || agent.specialty !== null),
  );
}

export function dutyAllows(agent: Pick<Agent, 'duty'>, { name, onDuty }: { name: string; onDuty?: true }): boolean {
  const syscalls: DutyKind['syscalls'] = dutyKind(agent)?.syscalls ?? { extra: [], withheld: [] };
  if ('only' in syscalls) return syscalls.only.includes(name);
  return onDuty ? syscalls.extra.includes(name) : !syscalls.withheld.includes(name);
}
