import { readdirSync, readFileSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import * as z from 'zod';
import { fastForward, finishMove, type Move, planUpdate, requireSettledBranch } from '../../git/fast-forward.ts';
import { git, tryGit } from '../../git/git.ts';
import type { Snapshot } from '../../git/goal-change.ts';
import { landedRefs } from '../../git/landed-work.ts';
import { nameFiles } from '../../git/paths.ts';
import { OPERATOR } from '../../protocol/agent.ts';
import { messageOf, Refusal } from '../../protocol/refusal.ts';
import type { Task } from '../../protocol/task.ts';
import { headline, shortCommit } from '../../protocol/text.ts';
import { ifPresent, writeWhole } from '../../system/files.ts';
import { lookUpTask } from '../archive.ts';
import type { Runtime } from '../runtime.ts';
import type { Team } from '../team.ts';
import { type Built, build, type Control, type Order } from './build.ts';
import { holdingGoal } from './footing.ts';
import { goalsWithin } from './lineage.ts';

/** Each time that the branch moves under a build, it begins again. A hook that commits there would make that endless. */
const MAX_BUILDS = 5;

const Noted = z.object({
  command: z.string(),
  branch: z.string(),
  head: z.string(),
  commit: z.string(),
  snapshot: z.object({ commit: z.string(), paths: z.array(z.string()) }).nullable(),
});

export type Landing = Pick<Order, 'command' | 'goal' | 'trusted' | 'unchecked'> & {
  /** The commits to make, on the branch as it is at the time. */
  plan(branch: string, head: string): Promise<Pick<Order, 'series'> & { snapshot: Snapshot | null }>;
  /** Refuses if it is no longer wanted. */
  confirm(): Promise<void>;
  /** Journals it, once the branch has moved. */
  record(move: Move): Promise<void>;
};

/** Builds commits on the branch that the operator has checked out, and fast-forwards it to them. */
export async function moveBranchTo(runtime: Runtime, landing: Landing, control: Control): Promise<Move & Built> {
  const { team } = runtime;
  const project = team.callersCheckout();
  const { command, goal } = landing;
  const note = join(folderOf(team), goal.id);
  for (let builds = 0; builds < MAX_BUILDS; builds++) {
    const { branch, head } = await requireSettledBranch(project);
    const { series, snapshot } = await landing.plan(branch, head);
    // An overlap is better heard now than after the check.
    await planUpdate(project, { head, commit: series.steps.at(-1)?.tree ?? head, snapshot });
    const built = await build(runtime, { ...landing, branch, series }, control);
    const move = { branch, head, commit: built.commit, snapshot };
    await landing.confirm();
    const isMoved = await holdingGoal(runtime, goal, async () => {
      const { state, commit } = await lookUpTask(team, goal.id);
      if (state !== 'done' || commit !== goal.commit)
        throw new Refusal(
          'goal-changed',
          `${goal.id} has changed meanwhile. Look at it again with \`landing ${goal.id}\`.`,
        );
      const begin = (): void => {
        control.signal.throwIfAborted();
        writeWhole(note, JSON.stringify({ command, ...move } satisfies z.infer<typeof Noted>));
      };
      const moved = await fastForward(project, move, `nexus-tui ${command} ${goal.id}`, begin).catch((error) => {
        // A refusal has put everything back. After any other failure, the next start looks.
        if (error instanceof Refusal) rmSync(note, { force: true });
        throw error;
      });
      if (moved) await landing.record(move);
      rmSync(note, { force: true });
      return moved;
    });
    if (isMoved) return { ...move, ...built, remarks: [...built.remarks, ...(await runPostMerge(team, move, built))] };
    control.progress?.(`${branch} has moved meanwhile, so this begins again.`);
  }
  throw new Refusal(
    'branch-keeps-moving',
    `Your branch moved during each of ${MAX_BUILDS} tries, so nothing has changed. Try again.`,
  );
}

/** Journals a landing, for the goal and for those whose work it holds. Gives the ids of these. */
export async function recordLanding(team: Team, goal: Task, { head, commit }: Move): Promise<string[]> {
  const others = (await goalsWithin(team, goal)).map(({ id }) => id);
  if (goal.commit && commit !== head)
    await git(team.checkout(), ['update-ref', `${landedRefs(team.project.teamId)}/${commit}`, goal.commit]);
  if (!goal.landed) team.decide('landed', { task: goal.id, commit, ...(commit !== head && { onto: head }) });
  for (const other of others) team.decide('landed', { task: other, commit });
  return others;
}

/** Finishes a move during which the last supervisor ended, and tells the operator. */
export async function recoverLandings(team: Team): Promise<void> {
  const folder = folderOf(team);
  for (const id of (ifPresent(() => readdirSync(folder)) ?? []).filter((name) => /^t\d+$/.test(name))) {
    const text = await recover(team, id).catch(
      (error) =>
        `A landing of ${id} was cut short, and could not be finished: ${messageOf(error)}\nThe goal's work is safe on its branch. Look at \`git status\` before you try again.`,
    );
    if (text) team.decide('note', { to: OPERATOR, text });
    rmSync(join(folder, id));
  }
}

async function recover(team: Team, id: string): Promise<string | null> {
  const { command, ...move } = Noted.parse(JSON.parse(readFileSync(join(folderOf(team), id), 'utf8')));
  const goal = await lookUpTask(team, id);
  const cut = `\`${command} ${id}\` was cut short`;
  if (!(await finishMove(team.checkout(), move))) return `${cut} before it changed anything. Run it again.`;
  const commit = shortCommit(move.commit);
  if (command === 'unland')
    return goal.landed && `${cut} after its revert, ${commit}. Run it again to reopen the goal.`;
  await recordLanding(team, goal, move);
  return `${cut} after your branch had moved, so ${id} is landed as ${commit}. Your post-merge hook, if any, may not have run.`;
}

/** As after `git merge`, it cannot undo anything. By now the checkout has the landed files, hooks included. */
async function runPostMerge(team: Team, { head, commit }: Move, { rewrittenHooks }: Built): Promise<string[]> {
  if (rewrittenHooks.length > 0)
    return [`It changes what your git hooks run, in ${nameFiles(rewrittenHooks)}, so no post-merge hook was run.`];
  if (commit === head) return [];
  const { code, stderr } = await tryGit(
    team.callersCheckout(),
    ['hook', 'run', '--ignore-missing', 'post-merge', '--', '0'],
    {
      asOperator: true,
    },
  );
  return code === 0 ? [] : [`Your post-merge hook then failed: ${headline(stderr, 300)}`];
}

function folderOf(team: Team): string {
  return join(team.project.state, 'landings');
}
