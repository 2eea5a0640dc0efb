import { provenSpecialists } from '../../kernel/roles/specialists.ts';
import { writeUp } from '../../roster/specialist.ts';
import type { Team } from '../team.ts';

/** Holds the write-up of each specialist that has proved itself to the contracts, before the operator sees it. */
export function judgeWriteUps(team: Team): void {
  const { settings } = team;
  for (const agent of provenSpecialists(team.state)) {
    settings.reloadRoles();
    team.decide('writeUpJudged', {
      agent: agent.name,
      ...writeUp(settings.roleOf(agent), agent.specialty?.writeUp ?? null, settings.roster),
    });
  }
}
