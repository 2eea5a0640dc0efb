import { existsSync } from 'node:fs';
import { join, relative } from 'node:path';
import { inTurn } from '../../git/turns.ts';
import { commandsOf, findAgent } from '../../kernel/index.ts';
import { OPERATOR } from '../../protocol/agent.ts';
import { Refusal } from '../../protocol/refusal.ts';
import type { Variables } from '../../store/environment-files.ts';
import { isWithin } from '../../system/files.ts';
import { worktreesFolder } from '../../system/project.ts';
import type { Team } from '../team.ts';
import type { Purpose } from '../worktrees/runs.ts';
import { slotEnvironment } from '../worktrees/slots.ts';
import { withOwnCargoTarget } from './cargo.ts';
import { digestOfEnvironment } from './environments.ts';
import { withLinkedPrograms } from './linked-programs.ts';
import { pythonFor } from './python.ts';
import { pathsIn, realPlace, redirect } from './redirect.ts';
import { withStandIns } from './stand-ins.ts';
import { sweepTools } from './tools-folder.ts';

/** What says whose environment it is: an id, or else a task, or else an agent. With none it is the supervisor's. */
export type Owner = Pick<Purpose, 'environment' | 'task' | 'agent'>;

/** Each tells git or a shell where it is, in place of its working directory. A hook or an alias of git's has them set. */
const WHEREABOUTS =
  /^(OLDPWD|CLAUDE_PROJECT_DIR|INIT_CWD|npm_(config_local_prefix|package_\w+)|DIRENV_(DIR|FILE|DIFF|WATCHES)|GIT_(DIR|WORK_TREE|COMMON_DIR|INDEX_FILE|NAMESPACE|PREFIX|OBJECT_DIRECTORY|ALTERNATE_OBJECT_DIRECTORIES|QUARANTINE_PATH|IMPLICIT_WORK_TREE|GRAFT_FILE|SHALLOW_FILE))$/;

/**
 * The environment of every agent, setup, check, teardown and `try`: the one that its goal was dispatched from, turned to
 * the checkout whose top is `path`, with that checkout's ports.
 */
export async function environmentFor(team: Team, owner: Owner, path: string): Promise<Variables> {
  const theirs = Object.fromEntries(
    Object.entries(dispatchedFrom(team, owner)).filter(([name]) => !WHEREABOUTS.test(name)),
  );
  const isWorktree = isWithin(path, worktreesFolder(team.project.state));
  const variables = isWorktree ? await turnedTo(team, owner, theirs, path) : theirs;
  team.secrets.addFrom(variables);
  return { ...variables, PWD: path, ...slotEnvironment(team, path) };
}

/** As the operator had it. The engine's own program is looked for in this, so that no agent can supply one. */
export function dispatchedFrom(team: Team, { environment, task, agent }: Owner): Variables {
  const id = environment ?? (task ?? findAgent(team.state, agent ?? ''))?.environment;
  const variables = team.environments.find(id);
  if (variables) return variables;
  const text = `The environment that ${task?.goal ?? agent ?? 'the tryout'} was started from is no longer stored, so it runs in the supervisor's, with that account.`;
  team.decide('noteOnce', { to: OPERATOR, text });
  return team.env;
}

/** For the key of a cache, since what a setup or a check did in one environment says nothing about another. */
export function environmentKey(team: Team, owner: Owner): string {
  return digestOfEnvironment(dispatchedFrom(team, owner));
}

async function turnedTo(team: Team, { task }: Owner, theirs: Variables, path: string): Promise<Variables> {
  const { root, state } = team.project;
  const { setup } = task ? commandsOf(team.state, task, team.hiddenConfig) : team.hiddenConfig;
  await inTurn(team.checkout(), 'tools', () => sweepTools(team.project));
  const python = await pythonFor(team, theirs, path, Boolean(setup));
  // A repository of dotfiles has all the user's programs beneath it, untracked.
  const onlyIfThere = isWithin(realPlace(theirs.HOME ?? '/'), root);
  const moves = [...(python?.moves ?? []), { from: state, to: state }, { from: root, to: path, onlyIfThere }];
  const moved = withOwnCargoTarget(team.project, path, redirect(theirs, moves));
  const variables = python ? python.finish(moved) : moved;
  if (!variables.PATH) return variables;
  const PATH = onlyIfThere ? variables.PATH : await withLinkedPrograms(team.project, path, variables.PATH);
  return withStandIns(team.project, path, { ...variables, PATH });
}

/** A check that names the operator's files by their full path would speak for those, whatever the worktree holds. */
export function requireOwnCheckout({ project }: Team, command: string, path: string): void {
  const named = (command.match(pathsIn([project.root])) ?? []).map(realPlace).find((place) => {
    const inside = relative(project.root, place);
    // A venv or a file of settings is no part of what is checked.
    const isSource =
      isWithin(place, project.root) && !isWithin(place, project.state) && !/^(\.|venv(\/|$))/.test(inside);
    return isSource && existsSync(join(path, inside));
  });
  if (!named) return;
  throw new Refusal(
    'check-names-checkout',
    `The check names ${named}, which is in your own checkout, so it would not see the work that it is to check. It runs at the top of a worktree: write ./${relative(project.root, named)} instead, with \`nexus-tui init --check CMD\`.`,
  );
}
