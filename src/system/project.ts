import {
  existsSync,
  linkSync,
  lstatSync,
  mkdirSync,
  readFileSync,
  realpathSync,
  rmSync,
  statSync,
  writeFileSync,
} from 'node:fs';
import { homedir } from 'node:os';
import { dirname, isAbsolute, join, relative, resolve } from 'node:path';
import { Refusal } from '../protocol/refusal.ts';
import { ifPresent, isWithin, namesIn, readIfPresent, resolveLinks } from './files.ts';

export type Environment = Record<string, string | undefined>;

/** `state` is the team's state folder. `folder` is the subpackage where nexus-tui was started. */
export type Project = { root: string; teamId: string; state: string; folder?: string };

const MANIFESTS = `package.json Cargo.toml go.mod pyproject.toml setup.py mix.exs Gemfile composer.json pom.xml
  build.gradle build.gradle.kts`.split(/\s+/);

export const NEXUS_IGNORE = 'team\nagent-memory/trust-ledger/\nagent-memory/shadow-mind/\n';

export function findProject(folder: string, env: Environment): Project | null {
  const root = projectRoot(folder, env);
  const teamId = idFiles(root).map(readId).find(Boolean);
  if (!teamId) return null;
  const state = join(teamsFolder(env), teamId);
  const owner = recordedRoot(state);
  // One folder can have several paths, by letter case or a second mount. Always use the recorded path.
  const known = owner && isSameFolder(owner, root) ? realpathSync.native(owner) : root;
  const project = { root: known, teamId, state, folder: packageOf(realpathSync.native(folder), root) };
  return isCopy(project) ? null : project;
}

/** Finds the team of a deleted project folder. Null if the folder still exists or had no team. */
export function findDeletedProject(folder: string, env: Environment): Project | null {
  if (existsSync(folder)) return null;
  const [root, teams] = [resolveLinks(resolve(folder)), teamsFolder(env)];
  const projects = namesIn(teams)
    .map((teamId) => ({ root, teamId, state: join(teams, teamId) }))
    .filter(({ state }) => recordedRoot(state) === root);
  return projects.find(({ state }) => existsSync(addressFile(state))) ?? projects[0] ?? null;
}

/** Whether the folder still has this team's id. False once it is deleted, moved or replaced by a new clone. */
export function holdsTeam({ root, teamId }: Pick<Project, 'root' | 'teamId'>): boolean {
  return ifPresent(() => idFiles(root).some((file) => readId(file) === teamId)) ?? false;
}

/** Like `findProject`, but creates a team id if needed. The id is stored in the project, so it survives a move. */
export function claimProject(folder: string, env: Environment): Project {
  const root = projectRoot(folder, env);
  const found = findProject(folder, env);
  const [idFile] = idFiles(root);
  const teamId = found?.teamId ?? crypto.randomUUID().slice(0, 8);
  const current = readId(idFile);
  if (current !== teamId) {
    if (!found && current) dropCopiedId({ root, teamId: current, state: join(teamsFolder(env), current) });
    writeId(idFile, teamId, root);
  }
  const project = findProject(folder, env);
  if (!project)
    throw new Refusal('invalid-team-id', [
      `${idFile} does not hold a team id.`,
      'Delete the team id file to start a new team.',
    ]);
  mkdirSync(project.state, { recursive: true, mode: 0o700 });
  return { ...project, state: realpathSync.native(project.state) };
}

export function rootFile(state: string): string {
  return join(state, 'project');
}

export function addressFile(state: string): string {
  return join(state, 'supervisor.json');
}

export function logFile(state: string): string {
  return join(state, 'supervisor.log');
}

/** The scratch repository where `land` builds commits for the operator's branch. Not a worktree. */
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
  return ifPresent(() => realpathSync.native(folder)) ?? folder;
}

/** The top of the git checkout, else the nearest folder with `.nexus/`, else the folder itself. */
export function projectRoot(folder: string, env: Environment): string {
  // Only the native `realpath` returns the letter case that is on disk.
  const start = ifPresent(() => realpathSync.native(folder));
  if (!start || !statSync(start).isDirectory())
    throw new Refusal('not-a-folder', [`${folder} is not a folder.`, `Give -C a project's folder.`]);
  const teams = teamsFolder(env);
  if (isWithin(start, teams)) {
    const owner = recordedRoot(join(teams, relative(teams, start).split('/')[0] ?? ''));
    if (owner) return owner;
  }
  const checkout = nearestWith(start, '.git');
  if (checkout) return checkout;
  // Ignore a `.nexus/` in the home folder, or every folder under it would belong to that project.
  const marked = nearestWith(start, '.nexus');
  return marked && marked !== ifPresent(() => realpathSync.native(env.HOME ?? homedir())) ? marked : start;
}

/** The relative path of the nearest folder at or above `folder` with a package manifest. `root` does not count. */
function packageOf(folder: string, root: string): string | undefined {
  if (folder === root || !isWithin(folder, root)) return undefined;
  const isPackage = MANIFESTS.some((name) => statSync(join(folder, name), { throwIfNoEntry: false }));
  return isPackage ? relative(root, folder) : packageOf(dirname(folder), root);
}

function nearestWith(folder: string, name: string): string | null {
  if (statSync(join(folder, name), { throwIfNoEntry: false })) return folder;
  return dirname(folder) === folder ? null : nearestWith(dirname(folder), name);
}

/** The files that may store the team id, preferred first. `git clean` cannot delete the one in the git folder. */
export function idFiles(root: string): [string, ...string[]] {
  const outsideGit = join(root, '.nexus/team');
  const dotGit = join(root, '.git');
  const found = statSync(dotGit, { throwIfNoEntry: false });
  if (!found) return [outsideGit];
  return [join(found.isDirectory() ? dotGit : linkedGitFolder(root), 'nexus-team'), outsideGit];
}

function readId(file: string): string | null {
  const id = readIfPresent(file)?.trim();
  return id && /^[0-9a-f]{8}$/.test(id) ? id : null;
}

/** Creates the id file as a hard link, which cannot overwrite a file. Commands that race therefore get the same id. */
function writeId(file: string, id: string, root: string): void {
  const draft = `${file}.${process.pid}`;
  mkdirSync(dirname(file), { recursive: true });
  const ignore = join(root, '.nexus/.gitignore');
  if (dirname(file) === dirname(ignore) && !lstatSync(ignore, { throwIfNoEntry: false }))
    writeFileSync(ignore, NEXUS_IGNORE);
  writeFileSync(draft, `${id}\n`);
  try {
    ifPresent(() => linkSync(draft, file), 'EEXIST');
  } finally {
    rmSync(draft);
  }
}

function recordedRoot(state: string): string | null {
  return readIfPresent(rootFile(state));
}

/** Whether the project is a copy: the recorded original folder still has the same team id. */
function isCopy({ root, teamId, state }: Project): boolean {
  const owner = recordedRoot(state);
  return owner !== null && !isSameFolder(owner, root) && holdsTeam({ root: owner, teamId });
}

/** Deletes the team id in a copied project. Refuses if the original uses the same id file. */
function dropCopiedId(project: Project): void {
  const owner = recordedRoot(project.state);
  if (!owner || !isCopy(project)) return;
  const [idFile] = idFiles(project.root);
  if (idFiles(owner).some((file) => isSameFolder(dirname(file), dirname(idFile))))
    throw new Refusal('shared-git-folder', [
      `${project.root} shares ${dirname(idFile)} with ${owner}, where a nexus-tui team already exists.`,
      'Run nexus-tui in the original folder, or make this copy a separate git clone or worktree.',
    ]);
  rmSync(idFile, { force: true });
}

function isSameFolder(one: string, other: string): boolean {
  const [a, b] = [one, other].map((path) => ifPresent(() => statSync(path, { bigint: true })));
  return Boolean(a && b && a.dev === b.dev && a.ino === b.ino);
}

/** The git folder that all worktrees of the repository around `folder` share, found without starting git. */
export function sharedGitFolder(folder: string): string | null {
  const dotGit = join(folder, '.git');
  const found = ifPresent(() => statSync(dotGit));
  if (!found) return dirname(folder) === folder ? null : sharedGitFolder(dirname(folder));
  if (!found.isFile()) return dotGit;
  const record = linkedGitFolder(folder);
  return resolve(record, readIfPresent(join(record, 'commondir'))?.trim() ?? '.');
}

export function expandHome(path: string, env: Environment): string {
  return path.replace(/^~(?=\/|$)/, () => env.HOME ?? homedir());
}

function linkedGitFolder(checkout: string): string {
  const line = readFileSync(join(checkout, '.git'), 'utf8');
  return resolve(checkout, line.replace(/^gitdir:/, '').trim());
}
