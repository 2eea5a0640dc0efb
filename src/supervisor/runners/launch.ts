import { randomBytes } from 'node:crypto';
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { stringify } from 'yaml';
import { authorOf } from '../../engines/all.ts';
import { type Choice, environmentOf, modelOf, programOf } from '../../engines/choice.ts';
import { disabledHooks } from '../../engines/claude/policy.ts';
import { READING_TOOLS } from '../../engines/claude/tools.ts';
import type { Engine, Launch } from '../../engines/engine.ts';
import { accountOf } from '../../engines/environment.ts';
import { Transcript } from '../../engines/transcript.ts';
import { resolveCommit } from '../../git/history.ts';
import { ensureWorktree, switchBranch } from '../../git/worktrees.ts';
import {
  agentNamed,
  approvalOf,
  availableRoles,
  briefProof,
  dutyKind,
  findAgent,
  findTask,
  haltOf,
  openTaskOf,
  permissionsOf,
  syscallsOf,
} from '../../kernel/index.ts';
import { type Agent, OPERATOR } from '../../protocol/agent.ts';
import type { Autonomy } from '../../protocol/autonomy.ts';
import type { Role } from '../../protocol/role.ts';
import { assemblePrompt, identityOf } from '../../roster/prompt.ts';
import { sha256 } from '../../system/digest.ts';
import { ifPresent, insideProject, writeWhole } from '../../system/files.ts';
import { removePlaceholders } from '../../system/placeholders.ts';
import { identify, MARK } from '../../system/processes.ts';
import type { Program } from '../../terminal/pane.ts';
import { lookUpTask } from '../archive.ts';
import { Attacher } from '../attacher.ts';
import { engineFor } from '../engines.ts';
import { dispatchedFrom, environmentFor } from '../environment/environment.ts';
import { settingsVariables } from '../environment/redirect.ts';
import { toolsFolder } from '../environment/tools.ts';
import { hostFor } from '../host.ts';
import { fingerprintOf, onlyTightens } from '../loosening/roles.ts';
import { markOf, type Running, type Runtime } from '../runtime.ts';
import type { Team } from '../team.ts';
import { offerRegistries } from '../worktrees/confinement.ts';
import { makeReady, readyForLaunch, workingFolder } from '../worktrees/ready.ts';
import { keepHooks } from '../worktrees/shared-hooks.ts';
import { changedSettings, downTo } from './changed-settings.ts';
import { beginSelfTest } from './self-test.ts';
import { followGoal, requireFolders, scratchPath, workspaceOf } from './workspace.ts';

const PERMISSION_MODES: Partial<Record<Autonomy, string>> = { auto: 'auto', sandbox: 'acceptEdits' };

const IN_SANDBOX =
  'Your commands run in a sandbox, where git can read the repository but not change it. Ignore the empty dotfiles that the sandbox adds to `git status`.';
const NO_COMMITS = 'The supervisor commits for you. Undo an edit with `git show HEAD:PATH > PATH`.';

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
  if (!agent().workspace?.shared && !(await prepareWorktree(runtime, agent(), engine, signal))) return;
  const folder = join(team.project.state, 'agents', agent().key);
  const owner = { agent: name, task: openTaskOf(team.state, agent()) };
  const env = environmentOf(choice, await environmentFor(team, owner, top));
  const accountFile = join(folder, 'account');
  const account = ifPresent(() => readFileSync(accountFile, 'utf8')) ?? accountOf(env);
  await checkConversation(team, agent(), engine, account === accountOf(env));
  writeWhole(accountFile, accountOf(env));
  if (!(await passesSelfTest(name)) || !needsLaunch(team, agent())) return;
  const permissions = engine.kind === 'claude' ? permissionsOf(team.state, agent()) : null;
  const options = roleOptionsOf(team, agent(), choice, top, permissions?.autonomy);
  if (!options) return;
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
    ...options,
    granted: permissions?.rules,
    ...(permissions?.autonomy === 'sandbox' && {
      sandbox: {
        writable: [toolsFolder(team.project, top), scratchPath(team.project, agent())],
        hosts: permissions.hosts,
      },
      identity: `${options.identity} ${IN_SANDBOX}${agent().access === 'write' ? ` ${NO_COMMITS}` : ''}`,
    }),
    session: agent().session?.id ?? null,
    forkOf: agent().adopted,
    task: task && !task.briefed ? task.id : null,
  });
  // Abandon the launch if the agent has meanwhile been given a goal with a different environment.
  if (!needsLaunch(team, agent()) || agent().environment !== environment) return;
  const running = start(runtime, name, token, prepared.program);
  running.reloaded = engine.reloaded;
  running.permissions = permissions;
  if (permissions?.autonomy === 'sandbox') offerRegistries(team, theirs);
  const prompters = team.features.flatMap(({ prompts }) => prompts?.prompter(team, name) ?? []);
  running.attacher = engine.attaches ? new Attacher(team, name, prompters, running.pane.exited) : null;
  running.engine = prepared.attach(running.pane, hostFor(runtime, name, prompters));
}

function start({ team, panes, running }: Runtime, name: string, token: string, program: Program): Running {
  const pane = panes.start(name, program);
  const started: Running = {
    pane,
    token,
    engine: null,
    attacher: null,
    reloaded: [],
    permissions: null,
    prompts: new Set(),
    progress: null,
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

/** Repairs and sets up an agent's worktree. Returns false if changed engine settings need the operator's approval. */
async function prepareWorktree(runtime: Runtime, agent: Agent, engine: Engine, signal: AbortSignal): Promise<boolean> {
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

type RoleOptions = Pick<
  Launch,
  | 'rolePrompt'
  | 'identity'
  | 'model'
  | 'effort'
  | 'permissionMode'
  | 'tools'
  | 'disallowedTools'
  | 'hooks'
  | 'servers'
  | 'variables'
>;

/** Returns an agent's prompt, tools and servers. Returns null, and asks the operator, if any need approval. */
function roleOptionsOf(
  team: Team,
  agent: Agent,
  choice: Choice,
  top: string,
  autonomy: Autonomy = 'ask',
): RoleOptions | null {
  const { settings, state } = team;
  const role = dutyKind(agent)?.unattended ? confined(settings.roleOf(agent)) : settings.roleOf(agent);
  const {
    hooks = {},
    mcpServers = {},
    permissionMode = PERMISSION_MODES[autonomy] ?? settings.config.permissionMode,
  } = role.powers;
  const member = agent.member && settings.config.members[agent.name];
  // Folders in the config need approval, or a cloned project could claim any of the operator's folders.
  const reach = member?.folder ? { folder: member.folder, extraFolders: member.extraFolders } : {};
  if (!onlyTightens(role.powers) && !isGranted(team, agent, role.name, role.path ?? role.name, role.powers))
    return null;
  if (!isGranted(team, agent, `member ${agent.name}`, null, reach)) return null;
  const unvetted = contentsOf(top, downTo(agent.workspace?.folder, choice.engine.unvetted));
  if (!isGranted(team, agent, choice.engine.kind, Object.keys(unvetted).join(', '), unvetted)) return null;
  let variables: RoleOptions['variables'];
  if (choice.engine.kind === 'claude') {
    const checkout = agent.workspace?.shared ? top : team.project.root;
    const folder = agent.workspace?.folder ?? '';
    const env = environmentOf(choice, dispatchedFrom(team, { agent: agent.name }));
    if (!agent.workspace?.shared) variables = settingsVariables(team.project, top, join(top, folder), env);
    const off = disabledHooks(join(checkout, folder), env);
    if (off && !isGranted(team, agent, 'disabled hooks', off.where, off.shown)) return null;
  }
  const { roles, skills: all } = settings.roster;
  const bound = settings.skills(openTaskOf(state, agent)?.skills ?? []);
  const own = all.filter((skill) => role.skills.includes(skill.name) && !bound.includes(skill));
  const model = agent.model ?? modelOf(choice, role);
  const prompt = assemblePrompt(role, agent, availableRoles(state, roles), { bound: [...bound, ...own], all });
  const added = team.secrets.hide(team.features.map(({ prompts }) => prompts?.system(team)));
  return {
    rolePrompt: [prompt, member && `# Your charter\n\n${member.charter}`, ...added].filter(Boolean).join('\n\n'),
    identity: identityOf(agent, Boolean(openTaskOf(state, agent)?.review)),
    model: model === 'inherit' ? null : model,
    effort: role.effort,
    permissionMode,
    tools: role.tools && [...role.tools, ...agent.servers.map(({ name }) => `mcp__${name}`)],
    disallowedTools: role.disallowedTools,
    hooks,
    variables,
    servers: {
      ...mcpServers,
      ...Object.fromEntries(
        agent.servers.map(({ name, ...server }) => [name, 'url' in server ? { type: 'http', ...server } : server]),
      ),
    },
  };
}

/** Limits a scheduled agent to read-only tools, since a shell, a hook or an MCP server could edit anything. */
function confined(role: Role): Role {
  return { ...role, powers: {}, tools: READING_TOOLS.filter((tool) => role.tools?.includes(tool) ?? true) };
}

/** Reads files to show the operator. For `.env`, returns only the variable names and a hash, to hide secrets. */
function contentsOf(folder: string, files: string[]): Record<string, string> {
  const shown = (file: string, text: string): string =>
    file.endsWith('.env')
      ? `${text.match(/(?<=^\s*(export )?)[A-Z_]\w*(?=\s*=\s*[^=\s])/gm)?.join(', ') ?? ''} (${sha256(text)})`
      : text;
  return Object.fromEntries(
    files.flatMap((file) => {
      const text = ifPresent(() => readFileSync(insideProject(folder, join(folder, file)), 'utf8'));
      return text === null ? [] : [[file, shown(file, text)]];
    }),
  );
}

function isGranted(team: Team, agent: Agent, holder: string, file: string | null, powers: object): boolean {
  const fingerprint = fingerprintOf(holder, powers);
  if (Object.keys(powers).length === 0 || approvalOf(team.state, fingerprint)) return true;
  team.decide('powersClaimed', { agent: agent.name, fingerprint, file, powers: stringify(powers) });
  return false;
}
