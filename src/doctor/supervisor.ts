import { connect } from 'node:net';
import { VERSION, WIRE_VERSION } from '../protocol/version.ts';
import { type Address, Welcome } from '../protocol/wire.ts';
import { readAddress } from '../system/address.ts';
import { readFirstLine } from '../system/lines.ts';
import { identify } from '../system/processes.ts';
import { type Environment, logFile, type Project } from '../system/project.ts';
import { type Finding, failed, ok, warning } from './finding.ts';

/** A supervisor greets within milliseconds. This leaves room for a machine under heavy load. */
const PATIENCE_MS = 5000;

const RESTART = 'Run `nexus-tui down`, then `nexus-tui up`: the team resumes.';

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
  if (welcome.refusal !== null) return failed(`${versions} They cannot talk to each other.`, welcome.refusal);
  return welcome.version === VERSION ? ok(`the supervisor (pid ${address.pid}) answers`) : warning(versions, RESTART);
}

export function isAlive({ pid, started }: Address): boolean {
  return identify(pid)?.started === started;
}

/** Only the greeting, which every version understands and none journals. Null if no answer comes. */
async function greet(address: Address, env: Environment): Promise<Welcome | null> {
  const socket = connect(address.socket).setTimeout(PATIENCE_MS);
  socket.on('error', () => socket.destroy()).on('timeout', () => socket.destroy());
  const hello = { wire: WIRE_VERSION, version: VERSION, channel: 'commands', pid: process.pid, env };
  socket.write(`${JSON.stringify(hello)}\n`);
  const line = await readFirstLine(socket);
  socket.destroy();
  return line === null ? null : Welcome.parse(JSON.parse(line));
}
