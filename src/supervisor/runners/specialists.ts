import { provenSpecialists } from '../../kernel/index.ts';
import { specialistRole, writeUp } from '../../roster/specialist.ts';
import type { Team } from '../team.ts';

/** Holds the write-up of each specialist that has proved itself to the contracts, before the operator sees it. */
export function judgeWriteUps(team: Team): void {
  const { settings } = team;
  for (const { name, role, access, specialty } of provenSpecialists(team.state)) {
    settings.reloadRoles();
    const made = specialistRole({ name: role, access, description: specialty.description });
    team.decide('writeUpJudged', { agent: name, ...writeUp(made, specialty.writeUp, settings.roster) });
  }
}
