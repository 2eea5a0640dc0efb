import { rolesFor } from '../../kernel/agents/create.ts';
import { approvalOf, CHECK_WARNING } from '../../kernel/decisions/approvals.ts';
import { standings } from '../../kernel/trust/standings.ts';
import { OPERATOR } from '../../protocol/agent.ts';
import type { Status } from '../../protocol/answers.ts';
import { commandList } from '../../protocol/commands.ts';
import { MAX_AGENTS, MAX_DEPTH } from '../../protocol/limits.ts';
import { Refusal } from '../../protocol/refusal.ts';
import { headline, visible } from '../../protocol/text.ts';
import { VERSION } from '../../protocol/version.ts';
import type { TaskView } from '../../protocol/view.ts';
import { busFolder } from '../../store/bus.ts';
import { initProject } from '../../store/config-file.ts';
import { suggestCheck } from '../suggest-check.ts';
import type { Team } from '../team.ts';
import { roleView, viewOf } from '../view.ts';
import type { Handlers } from './handler.ts';
import { dollars, table } from './table.ts';

export const PROJECT_COMMANDS: Handlers<'init' | 'up' | 'status' | 'roles' | 'capabilities'> = {
  init({ team }, { check }) {
    const path = saveCheck(team, check?.trim());
    return { data: { path }, text: `${path} is ready. ${checkText(team)}` };
  },

  up({ team }) {
    requireValidConfig(team);
    return {
      data: { pid: process.pid },
      text: `The supervisor of ${team.project.root} is running (pid ${process.pid}).`,
    };
  },

  status(runtime, { short }) {
    const { project } = runtime.team;
    const { agents, tasks, decisions, notes, costUsd, fault, seq } = viewOf(runtime);
    const data = {
      supervisor: { pid: process.pid, version: VERSION },
      paths: { project: project.root, state: project.state, bus: busFolder(project.state) },
      agents,
      tasks,
      needsYou: decisions.length + notes.length,
      costUsd,
      fault,
      seq,
    };
    return { data, text: short ? oneLine(data) : statusText(data, decisions.length, notes.length) };
  },

  roles({ team: { settings } }) {
    settings.reloadRoles();
    const rows = settings.roles.map(({ name, access, source, description }) => [
      name,
      access,
      source,
      headline(description, 80),
    ]);
    return {
      data: settings.roles.map(roleView),
      text: [table(['ROLE', 'ACCESS', 'SOURCE', 'FOR'], rows, ''), ...settings.roleFaults].join('\n'),
    };
  },

  capabilities({ team: { state, settings } }, _input, { caller }) {
    const syscalls = commandList()
      .filter(({ callers }) => callers !== (caller === OPERATOR ? 'agent' : 'operator'))
      .map(({ name }) => name);
    const roles = rolesFor(state, caller, settings.roles);
    const weights = new Map(standings(state, roles).map(({ role, weight }) => [role, weight.toFixed(2)]));
    const text = [
      `You are ${caller}. You can call ${syscalls.join(', ')}.`,
      'You can dispatch these roles:',
      ...roles.map(
        ({ name, access, description }) =>
          `- ${name} (${access}, trust ${weights.get(name)}): ${headline(description, 300)}`,
      ),
      `Limits: ${settings.config.maxWorking} tasks at work at once (more are queued), ${MAX_AGENTS} agents, ${MAX_DEPTH} levels of dispatch, 256 KB a message.`,
    ].join('\n');
    return { data: { syscalls, roles: roles.map(roleView) }, text };
  },
};

/** Writes the project's check, which the operator's giving it approves. */
export function saveCheck(team: Team, check: string | undefined): string {
  const path = initProject(team.project.root, check);
  if (check) team.decide('approve', { text: check, approved: true }, OPERATOR);
  team.reloadConfig();
  requireValidConfig(team);
  return path;
}

export function requireValidConfig({ settings }: Team): void {
  if (settings.configFault) throw new Refusal(settings.configFault);
}

export function taskState({ state, verification, landed }: TaskView): string {
  if (landed) return 'done, landed';
  return state === 'done' && verification ? `done, ${verification === 'passed' ? 'verified' : verification}` : state;
}

function checkText({ project, settings, secrets, state }: Team): string {
  const check = secrets.hide(settings.config.check);
  if (!check) {
    const guess = suggestCheck(project.root);
    return `There is no check, so work is shown as unverified. Set one with \`nexus-tui init --check ${guess ? `'${guess}'` : 'CMD'}\`.`;
  }
  return approvalOf(state, check)
    ? `Work is checked with \`${visible(check)}\`. ${CHECK_WARNING}`
    : `Its check, \`${visible(check)}\`, runs only once you approve it, as \`nexus-tui init --check CMD\` does.`;
}

function oneLine({ agents, needsYou, costUsd }: Status): string {
  const working = agents.filter(({ state }) => state === 'working').length;
  return [`${working} working`, ...(needsYou > 0 ? [`${needsYou} needs you`] : []), dollars(costUsd)].join(' · ');
}

function statusText(status: Status, decisions: number, notes: number): string {
  const agents = status.agents.map(({ name, role, state, note, tool, task, costUsd, contextPercent, held }) => {
    const doing = [tool ?? note, held > 0 && `${held} held`].filter(Boolean).join(', ');
    return [
      name,
      role,
      state,
      task ?? '',
      dollars(costUsd),
      contextPercent === null ? '' : `${Math.round(contextPercent)}%`,
      headline(doing, 100),
    ];
  });
  const tasks = status.tasks.map((task) => [
    task.id,
    taskState(task),
    task.agent,
    task.parent ?? '',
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
    table(['TASK', 'STATE', 'AGENT', 'PARENT', 'TITLE'], tasks, ''),
    decisions > 0 && `Waiting for the operator: ${decisions} in \`decisions\`.`,
    notes > 0 && `Unread by the operator: ${notes} in \`inbox\`.`,
  ]
    .filter(Boolean)
    .join('\n\n');
}
