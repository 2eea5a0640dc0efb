import { linkSync, mkdirSync, readFileSync, realpathSync, rmSync, statSync, writeFileSync } from 'node:fs';
import { homedir } from 'node:os';
import { dirname, isAbsolute, join, relative, resolve } from 'node:path';
import { Refusal } from '../protocol/refusal.ts';
import { hasCode, ifPresent, isWithin } from './files.ts';

export type Environment = Record<string, string | undefined>;

/** A project folder, and where its team keeps its state. `folder` is the package within it that we were started in. */
export type Project = { root: string; teamId: string; state: string; folder?: string };

const MANIFESTS =
  'package.json Cargo.toml go.mod pyproject.toml setup.py mix.exs Gemfile composer.json pom.xml build.gradle build.gradle.kts'.split(
    ' ',
  );

export const NEXUS_IGNORE = 'team\nagent-memory/trust-ledger/\nagent-memory/shadow-mind/\n';

/** The project that `folder` belongs to. Null if it has never had a team. */
export function findProject(folder: string, env: Environment): Project | null {
  const root = projectRoot(folder, env);
  const teamId = idFiles(root).map(readId).find(Boolean);
  if (!teamId) return null;
  const project = {
    root,
    teamId,
    state: join(teamsFolder(env), teamId),
    folder: packageOf(realpathSync(folder), root),
  };
  return isCopy(project) ? null : project;
}

/**
 * The project that `folder` belongs to, given a team id if it has none. The id is kept inside the project, so that the
 * team follows it when it is moved.
 */
export function claimProject(folder: string, env: Environment): Project {
  const root = projectRoot(folder, env);
  const found = findProject(folder, env);
  const [idFile] = idFiles(root);
  const teamId = found?.teamId ?? crypto.randomUUID().slice(0, 8);
  const current = readId(idFile);
  if (current !== teamId) {
    if (!found && current && isCopy({ root, teamId: current, state: join(teamsFolder(env), current) }))
      rmSync(idFile, { force: true });
    writeId(idFile, teamId, root);
  }
  const project = findProject(folder, env);
  if (!project) throw new Refusal(`${idFile} does not hold a team id. Delete it to start a new team.`);
  mkdirSync(project.state, { recursive: true, mode: 0o700 });
  return { ...project, state: realpathSync(project.state) };
}

/** The file in a team's state that says which folder it belongs to. */
export function rootFile(state: string): string {
  return join(state, 'project');
}

export function addressFile(state: string): string {
  return join(state, 'supervisor.json');
}

export function logFile(state: string): string {
  return join(state, 'supervisor.log');
}

/** Where the operator's commits are made. Unlike its neighbours it is a repository, and no worktree. */
export function landingFolder(state: string): string {
  return join(worktreesFolder(state), 'landing');
}

export function worktreesFolder(state: string): string {
  return join(state, 'worktrees');
}

export function teamsFolder(env: Environment): string {
  const base =
    env.XDG_STATE_HOME && isAbsolute(env.XDG_STATE_HOME)
      ? env.XDG_STATE_HOME
      : join(env.HOME ?? homedir(), '.local/state');
  const folder = join(base, 'nexus-tui');
  return ifPresent(() => realpathSync(folder)) ?? folder;
}

/** The top of the git checkout, else the nearest folder with `.nexus/`, else the folder itself. */
export function projectRoot(folder: string, env: Environment): string {
  const start = ifPresent(() => realpathSync(folder));
  if (!start || !statSync(start).isDirectory())
    throw new Refusal(`${folder} is not a folder. Give -C a project's folder.`);
  const teams = teamsFolder(env);
  if (isWithin(start, teams)) {
    const owner = recordedRoot(join(teams, relative(teams, start).split('/')[0] ?? ''));
    if (owner) return owner;
  }
  const checkout = nearestWith(start, '.git');
  if (checkout) return checkout;
  // One command run in the home folder must not make every folder beneath it a part of that project.
  const marked = nearestWith(start, '.nexus');
  return marked && marked !== ifPresent(() => realpathSync(env.HOME ?? homedir())) ? marked : start;
}

/** The nearest folder beneath the root that has a manifest. A mere `src/` is no place to keep a team in. */
function packageOf(folder: string, root: string): string | undefined {
  if (folder === root || !isWithin(folder, root)) return undefined;
  const isPackage = MANIFESTS.some((name) => statSync(join(folder, name), { throwIfNoEntry: false }));
  return isPackage ? relative(root, folder) : packageOf(dirname(folder), root);
}

function nearestWith(folder: string, name: string): string | null {
  if (statSync(join(folder, name), { throwIfNoEntry: false })) return folder;
  return dirname(folder) === folder ? null : nearestWith(dirname(folder), name);
}

/** Where the id is kept, best first. Inside the git folder, `git clean` cannot reach it. */
export function idFiles(root: string): [string, ...string[]] {
  const outsideGit = join(root, '.nexus/team');
  const dotGit = join(root, '.git');
  const found = statSync(dotGit, { throwIfNoEntry: false });
  if (!found) return [outsideGit];
  const gitFolder = found.isDirectory()
    ? dotGit
    : resolve(
        root,
        readFileSync(dotGit, 'utf8')
          .replace(/^gitdir:/, '')
          .trim(),
      );
  return [join(gitFolder, 'nexus-team'), outsideGit];
}

function readId(file: string): string | null {
  const id = ifPresent(() => readFileSync(file, 'utf8').trim());
  return id && /^[0-9a-f]{8}$/.test(id) ? id : null;
}

/** A hard link fails if the file exists, so of two commands that race, one id wins and both read it whole. */
function writeId(file: string, id: string, root: string): void {
  const draft = `${file}.${process.pid}`;
  mkdirSync(dirname(file), { recursive: true });
  const ignore = join(root, '.nexus/.gitignore');
  if (dirname(file) === dirname(ignore) && !statSync(ignore, { throwIfNoEntry: false }))
    writeFileSync(ignore, NEXUS_IGNORE);
  writeFileSync(draft, `${id}\n`);
  try {
    linkSync(draft, file);
  } catch (error) {
    if (!hasCode(error, 'EEXIST')) throw error;
  } finally {
    rmSync(draft);
  }
}

function recordedRoot(state: string): string | null {
  return ifPresent(() => readFileSync(rootFile(state), 'utf8'));
}

/** A copied project carries the id of the original, which still has it. A moved one leaves nothing behind. */
function isCopy({ root, teamId, state }: Project): boolean {
  const owner = recordedRoot(state);
  if (!owner || ifPresent(() => realpathSync(owner)) === root) return false;
  return idFiles(owner).some((file) => readId(file) === teamId);
}
