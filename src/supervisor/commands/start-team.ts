import { approvalOf } from '../../kernel/index.ts';
import { COMMANDS } from '../../protocol/commands.ts';
import { lookUpTask } from '../archive.ts';
import type { Team } from '../team.ts';

export function startTeam(team: Team): void {
  if (team.state.down) team.decide('setDown', { down: false });
}

/**
 * A team that is down starts once a command has succeeded, so that one that is refused spends nothing. These commands
 * wait for what only a running team does, so they start it as soon as it is known that they will be taken.
 */
export async function startAhead(team: Team, name: string, input: unknown, caller: string): Promise<void> {
  if (name === 'wait') await lookUpTask(team, COMMANDS.wait.input.parse(input).id);
  else if (name === 'run') team.rehearse('run', COMMANDS.run.input.parse(input), caller);
  else if (name !== 'try' || !(await isTriable(team, input))) return;
  startTeam(team);
}

async function isTriable(team: Team, input: unknown): Promise<boolean> {
  const { id, dev, approve } = COMMANDS.try.input.parse(input);
  const { parent, state, landed, origin, commit } = await lookUpTask(team, id);
  const command = team.settings.config.dev;
  const mayRun = !dev || (command && (approve || approvalOf(team.state, command)));
  return Boolean(!parent && state === 'done' && !landed && origin && commit && mayRun);
}
