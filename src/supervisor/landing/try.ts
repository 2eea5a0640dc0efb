import { existsSync } from 'node:fs';
import { basename, join } from 'node:path';
import { applyChange, commitTree } from '../../git/commits.ts';
import { differingPaths, nameFiles, sameIn } from '../../git/paths.ts';
import { ensureWorktree, keep, resetWorktree } from '../../git/worktrees.ts';
import { approvalOf, awaitsSettling, canReopen, findAgent, findTask, previewOf, slotOf } from '../../kernel/index.ts';
import { type Agent, OPERATOR } from '../../protocol/agent.ts';
import type { Answer, Data } from '../../protocol/answers.ts';
import type { Input } from '../../protocol/commands.ts';
import { messageOf, Refusal } from '../../protocol/refusal.ts';
import { visible } from '../../protocol/text.ts';
import { worktreesFolder } from '../../system/project.ts';
import { lookUpTask } from '../archive.ts';
import type { Caller } from '../commands/handler.ts';
import { requireValidConfig } from '../commands/project.ts';
import { untilLaunched } from '../runners/launch.ts';
import { keepRef } from '../runners/workspace.ts';
import type { Runtime } from '../runtime.ts';
import { screenedSnapshot } from '../screening/hold-back.ts';
import type { Team } from '../team.ts';
import { makeReady } from '../worktrees/ready.ts';
import { slotEnvironment } from '../worktrees/slots.ts';
import { changingGoal, placeGoal } from './finished-goal.ts';

export async function tryGoal(runtime: Runtime, input: Input<'try'>, caller: Caller): Promise<Answer<Data['try']>> {
  const { team, jobs } = runtime;
  const { id } = input;
  await triableCommit(team, id);
  const path = previewPath(team, id);
  const argv = input.dev ? devCommand(team, input, caller.caller) : [team.env.SHELL || '/bin/sh'];
  // Wait for the teardown of an earlier `try`, since a new job on the same path would abort it.
  await team.until(() => !previewOf(team.state, id)?.stopped || !slotOf(team.state, path), caller.hungUp);
  const name = await jobs.take(path, async () => {
    const earlier = previewOf(team.state, id);
    if (earlier?.stopped !== null) return open(runtime, id, argv, caller);
    if (earlier.argv?.join() === argv.join()) return earlier.name;
    throw new Refusal(
      'preview-running',
      `${earlier.name} already runs another program in ${path}. \`kill ${earlier.name}\` ends it.`,
    );
  });
  await untilLaunched(team, name, caller.hungUp);
  const port = Number(slotEnvironment(team, path).PORT);
  return {
    data: { id, name, path, port },
    text: `${name} runs in ${path}, with PORT=${port}. When it exits, edits made there are added to ${id}.`,
  };
}

async function open(runtime: Runtime, id: string, argv: string[], { caller, hungUp }: Caller): Promise<string> {
  const { team } = runtime;
  await team.until(() => !previewOf(team.state, id)?.process, hungUp);
  await requireNoEdits(runtime, id);
  const commit = await triableCommit(team, id);
  const checkout = team.checkout(previewPath(team, id));
  await ensureWorktree(team.checkout(), checkout.path, commit);
  await resetWorktree(checkout, commit, keepRef(team, `try-${id}`), null);
  await makeReady(runtime, checkout.path, { name: `try-${id}`, task: await lookUpTask(team, id), signal: hungUp });
  // Snapshot after the setup, so that the files it wrote do not count as the operator's edits.
  const { commit: seen } = await screenedSnapshot(team, checkout, {
    message: `Set ${id} up to be tried`,
    base: commit,
    spare: true,
  });
  if (seen !== commit) await keep(checkout, keepRef(team, `try-${id}`), seen);
  return team.decide('startPreview', { goal: id, argv, path: checkout.path, seen }, caller);
}

async function triableCommit(team: Team, id: string): Promise<string> {
  const { parent, goal, state, landed, origin, commit } = await lookUpTask(team, id);
  if (parent) throw new Refusal('not-a-goal', `${id} is a subtask. Try its goal, ${goal}.`);
  if (state !== 'done') throw new Refusal('not-done', `${id} is ${state}, and only a goal that is done can be tried.`);
  if (landed || !origin)
    throw new Refusal('already-in-checkout', `The work of ${id} is in your own checkout. Try it there.`);
  if (!commit) throw new Refusal('nothing-changed', `${id} changed nothing, so there is nothing to try.`);
  return commit;
}

function devCommand(team: Team, { id, approve }: Input<'try'>, caller: string): string[] {
  requireValidConfig(team);
  const { dev } = team.settings.config;
  if (!dev)
    throw new Refusal(
      'no-dev-command',
      'There is no dev command. Add one to .nexus/config.json, such as "dev": "npm run dev".',
    );
  const secret = team.secrets.nameIn(dev);
  if (secret)
    throw new Refusal(
      'holds-secret',
      `The dev command contains the value of ${secret}, which is a secret. Have it read "$${secret}" instead.`,
    );
  if (approve) team.decide('approve', { text: dev, approved: true }, caller);
  if (!approvalOf(team.state, dev))
    throw new Refusal(
      'not-approved',
      `The config's dev command is \`${visible(dev)}\`, and it runs code that agents wrote. To approve it for good, run: try ${id} --dev --approve`,
    );
  return ['/bin/sh', '-c', dev];
}

function previewPath(team: Team, goal: string): string {
  return join(worktreesFolder(team.project.state), `try-${goal}`);
}

/** When a program started by `try` (a preview of a goal) exits, adds any edits in its worktree to the goal. */
export function settlePreviews(runtime: Runtime): void {
  const { team, jobs } = runtime;
  if (team.state.down) return;
  for (const agent of team.state.agents.filter((candidate) => awaitsSettling(team.state, candidate)))
    jobs.start([agent.key], async () => {
      await joinEdits(runtime, agent).catch((error) => {
        team.decide('previewSettled', { agent: agent.name, seen: agent.preview?.seen ?? '', footing: null });
        const text = `Your edits stay in ${agent.workspace?.path}, since they could not be added to the goal: ${messageOf(error)}`;
        team.decide('note', { to: OPERATOR, text });
      });
    });
}

/** If the operator edited files in a `try` preview, adds the edits to the goal and throws: they must be checked. */
export async function requireNoEdits(runtime: Runtime, goal: string): Promise<void> {
  const { team, jobs } = runtime;
  const agent = previewOf(team.state, goal);
  const news = agent && (await jobs.take(agent.key, () => joinEdits(runtime, agent)));
  if (news) throw new Refusal('edits-added', news);
}

/** Adds edits made during `try` to the goal. Returns a message, or null if there are no edits. */
async function joinEdits(runtime: Runtime, { name }: Agent): Promise<string | null> {
  const { team } = runtime;
  const { preview, workspace } = findAgent(team.state, name) ?? {};
  if (!preview || !workspace) return null;
  const project = team.checkout();
  const message = `Edit ${preview.goal} while trying it`;
  const present = existsSync(workspace.path);
  if (present) await ensureWorktree(project, workspace.path, preview.seen);
  const goal = findTask(team.state, preview.goal);
  const order = { message, base: preview.seen, letIn: goal?.course?.letIn, spare: true };
  const { commit: now, held } = present
    ? await screenedSnapshot(team, team.checkout(workspace.path), order)
    : { commit: preview.seen, held: [] };
  if (goal) team.decide('held', { goal: goal.id, worktree: basename(workspace.path), files: held });
  const edited = await differingPaths(project, preview.seen, now);
  if (edited.every(await sameIn(project, now, goal?.commit ?? preview.seen))) {
    if (!preview.settled) team.decide('previewSettled', { agent: name, seen: preview.seen, footing: null });
    return null;
  }
  const kept = await keep(project, keepRef(team, `try-${preview.goal}`), now);
  const obstacle = await addToGoal(runtime, name, preview, now, message);
  if (!obstacle)
    return `Your edits in ${workspace.path} were added to ${preview.goal}, which is being checked again. \`wait ${preview.goal}\` waits for the result.`;
  const text = `Your edits were not added to ${preview.goal}, because ${obstacle}. \`git show ${kept}\` has them.`;
  team.decide('previewSettled', { agent: name, seen: now, footing: null });
  team.decide('note', { to: OPERATOR, text });
  return text;
}

/** Returns the reason if the edits could not be committed to the goal, and null on success. */
async function addToGoal(
  runtime: Runtime,
  agent: string,
  preview: NonNullable<Agent['preview']>,
  now: string,
  message: string,
): Promise<string | null> {
  const { team } = runtime;
  const closed = 'it can no longer be changed';
  const found = findTask(team.state, preview.goal);
  if (!found || !canReopen(team.state, found)) return closed;
  return changingGoal(runtime, found, async () => {
    const goal = findTask(team.state, preview.goal);
    if (!goal?.commit || !goal.origin || !goal.base || !canReopen(team.state, goal)) return closed;
    const { tree, conflicts } = await applyChange(team.checkout(), { from: preview.seen, to: now, onto: goal.commit });
    if (conflicts.length > 0) return `it has since changed the same lines in ${nameFiles(conflicts)}`;
    const commit = await commitTree(team.checkout(), tree, [goal.commit], message);
    const settled = { agent, seen: now, footing: { origin: goal.origin, base: goal.base, commit, conflicts: [] } };
    team.rehearse('previewSettled', settled, OPERATOR);
    await placeGoal(team, goal, commit);
    team.decide('previewSettled', settled);
    return null;
  });
}
