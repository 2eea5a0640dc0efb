import { copiedInto, copyIncluded, includedFiles } from '../../git/includes.ts';
import { fillSubmodules } from '../../git/submodules.ts';
import { approvalOf, commandsOf, setupDecision } from '../../kernel/index.ts';
import type { Decision } from '../../protocol/decision.ts';
import { messageOf, Refusal } from '../../protocol/refusal.ts';
import { headline } from '../../protocol/text.ts';
import { environmentKey } from '../environment/environment.ts';
import type { Runtime } from '../runtime.ts';
import { learnIncluded } from '../screening/screen.ts';
import type { Team } from '../team.ts';
import { recipeOf } from './recipe.ts';
import type { Purpose, Run } from './runs.ts';
import { namesOf, SetupFailure, setUp } from './setup.ts';
import { slotEnvironment, takeSlot } from './slots.ts';
import { stampOf } from './stamp.ts';

/** `resumed` is for an agent in mid-task, whose half-edited manifest is no reason to install again. */
type Request = Purpose & { resumed?: boolean };

/** What a failure is known by until the recipe has been read. */
const FILES = 'files';

class KnownFailure extends Error {}

/** Makes a worktree ready for someone who is waiting, and gives its slot's variables. Refuses if that fails. */
export async function makeReady(runtime: Runtime, path: string, request: Request): Promise<Record<string, string>> {
  const { team } = runtime;
  await takeSlot(team, path);
  const unruled = awaitingApproval(team);
  if (unruled)
    throw new Refusal(
      'not-approved',
      `\`${headline(unruled.command)}\` runs only once you approve it, as \`nexus-tui init --${unruled.kind} CMD\` does.`,
    );
  await prepare(runtime, path, request, () => undefined);
  return slotEnvironment(team, path);
}

/** Makes a worktree ready, waiting for the operator as long as it takes. False if they chose to do without. */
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
      if (!(error instanceof KnownFailure)) report(error);
    }
    await awaitDecision(runtime, key, request);
    if (isSkipped()) return false;
  }
}

/** False if there is a setup, and the operator declined it. */
async function prepare(
  runtime: Runtime,
  path: string,
  request: Request,
  consult: (key: string, failure?: unknown) => void,
): Promise<boolean> {
  const { team } = runtime;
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

/** The teardown too, so that no setup runs whose undoing is in doubt. */
function awaitingApproval(team: Team): { kind: string; command: string } | undefined {
  const config = team.hiddenConfig;
  for (const kind of ['setup', 'teardown'] as const) {
    const command = config[kind];
    if (command && approvalOf(team.state, command) === undefined) return { kind, command };
  }
  return undefined;
}

/** The decision about a failed setup that this run waits for. */
export function failureOf({ state }: Team, run: Run): Decision | undefined {
  return state.decisions.find(({ id }) => run.note === awaiting(id));
}

function awaiting(id: string): string {
  return `for your answer to ${id}`;
}

/** The last to stop waiting takes the question away. */
async function awaitDecision({ team, runs }: Runtime, key: string, purpose: Purpose): Promise<void> {
  const id = setupDecision(team.state, key)?.id;
  if (!id) return;
  const note = awaiting(id);
  try {
    await runs.wait('setup', purpose, note, () => setupDecision(team.state, key)?.id !== id);
  } finally {
    if (!runs.all.some((run) => run.note === note)) team.decide('promptClosed', { id });
  }
}
