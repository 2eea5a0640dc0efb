import { existsSync } from 'node:fs';
import { rm } from 'node:fs/promises';
import { basename, join } from 'node:path';
import type { Checkout } from '../../git/git.ts';
import { withoutSlash } from '../../git/paths.ts';
import { approvalOf, findTask, slotOf } from '../../kernel/index.ts';
import { type Agent, OPERATOR } from '../../protocol/agent.ts';
import type { Answer, Data } from '../../protocol/answers.ts';
import type { Input } from '../../protocol/commands.ts';
import { messageOf, Refusal } from '../../protocol/refusal.ts';
import { count, headline } from '../../protocol/text.ts';
import type { WorktreeSlot } from '../../protocol/worktree.ts';
import { REMOTE_STAMP } from '../remote/prepare.ts';
import type { Runtime } from '../runtime.ts';
import type { Team } from '../team.ts';
import { stamp, stampOf, untracked } from './artifacts.ts';
import { preparedPaths } from './prepared.ts';
import { type Purpose, runCommand } from './run.ts';
import { recipeOf } from './setup.ts';
import { keepHooks } from './shared-hooks.ts';
import { arePortsFree } from './slots.ts';

/** Records the last task after which each worktree's ports were scanned for leftover servers. */
const lookedAt = new WeakMap<WorktreeSlot, string>();

/** Runs a worktree's teardown and frees its ports, even if the teardown fails. Safe to repeat. Returns the failure. */
export function release(runtime: Runtime, path: string, purpose: Partial<Purpose> = {}): Promise<string | null> {
  const { team, runs } = runtime;
  const own = {
    ...purpose,
    name: purpose.name ?? basename(path),
    signal: purpose.signal ?? new AbortController().signal,
  };
  return runs.inLine({ lane: path, kind: 'teardown' }, own, async () => {
    if (!slotOf(team.state, path)) return null;
    keepHooks(runtime);
    let failure: string | null = null;
    if (existsSync(path))
      await tearDown(runtime, path, own).catch((error) => {
        own.signal.throwIfAborted();
        failure = `The teardown for ${own.name} failed: ${messageOf(error)}`;
        team.decide('note', { to: OPERATOR, text: failure });
      });
    team.decide('freeSlot', { path });
    return failure;
  });
}

/** Tears down the worktrees of a team that is down. Those of open tasks are set up again when it starts. */
export async function releaseAll(runtime: Runtime, { final }: Input<'teardown'>): Promise<Answer<Data['teardown']>> {
  const { team } = runtime;
  const { state } = team;
  if (!state.down) throw new Refusal('agent-running', 'The team is up, and uses its worktrees. Run `down` first.');
  const ended = final ? await Promise.all(team.features.map(({ uninstall }) => uninstall?.(team) ?? [])) : [];
  const data: Data['teardown'] = [];
  for (const { path } of state.worktrees.slots) {
    const agent = state.agents.find(({ workspace }) => workspace?.path === path)?.name;
    const name = agent ?? basename(path);
    data.push({ name, failure: await release(runtime, path, { name, agent }) });
  }
  const failures = data.flatMap(({ failure }) => failure ?? []);
  return { data, text: [...ended.flat(), `Released ${count(data.length, 'worktree')}.`, ...failures].join('\n') };
}

/** Tears down stopped agents' worktrees, and reports servers left running after a task ends. */
export function releaseSlots(runtime: Runtime): void {
  const { team, jobs } = runtime;
  if (team.state.down) return;
  for (const slot of team.state.worktrees.slots) {
    const { path } = slot;
    const agent = team.state.agents.find(({ workspace }) => workspace?.path === path);
    const isOver = agent
      ? agent.stopped !== null && !agent.process
      : /^a\d+$/.test(basename(path)) || !existsSync(path);
    const purpose = agent && { name: agent.name, agent: agent.name };
    if (isOver && !findTask(team.state, agent?.task ?? null)?.submission)
      jobs.start([path], async (signal) => {
        await release(runtime, path, { ...purpose, signal }).catch((error) => {
          if (!signal.aborted) throw error;
        });
      });
    else if (
      agent?.process &&
      !agent.process.place &&
      agent.task &&
      hasOutlived(team, agent, slot) &&
      lookedAt.get(slot) !== agent.task
    ) {
      lookedAt.set(slot, agent.task);
      jobs.start([`ports ${path}`], async () => {
        const isNeeded = approvedTeardown(team) || !(await arePortsFree(slot.portBase));
        const now = team.state.agents.find(({ key }) => key === agent.key);
        if (isNeeded && now?.stopped === null) team.decide('serversOutlived', { agent: now.name });
      });
    }
  }
}

export function hasOutlived(team: Team, agent: Agent, slot: WorktreeSlot | undefined): boolean {
  return team.state.tasks.some((task) => task.agent === agent.name && slot && (task.endedAt ?? 0) > slot.at);
}

async function tearDown(runtime: Runtime, path: string, purpose: Purpose): Promise<void> {
  const { team } = runtime;
  const worktree = team.checkout(path);
  const command = approvedTeardown(team);
  // Make the setup run again next time if a teardown may undo the setup, or if the setup used the ports being freed.
  const had = stampOf(worktree);
  // What was set up in a pod has gone with it.
  if (had?.startsWith(REMOTE_STAMP) && !runtime.remotes.at(path)?.link.isUp) return;
  if (
    had &&
    !had.startsWith(REMOTE_STAMP) &&
    (command || (await recipeOf(worktree, team.settings.config, [])).usesSlot)
  )
    stamp(worktree, null);
  if (command) {
    const { passed, output } = await runCommand(runtime, { ...purpose, kind: 'teardown', command, path });
    if (!passed) throw new Error(`\`${headline(command, 200)}\`\n\n${output}`);
  }
  const agent = team.state.agents.find(({ workspace }) => workspace?.path === path);
  if (had && agent?.stopped && findTask(team.state, agent.task)?.state === 'done') await dropCopy(team, worktree, had);
}

/** Deletes a finished task's dependencies to save disk space. A later task gets a new copy. */
async function dropCopy(team: Team, worktree: Checkout, name: string): Promise<void> {
  const copied = preparedPaths(team.project, name);
  const paths = (await untracked(worktree)).map(withoutSlash);
  for (const path of paths.filter((own) => copied.includes(own))) {
    stamp(worktree, null);
    await rm(join(worktree.path, path), { recursive: true, force: true });
  }
}

function approvedTeardown(team: Team): string | null {
  const command = team.hiddenConfig.teardown;
  return command && approvalOf(team.state, command) ? command : null;
}
