import { describeBase, listFiles } from '../../../git/history.ts';
import { languageShares } from '../../../protocol/languages.ts';
import { messageOf, Refusal } from '../../../protocol/refusal.ts';
import { checkNewcomer } from '../../../roster/contracts.ts';
import type { Runtime } from '../../../supervisor/runtime.ts';
import type { Team } from '../../../supervisor/team.ts';
import type { Draft } from '../records.ts';
import { toRegister } from '../rules/registration.ts';
import { removeRecruit, writeRecruit } from './role-files.ts';

/** Gives the function that scores the gaps after each goal, and writes the roles that the operator has accepted. */
export function hiringRunner({ team, jobs }: Runtime): () => void {
  let surveyed = 0;
  return () => {
    for (const { id, draft } of toRegister(team.state))
      if (draft) team.decide('registered', { id, fault: register(team, draft) });
    const { goalEndedAt } = team.state.hiring;
    if (goalEndedAt === surveyed) return;
    jobs.start(['survey'], async () => {
      surveyed = goalEndedAt;
      // The next goal surveys again, so a fault of git's is logged and stops nothing.
      const shares = await survey(team).catch((error: unknown) => console.error(error));
      if (shares) team.decide('surveyed', { shares });
    });
  };
}

/** Each language's part of the operator's last commit. */
export async function survey(team: Team): Promise<Record<string, number>> {
  const { commit } = await describeBase(team.checkout());
  return languageShares(commit ? await listFiles(team.checkout(), commit) : []);
}

/** Writes every file and reads the role back as a dispatch would, or else leaves none. Gives the fault. */
function register(team: Team, draft: Draft): string | null {
  const { settings, project } = team;
  try {
    settings.writeForOperator(() => writeRecruit(draft, project.root));
    const role = settings.roster.roles.find(({ name }) => name === draft.role);
    const isOurs = role && draft.files.some(({ path }) => role.path?.endsWith(path));
    const faults = [
      ...(isOurs ? checkNewcomer(role, settings.roster) : [{ problem: `${draft.role} does not load from its file.` }]),
      ...settings.routingFaults.filter((fault) => fault.includes(draft.role)).map((problem) => ({ problem })),
    ];
    if (faults.length > 0) throw new Refusal('invalid-role', faults.map(({ problem }) => problem).join(' '));
    return null;
  } catch (error) {
    removeRecruit(draft, project.root);
    team.reloadRoles();
    return messageOf(error);
  }
}
