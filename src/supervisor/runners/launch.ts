import { randomBytes } from 'node:crypto';
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { authorOf } from '../../engines/all.ts';
import { environmentOf, programOf } from '../../engines/choice.ts';
import type { Engine } from '../../engines/engine.ts';
import { accountOf } from '../../engines/environment.ts';
import { Transcript } from '../../engines/transcript.ts';
import { resolveCommit } from '../../git/history.ts';
import { ensureWorktree, switchBranch } from '../../git/worktrees.ts';
import {
  agentNamed,
  approvalOf,
  briefProof,
  dutyKind,
  findAgent,
  findTask,
  haltOf,
  openTaskOf,
  syscallsOf,
} from '../../kernel/index.ts';
import { type Agent, OPERATOR } from '../../protocol/agent.ts';
import { ifPresent, writeWhole } from '../../system/files.ts';
import { removePlaceholders } from '../../system/placeholders.ts';
import { identify, MARK } from '../../system/processes.ts';
import type { Program } from '../../terminal/pane.ts';
import { lookUpTask } from '../archive.ts';
import { engineFor } from '../engines.ts';
import { dispatchedFrom, environmentFor } from '../environment/environment.ts';
import { requireFolders } from '../folders.ts';
import { hostFor } from '../host.ts';
import { markOf, type Running, type Runtime } from '../runtime.ts';
import type { Team } from '../team.ts';
import { readyForLaunch, workingFolder } from '../worktrees/agent.ts';
import { makeReady } from '../worktrees/ready.ts';
import { keepHooks } from '../worktrees/shared-hooks.ts';
import { changedSettings, downTo } from './changed-settings.ts';
import { outfitOf } from './outfit.ts';
import { beginSelfTest } from './self-test.ts';
import { followGoal, workspaceOf } from './workspace.ts';

export function needsLaunch(team: Team, agent: Agent): boolean {
  if (agent.stopped !== null || agent.paused || agent.process || !agent.workspace) return false;
  if (haltOf(team.state, agent)) return false;
  const task = openTaskOf(team.state, agent);
  const awaitsApproval = team.state.decisions.some(
    (decision) => decision.agent === agent.name && decision.subject.type === 'settings',
  );
  return !awaitsApproval && (!task || (task.state === 'running' && task.base !== null && (task.briefed || task.slot)));
}

/** Settles once an agent has a process, or will have none. */
export async function untilLaunched(team: Team, name: string, signal: AbortSignal): Promise<void> {
  await team.until(() => {
    const agent = findAgent(team.state, name);
    return !agent || agent.process !== null || agent.stopped !== null;
  }, signal);
}

/** Starts an agent's process, resuming its conversation if it has one. */
export async function launch(runtime: Runtime, { name }: Agent, signal: AbortSignal): Promise<void> {
  const { team } = runtime;
  const agent = (): Agent => agentNamed(team.state, name);
  const token = randomBytes(24).toString('hex');
  team.secrets.add(token, 'token');
  const own = { [MARK]: markOf(team, agent()), NEXUS_TOKEN: token, NEXUS_AGENT: name };
  const { shared, site } = agent().workspace ?? {};
  const [top, ...extraFolders] = shared ? requireFolders(team, site) : ([workspaceOf(team, agent()).path] as const);
  keepHooks(runtime);
  const [file, ...args] = agent().argv ?? [];
  if (file !== undefined) {
    const { preview } = agent();
    const owner = preview ? { task: await lookUpTask(team, preview.goal) } : { agent: name };
    if (preview) await makeReady(runtime, top, { ...owner, name, signal, resumed: true });
    const env = { ...(await environmentFor(team, owner, top)), ...own };
    start(runtime, name, token, { file, args, cwd: top, env });
    return;
  }

  team.settings.reloadRoles();
  const needs = [
    ...(agent().servers.length > 0 ? ['servers' as const] : []),
    ...(dutyKind(agent())?.unattended ? ['tools' as const] : []),
    ...(agent().adopted ? ['adoption' as const] : []),
  ];
  const { environment } = agent();
  const theirs = dispatchedFrom(team, { agent: name });
  const choice = engineFor(team, team.settings.roleOf(agent()), agent().engine, needs, theirs);
  const { engine } = choice;
  const program = await programOf(choice, theirs, team.project.root);
  const passesSelfTest = beginSelfTest(team, engine, program, environmentOf(choice, theirs));
  if (!agent().workspace?.shared && !(await isWorktreeFit(runtime, agent(), engine, signal))) return;
  const folder = join(team.project.state, 'agents', agent().key);
  const env = environmentOf(
    choice,
    await environmentFor(team, { agent: name, task: openTaskOf(team.state, agent()) }, top),
  );
  const accountFile = join(folder, 'account');
  const account = ifPresent(() => readFileSync(accountFile, 'utf8')) ?? accountOf(env);
  await checkConversation(team, agent(), engine, account === accountOf(env));
  writeWhole(accountFile, accountOf(env));
  if (!(await passesSelfTest(name)) || !needsLaunch(team, agent())) return;
  const outfit = outfitOf(team, agent(), choice, top);
  if (!outfit) return;
  const task = openTaskOf(team.state, agent());
  const cwd = workingFolder(top, agent().workspace?.folder);
  const prepared = await engine.prepare({
    program,
    name,
    access: agent().access,
    top,
    cwd,
    extraFolders,
    projectRoot: site ? top : team.project.root,
    folder,
    prices: choice.profile.prices,
    env: { ...env, ...own, PWD: cwd },
    url: runtime.url,
    syscalls: syscallsOf(agent(), team.state).map((command) => command.name),
    ...outfit,
    session: agent().session?.id ?? null,
    forkOf: agent().adopted,
    task: task && !task.briefed ? task.id : null,
  });
  // It may have been given a goal from another shell meanwhile.
  if (!needsLaunch(team, agent()) || agent().environment !== environment) return;
  const running = start(runtime, name, token, prepared.program);
  running.reloaded = engine.reloaded;
  running.engine = prepared.attach(running.pane, hostFor(runtime, name));
}

function start({ team, panes, running }: Runtime, name: string, token: string, program: Program): Running {
  const pane = panes.start(name, program);
  const started: Running = {
    pane,
    token,
    engine: null,
    reloaded: [],
    exit: null,
    tool: null,
    usedTools: false,
    contextPercent: null,
  };
  running.set(name, started);
  team.decide('launched', { agent: name, process: identify(pane.pid) ?? { pid: pane.pid, started: 'already gone' } });
  void pane.exited.then((exit) => {
    started.exit = exit;
    team.changed.tell();
  });
  return started;
}

/** Mends the worktree if it was deleted or the project moved, makes it ready, and holds the launch if an agent changed its settings. */
async function isWorktreeFit(runtime: Runtime, agent: Agent, engine: Engine, signal: AbortSignal): Promise<boolean> {
  const { team } = runtime;
  const worktree = workspaceOf(team, agent);
  const task = findTask(team.state, agent.task);
  const ownBranch = task?.access === 'write' && task.branch;
  const head = (await resolveCommit(team.checkout(), 'HEAD')) ?? 'HEAD';
  const start =
    (ownBranch && (await resolveCommit(team.checkout(), `refs/heads/${ownBranch}`))) || (task?.base ?? head);
  await ensureWorktree(team.checkout(), worktree.path, start);
  for (const folder of downTo(agent.workspace?.folder, ['', '.claude']))
    removePlaceholders(join(worktree.path, folder));
  if (ownBranch) await switchBranch(worktree, ownBranch, start);
  await followGoal(team, agent);
  await readyForLaunch(runtime, agent, worktree.path, signal);
  const changed = await changedSettings(
    team.checkout(),
    worktree,
    task?.origin?.snapshot ?? task?.origin?.commit ?? head,
    engine.obeyed,
    agent.workspace?.folder,
  );
  if (!changed || approvalOf(team.state, changed.fingerprint)) return true;
  team.decide('settingsChanged', { agent: agent.name, ...changed });
  return false;
}

async function checkConversation(team: Team, agent: Agent, engine: Engine, isSameAccount: boolean): Promise<void> {
  if (!agent.session) return;
  const { transcript } = agent.session;
  const task = openTaskOf(team.state, agent);
  const author = authorOf(agent.session);
  const gone = author !== engine || !isSameAccount || !(await engine.isResumable(transcript));
  const hasTask = !gone && task !== undefined && (await new Transcript(transcript).find([briefProof(task)])).length > 0;
  if (gone && (task?.briefed || agent.costUsd > 0)) {
    const where = isSameAccount ? `is gone from ${transcript}` : 'was under another account';
    team.decide('note', {
      to: OPERATOR,
      text: `${agent.name}'s conversation ${author === engine ? where : `was on ${author.title}`}, so it starts a new one with its task and its files.`,
    });
  }
  team.decide('conversationChecked', { agent: agent.name, gone, hasTask });
}
