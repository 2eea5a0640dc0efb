import { pendingSettings } from '../../kernel/index.ts';
import { OPERATOR } from '../../protocol/agent.ts';
import type { Team } from '../team.ts';
import { powersIn } from './roles.ts';

/** Gives the settings the operator's answers, and keeps asking about the rest each time that the files are read. */
export function followAnswers(team: Team): void {
  const { settings } = team;
  settings.follow(
    () => team.state.settingAnswers,
    (approved) => {
      const { loosenings, roster, config } = settings;
      const powers = powersIn(roster.roles, config.members);
      if (approved.length > 0) team.decide('allowSettings', { settings: approved }, OPERATOR);
      // Most projects loosen nothing, and the files are read at every dispatch.
      else if (
        loosenings.length + powers.length + pendingSettings(team.state, team.context()).length > 0 ||
        waitingDecision(team)
      )
        team.decide('askAboutLoosening', { settings: loosenings, powers });
    },
  );
}

/** The id of the decision on the project's settings, while it is open. */
export function waitingDecision({ state }: Team): string | undefined {
  return state.decisions.find(({ subject }) => subject.type === 'loosening')?.id;
}
