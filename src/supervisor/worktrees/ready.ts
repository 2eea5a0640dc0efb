import { existsSync, mkdirSync, realpathSync } from 'node:fs';
import { join } from 'node:path';
import { copiedInto, copyIncluded, includedFiles } from '../../git/private-files.ts';
import { fillSubmodules } from '../../git/submodules.ts';
import {
  approvalOf,
  commandsOf,
  dutyKind,
  findTask,
  openTaskOf,
  placeOfAgent,
  placeOfGoal,
  setupDecision,
  slotOf,
} from '../../kernel/index.ts';
import { HolderLost } from '../../places/link.ts';
import type { Agent } from '../../protocol/agent.ts';
import type { Decision } from '../../protocol/decision.ts';
import { messageOf, Refusal } from '../../protocol/refusal.ts';
import { headline } from '../../protocol/text.ts';
import { resolveLinks } from '../../system/files.ts';
import { dispatchedFrom, environmentKey } from '../environment/environment.ts';
import { prepareRemote } from '../remote/prepare.ts';
import type { Runtime } from '../runtime.ts';
import { learnIncluded } from '../screening/included.ts';
import type { Team } from '../team.ts';
import { stampOf } from './artifacts.ts';
import { copyLoadedFiles, writeOuterInstructions } from './loaded-files.ts';
import { hasOutlived, release } from './release.ts';
import type { Purpose, Run } from './run.ts';
import { namesOf, recipeOf, SetupFailure, setUp } from './setup.ts';
import { slotEnvironment, takeSlot } from './slots.ts';

/** `resumed` means that the agent is mid-task. Do not reinstall then, since package.json may be half edited. */
type Request = Purpose & { resumed?: boolean };

/** Identifies a failure that happens while copying files, before the setup's cache key is known. */
const FILES = 'files';

class KnownFailure extends Error {}

/** Sets up a worktree and returns its port variables. On failure it throws, instead of asking the operator. */
export async function makeReady(runtime: Runtime, path: string, request: Request): Promise<Record<string, string>> {
  const { team } = runtime;
  await takeSlot(team, path);
  const unapproved = awaitingApproval(team);
  if (unapproved)
    throw new Refusal(
      'not-approved',
      `\`${headline(unapproved.command)}\` runs only once you approve it. To do so, run \`nexus-tui init --${unapproved.kind} CMD\`.`,
    );
  await prepare(runtime, path, request, () => undefined);
  return slotEnvironment(team, path);
}

/** Sets up a worktree, asking the operator about failures. Returns false if they skip the setup. */
export async function untilReady(runtime: Runtime, path: string, request: Request): Promise<boolean> {
  const { team, runs } = runtime;
  await takeSlot(team, path);
  for (;;) {
    await runs.wait('setup', request, 'for your approval', () => !awaitingApproval(team));
    let key = FILES;
    const isSkipped = (): boolean => team.state.worktrees.skipped.includes(key);
    const report = (error: unknown): void => {
      const { reason, output } = error instanceof SetupFailure ? error : { reason: messageOf(error), output: '' };
      if (!isSkipped()) team.decide('setupFailed', { key, name: request.name, reason, output });
    };
    try {
      return await prepare(runtime, path, request, (found, failure) => {
        key = found;
        if (failure) report(failure);
        if (isSkipped() || setupDecision(team.state, key)) throw new KnownFailure();
      });
    } catch (error) {
      request.signal.throwIfAborted();
      if (error instanceof HolderLost) throw error;
      if (!(error instanceof KnownFailure)) report(error);
    }
    await awaitDecision(runtime, key, request);
    if (isSkipped()) return false;
  }
}

/** Copies `.worktreeinclude` files and runs the setup. False means the setup was declined. */
async function prepare(
  runtime: Runtime,
  path: string,
  request: Request,
  consult: (key: string, failure?: unknown) => void,
): Promise<boolean> {
  const { team } = runtime;
  const remote = runtime.remotes.at(path);
  if (remote) return prepareRemote(runtime, remote, { ...request, command: setupFor(team, request) }, consult);
  const worktree = team.checkout(path);
  await fillSubmodules(team.checkout(), worktree);
  const listed = await includedFiles(team.checkout());
  await learnIncluded(team);
  await copyIncluded(team.checkout(), worktree, listed);
  const config = { ...team.hiddenConfig, setup: setupFor(team, request) };
  const command = config.setup;
  if (!command) return true;
  if (!approvalOf(team.state, command)) return false;
  const had = stampOf(worktree);
  if (had && request.resumed) return true;
  const included = copiedInto(worktree, listed);
  const recipe = await recipeOf(worktree, config, included, environmentKey(team, request));
  if (had && namesOf(recipe).includes(had)) return true;
  await setUp(runtime, { worktree, command, recipe, included, purpose: request }, (failure) =>
    consult(recipe.key, failure),
  );
  return true;
}

export function setupFor({ state, hiddenConfig }: Team, { task }: Pick<Purpose, 'task'>): string | undefined {
  return (task ? commandsOf(state, task, hiddenConfig) : hiddenConfig).setup;
}

/** Returns the setup or teardown command if it is not yet approved. A setup must not run until both are approved. */
function awaitingApproval(team: Team): { kind: string; command: string } | undefined {
  const config = team.hiddenConfig;
  for (const kind of ['setup', 'teardown'] as const) {
    const command = config[kind];
    if (command && approvalOf(team.state, command) === undefined) return { kind, command };
  }
  return undefined;
}

export function failureOf({ state }: Team, run: Run): Decision | undefined {
  return state.decisions.find(({ id }) => id === run.decision);
}

/** Waits for the operator's answer about a failed setup. Withdraws the question once no worktree is waiting for it. */
async function awaitDecision({ team, runs }: Runtime, key: string, purpose: Purpose): Promise<void> {
  const id = setupDecision(team.state, key)?.id;
  if (!id) return;
  try {
    await runs.wait('setup', purpose, `for your answer to ${id}`, () => setupDecision(team.state, key)?.id !== id, id);
  } finally {
    if (!runs.all.some((run) => run.decision === id)) team.decide('promptClosed', { id });
  }
}

export async function readyForLaunch(runtime: Runtime, agent: Agent, path: string, signal: AbortSignal): Promise<void> {
  const { team } = runtime;
  const task = findTask(team.state, agent.task);
  const place = placeOfGoal(team.state, task);
  const purpose = { name: agent.name, agent: agent.name, task, signal };
  if (place && placeOfAgent(team.state, agent)) {
    await runtime.remotes.open(path, place.name, 'agent', purpose);
    await untilReady(runtime, path, purpose);
    return;
  }
  // The setup of a goal that runs elsewhere does not run here, even for its boss.
  if (place) await runtime.remotes.requireWorking(place.name, purpose);
  // An unattended agent has no shell, so skip the setup. Do not give it files such as `.env` either.
  else if (dutyKind(agent)?.unattended) await fillSubmodules(team.checkout(), team.checkout(path));
  else await untilSetUp(runtime, agent, path, signal);
  await copyLoadedFiles(team.checkout(), team.checkout(path));
  await writeOuterInstructions(team.checkout(), team.project.state, dispatchedFrom(team, { agent: agent.name }));
}

async function untilSetUp(runtime: Runtime, agent: Agent, path: string, signal: AbortSignal): Promise<void> {
  const { team, runs } = runtime;
  const purpose = { name: agent.name, agent: agent.name, task: openTaskOf(team.state, agent), signal };
  const resumed = purpose.task?.briefed === true;
  if (!resumed) await runs.wait('setup', purpose, 'for the tryout', () => !team.state.worktrees.tryout);
  // Wait for any teardown that is still running from this worktree's previous use.
  await runs.inLine({ lane: path, kind: 'teardown' }, purpose, async () => undefined);
  if (hasOutlived(team, agent, slotOf(team.state, path))) await release(runtime, path, purpose);
  await untilReady(runtime, path, { ...purpose, resumed });
}

export function folderIn(path: string, folder: string | undefined): string | undefined {
  return folder && existsSync(join(path, folder)) ? folder : undefined;
}

/** Returns the agent's folder, recreating it if deleted, since Claude Code needs it to resume. */
export function workingFolder(path: string, folder: string | undefined): string {
  if (!folder) return path;
  const cwd = join(path, folder);
  if (resolveLinks(cwd) !== join(realpathSync(path), folder))
    throw new Refusal('outside-project', `${cwd} should be the agent's folder, but is a symlink. Remove the link.`);
  mkdirSync(cwd, { recursive: true });
  return cwd;
}
