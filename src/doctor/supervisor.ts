import { connectIfRunning } from '../client/connection.ts';
import { greet, isOlder } from '../client/upgrade.ts';
import { VERSION, WIRE_VERSION } from '../protocol/version.ts';
import type { Address } from '../protocol/wire.ts';
import { readAddress } from '../system/address.ts';
import { identify } from '../system/processes.ts';
import { type Environment, logFile, type Project } from '../system/project.ts';
import { combine, type Finding, failed, ok, warning } from './finding.ts';

const UPGRADE = 'Run `nexus-tui up`: the team moves to this version.';

export async function checkSupervisor(project: Project, env: Environment): Promise<Finding> {
  const address = readAddress(project);
  if (!address) return ok('no supervisor runs');
  const name = `The supervisor (pid ${address.pid})`;
  if (!isAlive(address)) {
    return warning(
      `${name} ended without shutting down.`,
      `Run \`nexus-tui up\` to resume the team. ${logFile(project.state)} may say why.`,
    );
  }
  const welcome = await greet(address, env);
  if (!welcome)
    return failed(
      `${name} does not answer.`,
      `Run \`kill -9 ${address.pid}\`, then \`nexus-tui up\`: the team resumes.`,
    );
  const versions = `${name} is version ${welcome.version}, and this nexus-tui is ${VERSION}.`;
  const remedy = isOlder(welcome) ? UPGRADE : 'Upgrade this nexus-tui.';
  if (welcome.wire !== WIRE_VERSION) return failed(`${versions} They cannot talk to each other.`, remedy);
  if (welcome.version !== VERSION) return warning(versions, remedy);
  return combine([ok(`the supervisor (pid ${address.pid}) answers`), ...(await checkFeatures(project, env))]);
}

async function checkFeatures(project: Project, env: Environment): Promise<Finding[]> {
  const connection = await connectIfRunning(project, env);
  const status = await connection?.call('status', { short: true }).finally(() => connection.close());
  return (status?.data.health ?? []).map(({ detail, remedy }) => (remedy ? warning(detail, remedy) : ok(detail)));
}

export function isAlive({ pid, started }: Address): boolean {
  return identify(pid)?.started === started;
}
