import { existsSync, mkdirSync, realpathSync } from 'node:fs';
import { join } from 'node:path';
import { fillSubmodules } from '../../git/submodules.ts';
import { dutyKind, openTaskOf, slotOf } from '../../kernel/index.ts';
import type { Agent } from '../../protocol/agent.ts';
import { Refusal } from '../../protocol/refusal.ts';
import { resolveLinks } from '../../system/files.ts';
import { dispatchedFrom } from '../environment/environment.ts';
import type { Runtime } from '../runtime.ts';
import { copyLoadedFiles, writeOuterInstructions } from './loaded-files.ts';
import { untilReady } from './ready.ts';
import { hasOutlived, release } from './release.ts';

/** Comes before an agent's process starts, and so before any model call. */
export async function readyForLaunch(runtime: Runtime, agent: Agent, path: string, signal: AbortSignal): Promise<void> {
  const { team } = runtime;
  // With no shell it has no use for an install or ports, and nobody is there to see what it does with a `.env`.
  if (dutyKind(agent)?.unattended) await fillSubmodules(team.checkout(), team.checkout(path));
  else await untilSetUp(runtime, agent, path, signal);
  await copyLoadedFiles(team.checkout(), team.checkout(path));
  await writeOuterInstructions(team.checkout(), team.project.state, dispatchedFrom(team, { agent: agent.name }));
}

async function untilSetUp(runtime: Runtime, agent: Agent, path: string, signal: AbortSignal): Promise<void> {
  const { team, runs } = runtime;
  const purpose = { name: agent.name, agent: agent.name, task: openTaskOf(team.state, agent), signal };
  const resumed = purpose.task?.briefed === true;
  if (!resumed) await runs.wait('setup', purpose, 'for the tryout', () => !team.state.worktrees.tryout);
  // A teardown of its last life may still be running.
  await runs.inLine({ line: path, kind: 'teardown', room: () => 1 }, purpose, async () => undefined);
  if (hasOutlived(team, agent, slotOf(team.state, path))) await release(runtime, path, purpose);
  await untilReady(runtime, path, { ...purpose, resumed });
}

/** The package's folder, if the worktree's commit has it. */
export function folderIn(path: string, folder: string | undefined): string | undefined {
  return folder && existsSync(join(path, folder)) ? folder : undefined;
}

/** A conversation is resumed by its folder, so one that the work has deleted is made again. */
export function workingFolder(path: string, folder: string | undefined): string {
  if (!folder) return path;
  const cwd = join(path, folder);
  if (resolveLinks(cwd) !== join(realpathSync(path), folder))
    throw new Refusal('outside-project', `${cwd} is a link, where the agent's folder should be. Remove the link.`);
  mkdirSync(cwd, { recursive: true });
  return cwd;
}
