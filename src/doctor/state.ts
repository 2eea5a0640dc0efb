import { accessSync, constants, existsSync, lstatSync, readdirSync, statSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { setTimeout } from 'node:timers/promises';
import { connectIfRunning } from '../client/connection.ts';
import { greet, isAlive, isOlder } from '../client/down.ts';
import { Refusal } from '../protocol/refusal.ts';
import { count, headline } from '../protocol/text.ts';
import { VERSION, WIRE_VERSION } from '../protocol/version.ts';
import { busFolder } from '../store/bus.ts';
import { Checkpoint } from '../store/checkpoint.ts';
import { Journal } from '../store/journal.ts';
import { Observer, ShadowFolder } from '../store/observer.ts';
import { readAddress } from '../system/address.ts';
import { FULL_BYTES, freeBytes } from '../system/disk.ts';
import { hasCode, ifPresent } from '../system/files.ts';
import { type Environment, logFile, type Project, teamsFolder } from '../system/project.ts';
import { attempt, combine, type Finding, failed, firstFew, ok, warning } from './finding.ts';

const MB = 1024 * 1024;

/** Warn below this much free disk space, which is about what a few worktrees need. */
const LOW_BYTES = 500 * MB;

export async function checkState(project: Project | null, env: Environment): Promise<Finding> {
  if (!project || !existsSync(project.state)) {
    const folder = nearestExisting(teamsFolder(env));
    requireUsable(folder);
    return combine([ok('no team yet'), checkSpace(folder), ...checkProjectsDisk(project, folder)]);
  }
  const { state } = project;
  requireUsable(state);
  return combine([
    checkPrivacy(state),
    checkSpace(state),
    ...checkProjectsDisk(project, state),
    await attempt(() => checkJournal(state), 'Check that journal.jsonl is a file that you can read and write.'),
    await attempt(() => checkSupervisor(project, env), 'Delete supervisor.json from the state folder.'),
  ]);
}

function requireUsable(folder: string): void {
  if (!statSync(folder).isDirectory())
    throw new Refusal('not-a-folder', [`${folder} is not a folder.`, 'Move it away.']);
  try {
    accessSync(folder, constants.R_OK | constants.W_OK | constants.X_OK);
  } catch (error) {
    if (!hasCode(error, 'EACCES', 'EPERM', 'EROFS')) throw error;
    throw new Refusal('no-access', [
      `${folder} cannot be read and written.`,
      'Fix the folder with chown and chmod u+rwx, and check that the disk is not read-only.',
    ]);
  }
}

function checkPrivacy(state: string): Finding {
  const { uid, mode } = statSync(state);
  if (uid !== process.getuid?.())
    return failed(`${state} belongs to user ${uid}.`, "Run as the folder's owner, or `chown -R` it to yourself.");
  if ((mode & 0o077) === 0) return ok(state);
  return warning(
    `${state} holds the team's mail and work, and is open to other users (mode ${(mode & 0o777).toString(8)}).`,
    'Run `chmod 700` on that folder.',
  );
}

/** Warns if the project's disk is nearly full. Skipped if the `state` folder is on that disk. */
function checkProjectsDisk(project: Project | null, state: string): Finding[] {
  if (!project || statSync(project.root).dev === statSync(state).dev) return [];
  return [checkSpace(project.root)].filter(({ status }) => status !== 'ok');
}

function checkSpace(folder: string): Finding {
  const bytes = freeBytes(folder);
  const free = `${bytes < 1024 * MB ? `${Math.floor(bytes / MB)} MB` : `${Math.floor(bytes / 1024 / MB)} GB`} free`;
  if (bytes >= LOW_BYTES) return ok(free);
  return (bytes < FULL_BYTES ? failed : warning)(`The disk of ${folder} has ${free}.`, 'Free some disk space.');
}

function nearestExisting(path: string): string {
  return existsSync(path) ? path : nearestExisting(dirname(path));
}

/** A journal that rereads its size, since a running supervisor may append during the check. */
class GrowingJournal extends Journal {
  override get size(): number {
    return statSync(this.path).size;
  }
}

/** Opens the journal only if it exists, since opening would otherwise create it. */
function existingJournal(state: string): Journal | null {
  return existsSync(join(state, 'journal.jsonl')) ? new GrowingJournal(state) : null;
}

/** Checks the order of all entries. A last line cut off by a crash is fine: start-up drops it. */
async function checkJournal(state: string): Promise<Finding> {
  const journal = existingJournal(state);
  if (!journal) {
    if (!existsSync(join(state, 'checkpoint.json'))) return ok('no journal yet');
    return failed(`${state} has lost journal.jsonl.`, 'Restore the journal, or move the folder away to start anew.');
  }
  let last = 0;
  for await (const { seq } of journal.read()) {
    if (seq === ++last) continue;
    return failed(
      `${journal.path} is out of order at line ${last}, which holds entry ${seq}.`,
      'Fix that journal line, or move the state folder away to start a new team.',
    );
  }
  new Checkpoint(state).load(journal);
  return ok(`the journal is in order up to entry ${last}`);
}

const UPGRADE = 'Run `nexus-tui up` to restart the supervisor on this version.';

export async function checkSupervisor(project: Project, env: Environment): Promise<Finding> {
  const address = readAddress(project);
  if (!address) return ok('no supervisor runs');
  const name = `The supervisor (pid ${address.pid})`;
  if (!isAlive(address)) {
    return warning(
      `${name} ended without shutting down.`,
      `Run \`nexus-tui up\` to resume the team. ${logFile(project.state)} may say why it stopped.`,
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
  if (welcome.wire !== WIRE_VERSION) return failed(`${versions} The versions are incompatible.`, remedy);
  if (welcome.version !== VERSION) return warning(versions, remedy);
  return combine([ok(`the supervisor (pid ${address.pid}) answers`), ...(await checkFeatures(project, env))]);
}

async function checkFeatures(project: Project, env: Environment): Promise<Finding[]> {
  const connection = await connectIfRunning(project, env);
  const status = await connection?.call('status', { short: true }).finally(() => connection.close());
  return (status?.data.health ?? []).map(({ detail, remedy }) => (remedy ? warning(detail, remedy) : ok(detail)));
}

/** A file in bus/drop (incoming mail) counts as stuck at this age. The supervisor normally reads it within 5 s. */
const STUCK_MS = 30_000;

export function checkBus(project: Project | null): Finding {
  if (!project) return ok('no team yet');
  const bus = busFolder(project.state);
  const drop = join(bus, 'drop');
  const rejected = join(bus, 'rejected');
  const inboxes = namesIn(bus)
    .map((name) => join(bus, name))
    .filter((path) => ifPresent(() => lstatSync(path))?.isDirectory());
  for (const folder of [bus, drop, rejected, join(project.state, 'claimed'), ...inboxes])
    if (ifPresent(() => lstatSync(folder))) requireUsable(folder);

  const address = readAddress(project);
  const stuck = address && isAlive(address) ? namesIn(drop).filter((name) => isOld(join(drop, name))) : [];
  return combine([
    ok(bus),
    ...troubleWith(
      namesIn(rejected),
      `set aside in ${rejected}`,
      '`nexus-tui log` says why each mail file was rejected. Correct it and move it to bus/drop, or delete it.',
    ),
    ...troubleWith(
      stuck,
      `stuck in ${drop}`,
      'A mail file is not delivered while its name ends in .tmp, so remove that ending. If other mail is stuck, run `nexus-tui down`, then `nexus-tui up`.',
    ),
  ]);
}

/** Lists a folder without its hidden files, which editors and file browsers leave behind. */
function namesIn(folder: string): string[] {
  return (ifPresent(() => readdirSync(folder)) ?? []).filter((name) => !name.startsWith('.'));
}

function isOld(path: string): boolean {
  const stats = ifPresent(() => lstatSync(path));
  return stats !== null && Date.now() - stats.mtimeMs > STUCK_MS;
}

function troubleWith(names: string[], where: string, remedy: string): Finding[] {
  if (names.length === 0) return [];
  const shown = names.map((name) => headline(name));
  return [warning(`${count(names.length, 'file')} ${where}: ${firstFew(shown, ', ')}`, remedy)];
}

const TAIL_BYTES = 4 * 1024 * 1024;

/** This limit only catches a hang: the worker thread normally answers in under a second. */
const ORACLE_TIMEOUT_MS = 30_000;

/** Tests the oracle, which analyses the journal. The test runs in its own thread, so it adds no journal entry. */
export async function checkOracle(project: Project | null): Promise<Finding> {
  if (project && !new ShadowFolder(project).isOn) return ok('it is off; `nexus-tui shadow on` rebuilds it');
  const state = project && existingJournal(project.state) ? project.state : null;
  const observer = new Observer({ state, checkout: null, windowBytes: TAIL_BYTES });
  try {
    void setTimeout(ORACLE_TIMEOUT_MS, null, { ref: false }).then(() => observer.stop());
    const { observations } = await observer.reflect({ roles: [], waiting: [] });
    return ok(`it answered over ${count(observations, 'task event')}`);
  } finally {
    await observer.stop();
  }
}
