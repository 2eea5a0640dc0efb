import type { Socket } from 'node:net';
import { basename, join } from 'node:path';
import {
  capOf,
  evidenceOf,
  features,
  gatesOf,
  isGoal,
  memberFaults,
  meterOf,
  openTaskOf,
  pendingComments,
  proofOf,
  standingsOf,
  statusOf,
  titleOf,
  unread,
  waitsFor,
} from '../kernel/index.ts';
import { type Agent, OPERATOR } from '../protocol/agent.ts';
import type { Budget, BudgetView, Gauge } from '../protocol/budget.ts';
import type { Role } from '../protocol/role.ts';
import type { Task } from '../protocol/task.ts';
import { headline, shortCommit } from '../protocol/text.ts';
import type { AgentView, Progress, RoleView, TaskView, View } from '../protocol/view.ts';
import { dayOf } from '../protocol/when.ts';
import { isLive } from '../protocol/worktree.ts';
import type { Running, Runtime } from './runtime.ts';
import type { Team } from './team.ts';

export function viewOf(runtime: Runtime): View {
  const { state, project, settings } = runtime.team;
  return {
    project: { name: basename(project.root), root: project.root },
    fault:
      settings.configFault ??
      settings.roster.broken.find(({ path }) => path.includes('.nexus/'))?.fault ??
      memberFaults(state, { config: settings.config, ...runtime.team.rules })[0] ??
      null,
    mode: settings.config.mode ?? null,
    autonomy: state.autonomy ?? null,
    patterns: settings.playbooks.map(({ name, description }) => ({ name, description })),
    classes: Object.entries(settings.routing.classes).map(([name, { description }]) => ({ name, description })),
    seq: state.seq,
    costUsd: state.costUsd,
    budget: budgetView(runtime.team),
    agents: state.agents.map((agent) => agentView(runtime, agent)),
    tasks: state.tasks.map((task) => taskView(runtime.team, task)),
    runs: runtime.runs.all.map(({ decision: _, ...run }) => run),
    decisions: state.decisions,
    notes: unread(state, OPERATOR),
    syscalls: state.syscalls,
    // Show trust scores only for roles that are in use or have a track record, to save space.
    trust: standingsOf(
      state,
      settings.roster.roles,
      state.agents.filter(({ argv }) => !argv).map(({ role }) => role),
    ),
    intuitions: state.intuitions,
    roles: settings.roster.roles.map(roleView),
  };
}

export function taskView(team: Team, task: Task): TaskView {
  const { id, parent, goal, state, agent, role, branch, base, commit, dependsOn, result, verification } = task;
  return {
    id,
    state,
    agent,
    branch,
    title: task.review ? `Review of ${goal} at ${shortCommit(task.review.commit)}` : titleOf(task, 200),
    role,
    parent,
    goal,
    base,
    commit,
    dependsOn,
    result,
    verification,
    evidence: evidenceOf(task),
    proof: proofOf(task)?.verdict ?? null,
    held: task.held ?? [],
    pendingComments: pendingComments(task).length,
    wasSentBack: task.sentBack !== undefined,
    pull: features().flatMap(({ pull }) => pull?.status(team.state, task) ?? [])[0] ?? null,
    landed: task.landed,
    createdAt: task.createdAt,
    mode: task.course?.mode ?? null,
    autonomy: task.course && (task.course.autonomy ?? 'ask'),
    class: task.course?.class ?? null,
    costUsd: task.course?.costUsd ?? null,
    budgetUsd: task.parent ? null : gaugeOf(team, { scope: 'goal', key: id }).capUsd,
    gates: isGoal(task) ? gatesOf(team.state, team.rules, task) : [],
    waitsFor: state === 'queued' ? waitsFor(team.state, task) : null,
    verdict: task.review?.verdict ?? null,
    conclusion: features().flatMap(({ results }) => results?.word(team.state, task) ?? [])[0] ?? null,
  };
}

export function roleView({ name, description, access, source, tier, model }: Role): RoleView {
  return { name, source, description: headline(description, 200), access, tier, model };
}

function agentView({ team, running, runs, remotes }: Runtime, agent: Agent): AgentView {
  const { name, role, parent, task } = agent;
  const own = running.get(name);
  const setup = !own && runs.all.find((run) => run.agent === name && run.kind === 'setup' && isLive(run));
  const waiting = unread(team.state, name);
  const place = agent.process?.place;
  const isCut = place && agent.stopped === null && !remotes.at(agent.workspace?.path)?.link.isUp;
  return {
    name,
    role,
    ...statusOf(team.state, agent),
    ...(setup && { state: 'waiting', note: setup.state === 'waiting' ? setup.note : 'for its setup' }),
    parent,
    task,
    ...(agent.preview && { tries: agent.preview.goal }),
    pid: own?.pane.pid || null,
    ...(place && { place }),
    ...(isCut && { state: 'waiting', note: `for the link to ${place}` }),
    cwd:
      agent.workspace?.shared && !agent.workspace.site
        ? team.project.root
        : agent.workspace && join(agent.workspace.path, agent.workspace.folder ?? ''),
    tool: own?.tool ?? null,
    ...(openTaskOf(team.state, agent)?.state === 'running' && progressOf(team, agent, own)),
    costUsd: agent.costUsd,
    contextPercent: own?.contextPercent ?? agent.contextPercent,
    unread: waiting.length,
    held: own?.engine?.held ? waiting.filter(({ from }) => from === OPERATOR).length : 0,
  };
}

/** The to-do list is kept more up to date than a state note, so the note only fills its gaps. */
function progressOf(team: Team, { name, task }: Agent, own: Running | undefined): Progress {
  const listed = own?.progress?.task === task ? own.progress : null;
  const [noted] = team.features.flatMap(({ progress }) => progress?.(team, name) ?? []);
  const short = (key: keyof Progress): string | null =>
    headline(team.secrets.hide(listed?.[key] ?? noted?.[key] ?? ''), 120) || null;
  return { doing: short('doing'), next: short('next') };
}

function budgetView(team: Team): BudgetView {
  const key = dayOf(Date.now());
  return {
    day: gaugeOf(team, { scope: 'day', key }),
    unasked: team.settings.config.budget.unasked ? gaugeOf(team, { scope: 'unasked', key }) : null,
    windows: team.state.windows.toSorted((one, other) => one.name.localeCompare(other.name)),
  };
}

function gaugeOf({ state, settings }: Team, budget: Budget): Gauge {
  const meter = meterOf(state, budget);
  return { costUsd: meter.usd, capUsd: capOf(state, settings.config, meter).usd };
}

/** The shortest time between view updates, since each update makes a dashboard redo its layout. */
const INTERVAL_MS = 50;

/** Sends a client the whole view, then only the fields that change. A slow client skips to the latest values. */
export function streamView(runtime: Runtime, socket: Socket): void {
  const sent = new Map<string, string>();
  let timer: NodeJS.Timeout | undefined;

  function send(): void {
    timer = undefined;
    if (socket.writableNeedDrain) return;
    const changed = Object.entries(viewOf(runtime)).flatMap(([field, value]) => {
      const json = JSON.stringify(value);
      if (sent.get(field) === json) return [];
      sent.set(field, json);
      return [`"${field}":${json}`];
    });
    if (changed.length > 0) socket.write(`{"type":"view","view":{${changed.join(',')}}}\n`);
  }

  const dispose = runtime.team.changed.add(() => {
    timer ??= setTimeout(send, INTERVAL_MS);
  });
  socket.on('drain', send).once('close', () => {
    dispose();
    clearTimeout(timer);
  });
  send();
}
