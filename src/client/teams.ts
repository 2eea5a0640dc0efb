import { readdirSync, readFileSync } from 'node:fs';
import { basename, join } from 'node:path';
import * as z from 'zod';
import { messageOf } from '../protocol/refusal.ts';
import type { TeamRow } from '../protocol/remote.ts';
import { countWorking } from '../protocol/view.ts';
import { readAddress } from '../system/address.ts';
import { ifPresent } from '../system/files.ts';
import { type Environment, holdsTeam, type Project, rootFile, teamsFolder } from '../system/project.ts';
import { connectIfRunning } from './connection.ts';
import { greet, isAlive } from './down.ts';

/** The fields of checkpoint.json (a team's saved state) that exist in every version. */
const Saved = z.object({
  state: z.object({ decisions: z.array(z.unknown()) }),
});

/** Lists this user's teams, sorted by how many items await the operator. Starts no supervisor. */
export async function listTeams(env: Environment): Promise<TeamRow[]> {
  const rows = await Promise.all(
    projectsOf(env).map(async (project): Promise<TeamRow> => {
      const row = { name: basename(project.root), root: project.root, working: null, needsYou: 0, fault: null };
      return { ...row, ...(await ask(project, env).catch((error) => ({ fault: messageOf(error) }))) };
    }),
  );
  return rows.sort((one, other) => other.needsYou - one.needsYou || one.root.localeCompare(other.root));
}

export function projectsOf(env: Environment): Project[] {
  const teams = ifPresent(() => readdirSync(teamsFolder(env), { withFileTypes: true })) ?? [];
  return teams
    .filter((entry) => entry.isDirectory())
    .flatMap(({ name: teamId }) => {
      const state = join(teamsFolder(env), teamId);
      const root = ifPresent(() => readFileSync(rootFile(state), 'utf8'));
      return root ? { root, teamId, state } : [];
    });
}

async function ask(project: Project, env: Environment): Promise<Partial<TeamRow>> {
  if (!holdsTeam(project))
    return {
      fault: `The project folder is gone, or no longer belongs to this team. The team's state is in ${project.state}.`,
    };
  const address = readAddress(project);
  // Probe with a timeout first, so that a hung supervisor cannot block the list.
  if (address && isAlive(address) && !(await greet(address, env)))
    return { fault: 'The supervisor does not answer. Run `nexus-tui doctor` in that project.' };
  const connection = await connectIfRunning(project, env);
  if (connection) {
    const { data } = await connection.call('status', { short: true }).finally(() => connection.close());
    return { working: countWorking(data.agents), needsYou: data.needsYou, fault: data.fault };
  }
  const saved = ifPresent(() => readFileSync(join(project.state, 'checkpoint.json'), 'utf8'));
  if (!saved) return {};
  const { decisions } = Saved.parse(JSON.parse(saved)).state;
  return { needsYou: decisions.length };
}
