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
} from '../../kernel/index.ts';
import { type Agent, OPERATOR } from '../../protocol/agent.ts';
import { Refusal } from '../../protocol/refusal.ts';
import { ifPresent, writeWhole } from '../../system/files.ts';
import { removePlaceholders } from '../../system/placeholders.ts';
import { identify, MARK } from '../../system/processes.ts';
import type { Program } from '../../terminal/pane.ts';
import { lookUpTask } from '../archive.ts';
import { engineFor } from '../engines.ts';
import { dispatchedFrom, environmentFor } from '../environment/environment.ts';
import { RemoteAgent } from '../remote/agent.ts';
import { markOf, type Running, type Runtime } from '../runtime.ts';
import type { Team } from '../team.ts';
import { offerRegistries } from '../worktrees/confinement.ts';
import { makeReady, readyForLaunch } from '../worktrees/ready.ts';
import { keepHooks } from '../worktrees/shared-hooks.ts';
import { changedSettings, downTo } from './changed-settings.ts';
import { agentFolder, describeLaunch, remoteEnvironment } from './describe-launch.ts';
import { connectEngine, keepRunning, newToken } from './running.ts';
import { beginSelfTest } from './self-test.ts';
import { followGoal, requireFolders, workspaceOf } from './workspace.ts';

export function needsLaunch(team: Team, agent: Agent): boolean {
  if (agent.stopped !== null || agent.paused || agent.process || !agent.workspace) return false;
  if (haltOf(team.state, agent)) return false;
  const task = openTaskOf(team.state, agent);
  const awaitsApproval = team.state.decisions.some(
    (decision) => decision.agent === agent.name && decision.subject.type === 'settings',
  );
  return !awaitsApproval && (!task || (task.state === 'running' && task.base !== null && (task.briefed || task.slot)));
}

export async function untilLaunched(team: Team, name: string, signal: AbortSignal): Promise<void> {
  await team.until(() => {
    const agent = findAgent(team.state, name);
    return !agent || agent.process !== null || agent.stopped !== null;
  }, signal);
}

export async function launch(runtime: Runtime, { name }: Agent, signal: AbortSignal): Promise<void> {
  const { team } = runtime;
  const agent = (): Agent => agentNamed(team.state, name);
  const token = newToken(team);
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
  if (!agent().workspace?.shared && !(await prepareWorktree(runtime, agent(), engine, signal))) return;
  const folder = agentFolder(team, agent());
  const remote = runtime.remotes.at(top);
  if (remote && engine.kind !== 'claude')
    throw new Refusal('place-unfit', `${engine.title} cannot run on ${remote.placeName}. Only Claude Code can.`);
  const owner = { agent: name, task: openTaskOf(team.state, agent()) };
  const env = remote
    ? remoteEnvironment(team, top, theirs)
    : environmentOf(choice, await environmentFor(team, owner, top));
  const accountFile = join(folder, 'account');
  const now = remote ? `place ${remote.placeName}` : accountOf(env);
  const account = ifPresent(() => readFileSync(accountFile, 'utf8')) ?? now;
  await checkConversation(team, agent(), engine, account === now);
  writeWhole(accountFile, now);
  if (!(await passesSelfTest(name)) || !needsLaunch(team, agent())) return;
  const there = remote && new RemoteAgent(runtime, remote, folder, token);
  const described = describeLaunch(runtime, agent(), {
    choice,
    program,
    top,
    extraFolders,
    env: there ? env : { ...env, ...own },
    there,
  });
  if (!described) return;
  const prepared = await engine.prepare(described.launch);
  // Abandon the launch if the agent has meanwhile been given a goal with a different environment.
  if (!needsLaunch(team, agent()) || agent().environment !== environment) return;
  const running = start(runtime, name, token, there ?? prepared.program);
  if (described.launch.sandbox) offerRegistries(team, theirs);
  connectEngine(runtime, name, running, { engine, prepared, permissions: described.permissions });
  // The holder's messages are in order, so whatever is typed from here on finds the process there.
  void there?.start(prepared.program, described.launch);
  there?.requests.open();
}

function start(runtime: Runtime, name: string, token: string, program: Program | RemoteAgent): Running {
  const isRemote = program instanceof RemoteAgent;
  const pane = runtime.panes.start(name, isRemote ? program.connect : program);
  const running = keepRunning(runtime, name, token, pane);
  const process = isRemote
    ? { pid: 0, started: program.remote.note.site.name, place: program.remote.placeName }
    : (identify(pane.pid) ?? { pid: pane.pid, started: 'already gone' });
  runtime.team.decide('launched', { agent: name, process });
  return running;
}

/** Repairs and sets up an agent's worktree. Returns false if changed engine settings need the operator's approval. */
async function prepareWorktree(runtime: Runtime, agent: Agent, engine: Engine, signal: AbortSignal): Promise<boolean> {
  const { team } = runtime;
  const worktree = workspaceOf(team, agent);
  const task = findTask(team.state, agent.task);
  const ownBranch = task?.access === 'write' && task.branch;
  const [head, tip] = await Promise.all([
    resolveCommit(team.checkout(), 'HEAD').then((commit) => commit ?? 'HEAD'),
    ownBranch ? resolveCommit(team.checkout(), `refs/heads/${ownBranch}`) : null,
  ]);
  const start = tip ?? task?.base ?? head;
  await ensureWorktree(team.checkout(), worktree.path, start);
  for (const folder of downTo(agent.workspace?.folder, ['', '.claude']))
    removePlaceholders(join(worktree.path, folder));
  if (ownBranch) await switchBranch(worktree, ownBranch, start);
  await followGoal(team, agent);
  await readyForLaunch(runtime, agent, worktree.path, signal);
  const trusted = task?.origin?.snapshot ?? task?.origin?.commit ?? head;
  const changed = await changedSettings(team.checkout(), worktree, trusted, engine.obeyed, agent.workspace?.folder);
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
      text: `${agent.name}'s conversation ${author === engine ? where : `was on ${author.title}`}, so it cannot be resumed. The agent keeps its task and files, in a new conversation.`,
    });
  }
  team.decide('conversationChecked', { agent: agent.name, gone, hasTask });
}
