import { readdirSync, readFileSync } from 'node:fs';
import { basename, join } from 'node:path';
import * as z from 'zod';
import { messageOf } from '../protocol/refusal.ts';
import type { TeamRow } from '../protocol/remote.ts';
import { countWorking } from '../protocol/view.ts';
import { readAddress } from '../system/address.ts';
import { ifPresent } from '../system/files.ts';
import { identify } from '../system/processes.ts';
import { type Environment, holdsTeam, type Project, rootFile, teamsFolder } from '../system/project.ts';
import { connectIfRunning } from './connection.ts';
import { greet } from './upgrade.ts';

/** As much of a checkpoint as every format has. */
const Saved = z.object({
  state: z.object({ decisions: z.array(z.unknown()), mail: z.array(z.object({ to: z.string() })) }),
});

/** Every team of this user, those that need them first. It starts none. */
export async function listTeams(env: Environment): Promise<TeamRow[]> {
  const folder = teamsFolder(env);
  const teams = ifPresent(() => readdirSync(folder, { withFileTypes: true })) ?? [];
  const rows = await Promise.all(
    teams
      .filter((entry) => entry.isDirectory())
      .map(async ({ name: teamId }): Promise<TeamRow[]> => {
        const state = join(folder, teamId);
        const root = ifPresent(() => readFileSync(rootFile(state), 'utf8'));
        if (!root) return [];
        const row = { name: basename(root), root, working: null, needsYou: 0, fault: null };
        const news = await ask({ root, teamId, state }, env).catch((error) => ({ fault: messageOf(error) }));
        return [{ ...row, ...news }];
      }),
  );
  return rows.flat().sort((one, other) => other.needsYou - one.needsYou || one.root.localeCompare(other.root));
}

async function ask(project: Project, env: Environment): Promise<Partial<TeamRow>> {
  if (!holdsTeam(project))
    return { fault: `The folder is gone, or no longer its own. Its state is in ${project.state}.` };
  const address = readAddress(project);
  // One that hangs must not hold up the list.
  if (address && identify(address.pid)?.started === address.started && !(await greet(address, env)))
    return { fault: 'Its supervisor does not answer. Run `nexus-tui doctor` there.' };
  const connection = await connectIfRunning(project, env);
  if (connection) {
    const { data } = await connection.call('status', { short: true }).finally(() => connection.close());
    return { working: countWorking(data.agents), needsYou: data.needsYou, fault: data.fault };
  }
  const saved = ifPresent(() => readFileSync(join(project.state, 'checkpoint.json'), 'utf8'));
  if (!saved) return {};
  const { decisions, mail } = Saved.parse(JSON.parse(saved)).state;
  return { needsYou: decisions.length + mail.filter(({ to }) => to === 'operator').length };
}
