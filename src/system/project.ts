import {
  existsSync,
  linkSync,
  lstatSync,
  mkdirSync,
  readdirSync,
  readFileSync,
  realpathSync,
  rmSync,
  statSync,
  writeFileSync,
} from 'node:fs';
import { homedir } from 'node:os';
import { dirname, isAbsolute, join, relative, resolve } from 'node:path';
import { Refusal } from '../protocol/refusal.ts';
import { hasCode, ifPresent, isWithin, resolveLinks } from './files.ts';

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
  const state = join(teamsFolder(env), teamId);
  const owner = recordedRoot(state);
  // One folder can have several paths, by letter case or by a second mount. The team knows it by one.
  const known = owner && isSameFolder(owner, root) ? realpathSync.native(owner) : root;
  const project = { root: known, teamId, state, folder: packageOf(realpathSync.native(folder), root) };
  return isCopy(project) ? null : project;
}

/** The team of a project folder that no longer exists. Null if the folder does, or had no team. */
export function findDeletedProject(folder: string, env: Environment): Project | null {
  if (existsSync(folder)) return null;
  const [root, teams] = [resolveLinks(resolve(folder)), teamsFolder(env)];
  const projects = (ifPresent(() => readdirSync(teams)) ?? [])
    .map((teamId) => ({ root, teamId, state: join(teams, teamId) }))
    .filter(({ state }) => recordedRoot(state) === root);
  return projects.find(({ state }) => existsSync(addressFile(state))) ?? projects[0] ?? null;
}

/** False once the folder has been deleted, moved or replaced, as by a new clone. */
export function holdsTeam({ root, teamId }: Pick<Project, 'root' | 'teamId'>): boolean {
  return ifPresent(() => idFiles(root).some((file) => readId(file) === teamId)) ?? false;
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
    if (!found && current) dropCopiedId({ root, teamId: current, state: join(teamsFolder(env), current) });
    writeId(idFile, teamId, root);
  }
  const project = findProject(folder, env);
  if (!project)
    throw new Refusal('invalid-team-id', `${idFile} does not hold a team id. Delete it to start a new team.`);
  mkdirSync(project.state, { recursive: true, mode: 0o700 });
  return { ...project, state: realpathSync.native(project.state) };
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
  return ifPresent(() => realpathSync.native(folder)) ?? folder;
}

/** The top of the git checkout, else the nearest folder with `.nexus/`, else the folder itself. */
export function projectRoot(folder: string, env: Environment): string {
  // Only the native one gives the letter case that the disk has.
  const start = ifPresent(() => realpathSync.native(folder));
  if (!start || !statSync(start).isDirectory())
    throw new Refusal('not-a-folder', `${folder} is not a folder. Give -C a project's folder.`);
  const teams = teamsFolder(env);
  if (isWithin(start, teams)) {
    const owner = recordedRoot(join(teams, relative(teams, start).split('/')[0] ?? ''));
    if (owner) return owner;
  }
  const checkout = nearestWith(start, '.git');
  if (checkout) return checkout;
  // One command run in the home folder must not make every folder beneath it a part of that project.
  const marked = nearestWith(start, '.nexus');
  return marked && marked !== ifPresent(() => realpathSync.native(env.HOME ?? homedir())) ? marked : start;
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
  if (dirname(file) === dirname(ignore) && !lstatSync(ignore, { throwIfNoEntry: false }))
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
  return owner !== null && !isSameFolder(owner, root) && holdsTeam({ root: owner, teamId });
}

/** Only while the original keeps the id in a file of its own, or its goals would be out of reach. */
function dropCopiedId(project: Project): void {
  const owner = recordedRoot(project.state);
  if (!owner || !isCopy(project)) return;
  const [idFile] = idFiles(project.root);
  if (idFiles(owner).some((file) => isSameFolder(dirname(file), dirname(idFile))))
    throw new Refusal(
      'shared-git-folder',
      `${project.root} shares ${dirname(idFile)} with ${owner}, which has the team. Run nexus-tui there, or make this a clone or a worktree of its own.`,
    );
  rmSync(idFile, { force: true });
}

function isSameFolder(one: string, other: string): boolean {
  const [a, b] = [one, other].map((path) => ifPresent(() => statSync(path, { bigint: true })));
  return Boolean(a && b && a.dev === b.dev && a.ino === b.ino);
}
