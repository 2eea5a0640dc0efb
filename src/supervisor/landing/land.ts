import * as z from 'zod';
import { fastForward, finishMove, type Move, planUpdate, requireSettledBranch } from '../../git/fast-forward.ts';
import { git, tryGit } from '../../git/git.ts';
import type { Snapshot } from '../../git/goal-change.ts';
import { landedRefs } from '../../git/landed-work.ts';
import { LegacyLanding, settleLegacyLanding } from '../../git/legacy-landing.ts';
import { nameFiles } from '../../git/paths.ts';
import { paragraphs, pendingComments, requireLandable, unacceptedTests } from '../../kernel/index.ts';
import { OPERATOR } from '../../protocol/agent.ts';
import type { Answer, Data } from '../../protocol/answers.ts';
import type { Input } from '../../protocol/commands.ts';
import { type HeldFile, heldLines } from '../../protocol/held.ts';
import { unacceptedText } from '../../protocol/landing-text.ts';
import { messageOf, Refusal } from '../../protocol/refusal.ts';
import type { Task } from '../../protocol/task.ts';
import { count, headline, shortCommit } from '../../protocol/text.ts';
import { lookUpTask, tasksOfGoal } from '../archive.ts';
import type { Caller } from '../commands/handler.ts';
import { requireValidConfig } from '../commands/project.ts';
import { crashNotes } from '../crash-notes.ts';
import type { Runtime } from '../runtime.ts';
import { screenText } from '../screening/text.ts';
import type { Team } from '../team.ts';
import { type Built, build, type Control, type Order, oneAtATime } from './build.ts';
import { holdingGoal } from './finished-goal.ts';
import { goalsWithin } from './lineage.ts';
import { planLanding, requireNoConflict, requireShown, requireSomething, seriesFor } from './plan.ts';
import { requireNoEdits } from './try.ts';

export function landGoal(runtime: Runtime, input: Input<'land'>, caller: Caller): Promise<Answer<Data['land']>> {
  const { team } = runtime;
  const { id, method = team.settings.config.landMethod, message, unchecked = false } = input;
  return oneAtATime(runtime, caller, async (control) => {
    const goal = await landableGoal(runtime, id);
    let held: HeldFile[] = [];
    let others: string[] = [];
    const landing: Landing = {
      command: 'land',
      goal,
      unchecked,
      trusted: passedCommit(goal),
      async plan(branch, head) {
        const plan = await planLanding(team, goal, head);
        requireShown(goal, plan, input.plan);
        requireNoConflict(goal, plan, branch);
        const series = await seriesFor(team, goal, plan, method, message);
        requireSomething(goal, plan, series);
        held = plan.held;
        return { series, snapshot: plan.snapshot };
      },
      confirm: () => requireNoEdits(runtime, id),
      async record(move) {
        others = await recordLanding(team, goal, move);
      },
    };
    const { branch, head, commit, remarks } = await moveBranchTo(runtime, landing, control);
    const also = others.length > 0 ? `, and with it ${others.join(', ')},` : '';
    const outcome =
      commit === head
        ? `${branch} already has the work of ${id}, so no commit was made.`
        : `Landed ${id}${also} on ${branch} as ${shortCommit(commit)}.`;
    const isRedacted = message !== undefined && (await screenText(team, message)) !== message;
    const unsent = pendingComments(goal).length;
    const said = [
      outcome,
      ...remarks,
      ...(unsent > 0 ? [`Nobody got your ${count(unsent, 'unsent comment')}.`] : []),
      ...(isRedacted ? ['A secret in your message was redacted.'] : []),
    ];
    return { data: { id, commit }, text: paragraphs(said.join(' '), await brokenText(team, goal), leftOutText(held)) };
  });
}

export async function landableGoal(runtime: Runtime, id: string): Promise<Task> {
  const { team } = runtime;
  requireLandable(await lookUpTask(team, id));
  requireValidConfig(team);
  await requireNoEdits(runtime, id);
  return lookUpTask(team, id);
}

export function passedCommit({ commit, verification }: Task): string | null {
  return verification === 'passed' ? commit : null;
}

/** Names the old tests that a goal breaks and that no reviewer accepted, since a script is not asked about them. */
export async function brokenText(team: Team, goal: Task): Promise<string | null> {
  const unaccepted = unacceptedTests(team.state, goal, '', await tasksOfGoal(team, goal.id));
  return unacceptedText({ id: goal.id, unaccepted });
}

export function leftOutText(held: HeldFile[]): string {
  return held.length > 0 ? ['Left out:', ...heldLines(held).map((line) => `- ${line}`)].join('\n') : '';
}

/** The maximum number of attempts to land. Without a limit, a hook that moves the branch would loop forever. */
const MAX_BUILDS = 5;

const LandingNote = z
  .object({
    command: z.string(),
    branch: z.string(),
    head: z.string(),
    commit: z.string(),
    snapshot: z.object({ commit: z.string(), paths: z.array(z.string()) }).nullable(),
  })
  .or(z.object({ command: z.string(), landing: LegacyLanding }));

export type Landing = Pick<Order, 'command' | 'goal' | 'trusted' | 'unchecked'> & {
  plan(branch: string, head: string): Promise<Pick<Order, 'series'> & { snapshot: Snapshot | null }>;
  confirm(): Promise<void>;
  record(move: Move): Promise<void>;
};

/** Builds commits on the operator's current branch, and fast-forwards the branch to them. */
export async function moveBranchTo(runtime: Runtime, landing: Landing, control: Control): Promise<Move & Built> {
  const { team } = runtime;
  const project = team.callersCheckout();
  const { command, goal } = landing;
  const notes = crashNotes(team, 'landings', LandingNote);
  for (let builds = 0; builds < MAX_BUILDS; builds++) {
    const { branch, head } = await requireSettledBranch(project);
    const { series, snapshot } = await landing.plan(branch, head);
    // Report a clash with uncommitted edits now, before the slow check.
    await planUpdate(project, { head, commit: series.steps.at(-1)?.tree ?? head, snapshot });
    const built = await build(runtime, { ...landing, branch, series }, control);
    const move = { branch, head, commit: built.commit, snapshot };
    await landing.confirm();
    const isMoved = await holdingGoal(runtime, goal, async () => {
      const { state, commit } = await lookUpTask(team, goal.id);
      if (state !== 'done' || commit !== goal.commit)
        throw new Refusal(
          'goal-changed',
          `${goal.id} has changed while this command ran. Look at it again with \`landing ${goal.id}\`.`,
        );
      const begin = (): void => {
        control.signal.throwIfAborted();
        notes.write(goal.id, { command, ...move });
      };
      const moved = await fastForward(project, move, `nexus-tui ${command} ${goal.id}`, begin).catch((error) => {
        // After a refusal there is nothing to recover, so delete the crash-recovery note. Keep it after other errors.
        if (error instanceof Refusal) notes.remove(goal.id);
        throw error;
      });
      if (moved) await landing.record(move);
      notes.remove(goal.id);
      return moved;
    });
    if (isMoved) return { ...move, ...built, remarks: [...built.remarks, ...(await runPostMerge(team, move, built))] };
    control.progress?.(`${branch} has moved while this command ran, so the command starts over.`);
  }
  throw new Refusal(
    'branch-keeps-moving',
    `Your branch moved during each of ${MAX_BUILDS} tries, so nothing has changed. Try again.`,
  );
}

/** Records that a goal has landed, along with the goals it includes. Returns the included ids. */
async function recordLanding(
  team: Team,
  goal: Task,
  { head, commit }: Pick<Move, 'head' | 'commit'>,
): Promise<string[]> {
  const others = (await goalsWithin(team, goal)).map(({ id }) => id);
  if (goal.commit && commit !== head)
    await git(team.checkout(), ['update-ref', `${landedRefs(team.project.teamId)}/${commit}`, goal.commit]);
  if (!goal.landed) team.decide('landed', { task: goal.id, commit, ...(commit !== head && { onto: head }) });
  for (const other of others) team.decide('landed', { task: other, commit });
  return others;
}

export async function recoverLandings(team: Team): Promise<void> {
  const notes = crashNotes(team, 'landings', LandingNote);
  for (const id of notes.names()) {
    const text = await recover(team, id).catch(
      (error) =>
        `A landing of ${id} was cut short, and could not be finished: ${messageOf(error)}\nThe goal's work is safe on its branch. Look at \`git status\` before you try again.`,
    );
    if (text) team.decide('note', { to: OPERATOR, text });
    notes.remove(id);
  }
}

async function recover(team: Team, id: string): Promise<string | null> {
  const note = crashNotes(team, 'landings', LandingNote).read(id);
  const { command } = note;
  const goal = await lookUpTask(team, id);
  const wasCutShort = `\`${command} ${id}\` was cut short`;
  const move =
    'landing' in note ? { ...note.landing, ...(await settleLegacyLanding(team.checkout(), note.landing)) } : note;
  if ('edited' in move) {
    const except = move.edited.length > 0 ? `, except in files that have changed since: ${nameFiles(move.edited)}` : '';
    return `${wasCutShort}, and has been undone${except}. Run it again.`;
  }
  if (!('trees' in move || (await finishMove(team.checkout(), move))))
    return `${wasCutShort} before it changed anything. Run it again.`;
  const commit = shortCommit(move.commit);
  if (command === 'unland')
    return (
      goal.landed &&
      `${wasCutShort} after it made the revert commit ${commit}. Run the command again to reopen the goal.`
    );
  await recordLanding(team, goal, move);
  return `${wasCutShort} after it had updated your branch, so ${id} is landed as ${commit}. Your post-merge hook, if any, may not have run.`;
}

/** Runs the post-merge hook, unless the landing changed the hooks. A failure is only reported. */
async function runPostMerge(team: Team, { head, commit }: Move, { rewrittenHooks }: Built): Promise<string[]> {
  if (rewrittenHooks.length > 0)
    return [
      `For safety, no post-merge hook was run, because this landing changes files that your git hooks run: ${nameFiles(rewrittenHooks)}.`,
    ];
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
