import { existsSync } from 'node:fs';
import { join, relative } from 'node:path';
import { commandsOf, findAgent } from '../../kernel/index.ts';
import { OPERATOR } from '../../protocol/agent.ts';
import { Refusal } from '../../protocol/refusal.ts';
import type { Variables } from '../../store/environment-files.ts';
import { isWithin } from '../../system/files.ts';
import { Jobs } from '../../system/jobs.ts';
import { worktreesFolder } from '../../system/project.ts';
import type { Team } from '../team.ts';
import type { Purpose } from '../worktrees/run.ts';
import { slotEnvironment } from '../worktrees/slots.ts';
import { digestOfEnvironment } from './environments.ts';
import { pythonFor } from './python.ts';
import { pathsIn, realPlace, redirect } from './redirect.ts';
import { sweepTools, withLinkedPrograms, withOwnCargoTarget } from './tools.ts';
import { withWrappers } from './wrappers.ts';

/** Selects stored environment variables by id, task or agent, in that order. The default is the supervisor's own. */
type Owner = Pick<Purpose, 'environment' | 'task' | 'agent'>;

/** Variables that would point git, npm or a shell at another folder. git hooks set some of them. */
const LOCATION_VARIABLES =
  /^(OLDPWD|CLAUDE_PROJECT_DIR|INIT_CWD|npm_(config_local_prefix|package_\w+)|DIRENV_(DIR|FILE|DIFF|WATCHES)|GIT_(DIR|WORK_TREE|COMMON_DIR|INDEX_FILE|NAMESPACE|PREFIX|OBJECT_DIRECTORY|ALTERNATE_OBJECT_DIRECTORIES|QUARANTINE_PATH|IMPLICIT_WORK_TREE|GRAFT_FILE|SHALLOW_FILE))$/;

const sweeps = new Jobs();

/**
 * Builds the variables for a process in the checkout at `path`. They are those of the shell that
 * started the goal, with paths redirected to that checkout, plus the checkout's ports.
 */
export async function environmentFor(team: Team, owner: Owner, path: string): Promise<Variables> {
  const theirs = Object.fromEntries(
    Object.entries(dispatchedFrom(team, owner)).filter(([name]) => !LOCATION_VARIABLES.test(name)),
  );
  const isWorktree = isWithin(path, worktreesFolder(team.project.state));
  const variables = isWorktree ? await redirectedTo(team, owner, theirs, path) : theirs;
  team.secrets.addFrom(variables);
  return { ...variables, PWD: path, ...slotEnvironment(team, path) };
}

/** Returns the operator's environment with no paths redirected, so agents cannot put a fake `claude` on its PATH. */
export function dispatchedFrom(team: Team, { environment, task, agent }: Owner): Variables {
  const id = environment ?? (task ?? findAgent(team.state, agent ?? ''))?.environment;
  const variables = team.environments.find(id);
  if (variables) return variables;
  const text = `The environment that ${task?.goal ?? agent ?? 'the tryout'} was started from is no longer stored, so it runs with the supervisor's environment and account.`;
  team.decide('noteOnce', { to: OPERATOR, text });
  return team.env;
}

export function environmentKey(team: Team, owner: Owner): string {
  return digestOfEnvironment(dispatchedFrom(team, owner));
}

async function redirectedTo(team: Team, { task }: Owner, theirs: Variables, path: string): Promise<Variables> {
  const { root, state } = team.project;
  const { setup } = task ? commandsOf(team.state, task, team.hiddenConfig) : team.hiddenConfig;
  await sweeps.queue(state, () => sweepTools(team.project));
  const python = await pythonFor(team, theirs, path, Boolean(setup));
  // A repository at $HOME also holds untracked programs, which worktrees lack. In that case,
  // redirect a path only if it exists in the worktree.
  const onlyIfThere = isWithin(realPlace(theirs.HOME ?? '/'), root);
  const moves = [...(python?.moves ?? []), { from: state, to: state }, { from: root, to: path, onlyIfThere }];
  const moved = withOwnCargoTarget(team.project, path, redirect(theirs, moves));
  const variables = python ? python.finish(moved) : moved;
  if (!variables.PATH) return variables;
  const PATH = onlyIfThere ? variables.PATH : await withLinkedPrograms(team.project, path, variables.PATH);
  return withWrappers(team.project, path, { ...variables, PATH });
}

/** Refuses a check that names a path in the operator's checkout: it would test the wrong files. */
export function requireOwnCheckout({ project }: Team, command: string, path: string): void {
  const named = (command.match(pathsIn([project.root])) ?? []).map(realPlace).find((place) => {
    const inside = relative(project.root, place);
    // A check command may name the operator's venv or dotfiles, since those are not the source code under test.
    const isSource =
      isWithin(place, project.root) && !isWithin(place, project.state) && !/^(\.|venv(\/|$))/.test(inside);
    return isSource && existsSync(join(path, inside));
  });
  if (!named) return;
  throw new Refusal(
    'check-names-checkout',
    `The check names ${named}, which is in your own checkout, so it would not test the agent's work. Checks run at the top of a worktree: write ./${relative(project.root, named)} instead, and save the command with \`nexus-tui init --check CMD\`.`,
  );
}
