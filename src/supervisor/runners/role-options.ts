import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { stringify } from 'yaml';
import { type Choice, environmentOf, modelOf } from '../../engines/choice.ts';
import { disabledHooks } from '../../engines/claude/policy.ts';
import { READING_TOOLS } from '../../engines/claude/tools.ts';
import type { Launch } from '../../engines/engine.ts';
import { approvalOf, availableRoles, dutyKind, openTaskOf } from '../../kernel/index.ts';
import type { Agent } from '../../protocol/agent.ts';
import type { Autonomy } from '../../protocol/autonomy.ts';
import type { Role } from '../../protocol/role.ts';
import { assemblePrompt, identityOf } from '../../roster/prompt.ts';
import { sha256 } from '../../system/digest.ts';
import { ifPresent, insideProject } from '../../system/files.ts';
import { dispatchedFrom } from '../environment/environment.ts';
import { settingsVariables } from '../environment/redirect.ts';
import { fingerprintOf, onlyTightens } from '../loosening/roles.ts';
import type { Team } from '../team.ts';
import { downTo } from './changed-settings.ts';

const PERMISSION_MODES: Partial<Record<Autonomy, string>> = { auto: 'auto', sandbox: 'acceptEdits' };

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
export function roleOptionsOf(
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
