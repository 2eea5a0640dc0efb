import { existsSync, readdirSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { connectOrStart } from '../client/connection.ts';
import { down } from '../client/down.ts';
import type { Checkout } from '../git/git.ts';
import { hookPath } from '../git/git-folder.ts';
import { commitId } from '../git/history.ts';
import { ignoredWork } from '../git/ignored-work.ts';
import { deleteRef, hasUncommittedWork, isLanded, landedRefs, listRefs, listWorktrees } from '../git/landed-work.ts';
import { nameFiles, type RawPath } from '../git/paths.ts';
import { areReachable, ensureWorktree, removeWorktree } from '../git/worktrees.ts';
import type { Answer } from '../protocol/answers.ts';
import type { Input } from '../protocol/commands.ts';
import { codeOf, messageOf, Refusal } from '../protocol/refusal.ts';
import { plain } from '../protocol/text.ts';
import { isOurHook, readConfig } from '../store/config-file.ts';
import { Journal } from '../store/journal.ts';
import { MemoryBackup } from '../store/memory-backup.ts';
import { readAddress } from '../system/address.ts';
import { bytesIn, megabytes } from '../system/disk.ts';
import { ifPresent, isWithin } from '../system/files.ts';
import { type Environment, idFiles, landingFolder, type Project, worktreesFolder } from '../system/project.ts';
import { isBeneathAgent } from '../system/team-processes.ts';

type Report = { removed: string[]; kept: { name: string; reason: string }[]; bytes: number };
type Job = Input<'uninstall'> & { project: Project; checkout: Checkout; report: Report };

/** Captures the team id in a git ref's name. One repository can hold the refs of several teams. */
const TEAM_OF_REF = /^refs\/nexus\/[^/]+\/([0-9a-f]{8})\//;

/** Removes a team. Only teardowns and links need the team's journal, so the rest works even if that is damaged. */
export async function uninstall(
  project: Project | null,
  env: Environment,
  input: Input<'uninstall'>,
): Promise<Answer<Report> & { failed?: boolean }> {
  const report: Report = { removed: [], kept: [], bytes: 0 };
  if (!project) return { data: report, text: 'This project has no team, so there is nothing to remove.' };
  if (await isBeneathAgent(project, process.pid, readAddress(project)?.pid ?? null))
    throw new Refusal(
      'operator-only',
      "Only the operator may call uninstall, and not from an agent's pane or worktree.",
    );
  if (!input.dryRun) await down(project, env);
  const teardown = input.dryRun ? '' : await tearDown(project, env);
  report.bytes = await bytesIn(project.state);
  const job = { ...input, project, report, checkout: { path: project.root, env } };
  const inGit = existsSync(join(project.root, '.git'));
  const cleared = inGit ? await removeWorktrees(job) : !existsSync(worktreesFolder(project.state));
  if (inGit) await removeRefs(job, cleared);
  const hook = inGit ? [await hookPath(job.checkout, 'pre-commit')].filter(isOurHook) : [];
  const derived = ['trust-ledger', 'shadow-mind'].map((name) => join(project.root, '.nexus/agent-memory', name));
  const own = [...derived, project.state, ...idFiles(project.root)];
  if (!cleared && !input.discard) report.kept.push({ name: project.state, reason: 'a worktree is still in it' });
  if (!input.dryRun && (cleared || input.discard)) new MemoryBackup(project, env).release();
  for (const path of [...hook, ...(cleared || input.discard ? own : [])].filter((path) => existsSync(path))) {
    if (!input.dryRun) rmSync(path, { recursive: true, force: true });
    report.removed.push(path);
  }
  return { data: report, text: plain(`${teardown}\n\n${describe(job)}`.trim()), failed: !cleared && !input.discard };
}

/**
 * Has a supervisor run the teardowns that are due and cancel linked teams' work, while the team stays down. Returns what
 * to tell the operator.
 */
async function tearDown(project: Project, env: Environment): Promise<string> {
  try {
    const hasTeardown = (): boolean =>
      existsSync(worktreesFolder(project.state)) && Boolean(readConfig(project.root).teardown);
    if (!(await hasGivenWork(project)) && !hasTeardown()) return '';
    const call = async (): Promise<string> => {
      const connection = await connectOrStart(project, env);
      return (await connection.call('teardown', { final: true }).finally(() => connection.close())).text;
    };
    return await call().catch(async (error) => {
      // A supervisor that was killed has not recorded the team as down. This one does so when it stops.
      if (codeOf(error) !== 'agent-running') throw error;
      await down(project, env);
      return call();
    });
  } catch (error) {
    if (codeOf(error) === 'link-failed') throw error;
    return `No teardown was run, and no linked team was told: ${messageOf(error)}`;
  } finally {
    await down(project, env);
  }
}

/** Whether the team has ever given a task to a linked team. The checkpoint cannot say, since a crash leaves it behind. */
async function hasGivenWork({ state }: Project): Promise<boolean> {
  if (!existsSync(join(state, 'journal.jsonl'))) return false;
  for await (const entry of new Journal(state).read())
    if (entry.type === 'agent.created' && entry.record.link) return true;
  return false;
}

/** Returns false if a worktree had to be kept because its work could not be saved. */
async function removeWorktrees({ project, checkout, report, dryRun, discard }: Job): Promise<boolean> {
  const folder = worktreesFolder(project.state);
  const recorded = (await listWorktrees(checkout))
    .map(({ path }) => path)
    .filter((path) => isWithin(path, project.state));
  const present = (ifPresent(() => readdirSync(folder)) ?? [])
    .map((name) => join(folder, name))
    .filter((path) => path !== landingFolder(project.state));
  const keepRef = discard ? null : `refs/nexus/kept/${project.teamId}/uninstall`;
  let cleared = true;
  for (const path of new Set([...recorded, ...present])) {
    try {
      const ignored = keepRef ? await ignoredIn(checkout, path) : [];
      if (!dryRun) await removeWorktree(checkout, path, keepRef, ignored);
      else if (keepRef && (ignored.length > 0 || (await holdsWork(checkout, path))))
        report.kept.push({ name: `the files of ${path}`, reason: `not committed, so saved beneath ${keepRef}` });
      report.removed.push(path);
    } catch (error) {
      report.kept.push({ name: path, reason: messageOf(error) });
      cleared = false;
    }
  }
  return cleared;
}

/** Repairs a worktree, and lists its ignored files that may be work. Refuses if git cannot save one. */
async function ignoredIn(project: Checkout, path: string): Promise<RawPath[]> {
  if (!existsSync(join(path, '.git'))) return [];
  await ensureWorktree(project, path, 'HEAD');
  const ignored = await ignoredWork(project, { ...project, path });
  const repositories = ignored.filter((each) => each.endsWith('/'));
  if (repositories.length > 0)
    throw new Refusal(
      'uncommitted-changes',
      `It has a git repository that cannot be saved: ${nameFiles(repositories)}. Move that away, or add --discard.`,
    );
  return ignored;
}

async function holdsWork(project: Checkout, path: string): Promise<boolean> {
  if (!existsSync(join(path, '.git'))) return false;
  const worktree = { ...project, path };
  return (
    (await hasUncommittedWork(worktree)) || !(await areReachable(project, [await commitId(worktree, 'HEAD')], null))
  );
}

async function removeRefs({ project, checkout, report, dryRun, discard }: Job, cleared: boolean): Promise<void> {
  const { teamId } = project;
  const refs = [
    ...(await listRefs(checkout, `refs/heads/nexus/${teamId}`)),
    ...(await listRefs(checkout, 'refs/nexus')),
  ];
  const users = (await listWorktrees(checkout)).filter(({ path }) => !report.removed.includes(path));
  const spent = [];
  for (const ref of refs.filter(({ name }) => (TEAM_OF_REF.exec(name)?.[1] ?? teamId) === teamId)) {
    // If a worktree is left, keep the refs that record merged goals, for the next `uninstall`.
    if (!cleared && ref.name.startsWith(landedRefs(teamId))) continue;
    const user = users.find((worktree) => worktree.ref === ref.name);
    if (user) report.kept.push({ name: ref.name, reason: `checked out in ${user.path}` });
    else if (discard || (await isLanded(checkout, teamId, ref.commit))) spent.push(ref);
    else report.kept.push({ name: ref.name, reason: `not landed: ${ref.subject}` });
  }
  // Delete only after all refs are checked, since some refs record that others were merged.
  for (const ref of spent) {
    if (!dryRun) await deleteRef(checkout, ref);
    report.removed.push(ref.name);
  }
}

function describe({ project, report: { removed, kept, bytes }, dryRun }: Job): string {
  const list = (title: string, lines: string[]): string[] => (lines.length > 0 ? [[title, ...lines].join('\n  ')] : []);
  const freed = removed.includes(project.state) ? `, ${megabytes(bytes)} in all` : '';
  return [
    ...list(`${dryRun ? 'Would stop the team and remove' : 'Stopped the team and removed'}${freed}:`, removed),
    ...list(
      dryRun ? 'Would keep, unless you add --discard:' : 'Kept:',
      kept.map(({ name, reason }) => `${name}  (${reason})`),
    ),
    ...(existsSync(join(project.root, '.nexus/config.json')) ? ['Kept your config, roles and memory in .nexus/.'] : []),
  ].join('\n\n');
}
