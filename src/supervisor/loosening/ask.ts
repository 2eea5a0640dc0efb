import { pendingSettings } from '../../kernel/index.ts';
import { OPERATOR } from '../../protocol/agent.ts';
import type { Team } from '../team.ts';
import { powersIn } from './roles.ts';

/** Applies the operator's approvals to the settings, and asks about unapproved ones on reload. */
export function followAnswers(team: Team): void {
  const { settings } = team;
  settings.follow(
    () => team.state.settingAnswers,
    (approved) => {
      const { loosenings, roster, config } = settings;
      const powers = powersIn(roster.roles, config.members);
      if (approved.length > 0) team.decide('allowSettings', { settings: approved }, OPERATOR);
      // Skip `decide` if there is nothing to ask, to save time: this runs for every new task.
      else if (
        loosenings.length + powers.length + pendingSettings(team.state, team.context()).length > 0 ||
        waitingDecision(team)
      )
        team.decide('askAboutLoosening', { settings: loosenings, powers });
    },
  );
}

export function waitingDecision({ state }: Team): string | undefined {
  return state.decisions.find(({ subject }) => subject.type === 'loosening')?.id;
}
