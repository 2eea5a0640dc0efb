import { hookPath } from '../../git/git-folder.ts';
import { approvalOf, CHECK_WARNING, linkedTeams } from '../../kernel/index.ts';
import { OPERATOR } from '../../protocol/agent.ts';
import type { Status } from '../../protocol/answers.ts';
import { dollars } from '../../protocol/budget.ts';
import type { Decision } from '../../protocol/decision.ts';
import { GoalCommands } from '../../protocol/goal.ts';
import { Refusal } from '../../protocol/refusal.ts';
import { table } from '../../protocol/table.ts';
import { headline, plain, visible } from '../../protocol/text.ts';
import { VERSION } from '../../protocol/version.ts';
import { countWorking, type TaskView } from '../../protocol/view.ts';
import { isLive, runLine } from '../../protocol/worktree.ts';
import { busFolder } from '../../store/bus.ts';
import { initProject, installHook } from '../../store/config-file.ts';
import { suggestCheck } from '../suggest/check.ts';
import type { Team } from '../team.ts';
import { viewOf } from '../view.ts';
import { failureOf } from '../worktrees/ready.ts';
import { TRYOUT } from '../worktrees/run.ts';
import type { Handlers } from './handler.ts';

export const TRYING =
  'Your setup and check commands are being tried in a fresh checkout; `nexus-tui tryout` shows the progress.';

export const PROJECT_COMMANDS: Handlers<'init' | 'up' | 'status' | 'tryout'> = {
  async init({ team }, input) {
    const { check, setup, teardown, taskCheck, gitHook } = input;
    if (Object.values(input).every((value) => value === undefined)) team.decide('reconsiderSettings', null, OPERATOR);
    const path = saveCommands(team, { setup, check, taskCheck, teardown });
    if (setup?.trim()) team.decide('askTryout', null);
    if (gitHook) installHook(await hookPath(team.checkout(), 'pre-commit'));
    return {
      data: { path },
      text: `${path} is ready. ${await checkText(team)}${setupText(team, setup)}${gitHook ? ' The pre-commit hook is installed.' : ''}`,
    };
  },

  up({ team }) {
    requireValidConfig(team);
    return {
      data: { pid: process.pid },
      text: `The supervisor of ${team.project.root} is running (pid ${process.pid}).`,
    };
  },

  async tryout({ team, runs }, { confine }, { hungUp, progress }) {
    requireValidConfig(team);
    const { setup, check } = team.settings.config;
    if (!setup && !check)
      throw new Refusal(
        'no-check',
        'There is nothing to try, because no setup or check command is set. Run `nexus-tui init --setup CMD --check CMD`.',
      );
    const told = new Set(runs.all.filter((run) => !isLive(run)).map(stepOf));
    const outcomes: { passed: boolean; text: string }[] = [];
    const dispose = team.entries.add((entry) => entry.type === 'tryout.ended' && outcomes.push(entry));
    if (confine) team.decide('confineAgain', null);
    team.decide('askTryout', null);
    const outcome = await team.until(() => {
      const own = runs.all.filter((run) => run.name.split(':')[1] === TRYOUT);
      for (const run of own.filter((run) => !told.has(stepOf(run)))) {
        told.add(stepOf(run));
        progress?.(plain(runLine(run)));
      }
      // If the setup failed, return now, so that the operator can answer whether to retry it.
      const [failure] = own.flatMap((run) => failureOf(team, run) ?? []);
      return outcomes[0] ?? (failure && { passed: false, text: failureText(failure) });
    }, hungUp);
    dispose();
    if (!outcome?.passed) throw new Refusal('tryout-failed', outcome?.text ?? 'The tryout is still running.');
    return { data: { passed: true }, text: outcome.text };
  },

  status(runtime, { short }) {
    const { project } = runtime.team;
    const { agents, runs, tasks, decisions, notes, costUsd, budget, fault, seq } = viewOf(runtime);
    const data = {
      supervisor: { pid: process.pid, version: VERSION },
      paths: { project: project.root, state: project.state, bus: busFolder(project.state) },
      agents,
      tasks,
      runs: runs.filter(isLive),
      needsYou: decisions.length,
      unread: notes.length,
      costUsd,
      estimated: budget.windows.length > 0,
      fault,
      teams: linkedTeams(runtime.team.state).map(({ name }) => name),
      health: runtime.team.features.flatMap(({ health }) => health?.(runtime) ?? []),
      seq,
    };
    return { data, text: short ? oneLine(data) : statusText(data, decisions.length, notes.length) };
  },
};

/** Saves commands such as `check` in the config. They count as approved, because the operator chose them. */
export function saveCommands(team: Team, commands: Record<string, string | undefined>): string {
  const given = Object.entries(commands).flatMap(([name, text]) =>
    text === undefined ? [] : [[name, text.trim()] as const],
  );
  const path = initProject(team.project.root, Object.fromEntries(given));
  for (const [, text] of given) if (text) team.decide('approve', { text, approved: true }, OPERATOR);
  team.decide('commandsSet', GoalCommands.parse(Object.fromEntries(given)), OPERATOR);
  team.reloadConfig();
  // Reload even if the file is unchanged, because the approvals have changed.
  team.reloadRoles();
  requireValidConfig(team);
  return path;
}

export function requireValidConfig({ settings }: Team): void {
  if (settings.configFault) throw new Refusal('invalid-config', settings.configFault);
}

export function taskState({ state, verification, landed }: TaskView): string {
  if (landed) return 'done, landed';
  return state === 'done' && verification ? `done, ${verification === 'passed' ? 'verified' : verification}` : state;
}

function setupText({ secrets, settings }: Team, given: string | undefined): string {
  if (given !== undefined) return given.trim() ? ` ${TRYING}` : ' There is no setup.';
  const kept = secrets.hide(settings.config.setup);
  return kept ? ` The setup is still \`${visible(kept)}\`. \`init --setup ''\` removes it.` : '';
}

async function checkText(team: Team): Promise<string> {
  const { settings, secrets, state } = team;
  const check = secrets.hide(settings.config.check);
  if (!check) {
    const guess = await suggestCheck(team.callersCheckout());
    return `There is no check, so work is shown as unverified. Set one with \`nexus-tui init ${guess?.setup ? `--setup '${guess.setup}' ` : ''}--check ${guess ? `'${guess.check}'` : 'CMD'}\`.`;
  }
  return approvalOf(state, check)
    ? `Work is checked with \`${visible(check)}\`. ${CHECK_WARNING}`
    : `The project's check, \`${visible(check)}\`, runs only once you approve it. To do so, run \`nexus-tui init --check CMD\`.`;
}

function oneLine({ agents, needsYou, unread, costUsd, estimated }: Status): string {
  return [
    `${countWorking(agents)} working`,
    ...(needsYou > 0 ? [`${needsYou} needs you`] : []),
    ...(unread > 0 ? [`${unread} unread`] : []),
    `${dollars(costUsd)}${estimated ? ' est.' : ''}`,
  ].join(' · ');
}

function statusText(status: Status, decisions: number, notes: number): string {
  const agents = status.agents.map(
    ({ name, role, state, note, tool, task, costUsd, contextPercent, held, ...said }) => {
      const doing = [
        (state === 'working' && said.doing) || (tool ?? note),
        said.next && `then ${said.next}`,
        held > 0 && `${held} held`,
      ]
        .filter(Boolean)
        .join(', ');
      return [
        name,
        role,
        state,
        task ?? '',
        dollars(costUsd),
        contextPercent === null ? '' : `${Math.round(contextPercent)}%`,
        headline(doing, 100),
      ];
    },
  );
  const tasks = status.tasks.map((task) => [
    task.id,
    taskState(task),
    task.agent,
    task.parent ?? '',
    task.mode ?? '',
    headline(task.title, 60),
  ]);
  return [
    `${status.paths.project} · supervisor ${status.supervisor.pid} · ${oneLine(status)}`,
    status.fault,
    table(
      ['AGENT', 'ROLE', 'STATE', 'TASK', 'COST', 'CONTEXT', 'DOING'],
      agents,
      'No agents yet. `nexus-tui dispatch "…"` gives the team a goal.',
    ),
    table(['TASK', 'STATE', 'AGENT', 'PARENT', 'MODE', 'TITLE'], tasks, ''),
    status.runs.map(runLine).join('\n'),
    decisions > 0 && `Waiting for the operator: ${decisions} in \`decisions\`.`,
    notes > 0 && `Unread by the operator: ${notes} in \`inbox\`.`,
  ]
    .filter(Boolean)
    .join('\n\n');
}

function failureText({ id, subject, text, detail }: Decision): string {
  const remedy =
    subject.type === 'setup'
      ? `\`nexus-tui answer ${id} retry\` runs the setup again, and \`nexus-tui init --setup CMD\` replaces it.`
      : `The tryout goes on after \`nexus-tui answer ${id} yes\` or \`no\`.`;
  return [text, detail, remedy].filter(Boolean).join('\n\n');
}

function stepOf({ id, state }: { id: number; state: string }): string {
  return `${id} ${state}`;
}
