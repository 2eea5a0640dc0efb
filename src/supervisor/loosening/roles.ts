import { stringify } from 'yaml';
import type { Power } from '../../kernel/index.ts';
import type { Config } from '../../protocol/config.ts';
import { Engine, type Role, type RoleOverrides } from '../../protocol/role.ts';
import type { LoadedRoster } from '../../roster/roster.ts';
import { type Allows, digestOf } from './allows.ts';

type Runs = Pick<Role, 'model' | 'engine'>;

/** Model families, cheapest first. An unset model ranks as sonnet, and an unknown model as the most expensive. */
const MODELS = ['haiku', 'sonnet', 'opus'];

/** A new role needs no approval for this engine, or for this model or a cheaper one. */
const NEW_ROLE: Runs = { model: 'opus', engine: 'claude' };

/** Returns the roles, ignoring whatever in the project's role files still needs approval. */
export function allowedRoster(
  loaded: LoadedRoster,
  builtIn: Role[],
  reviewers: string[],
  allows: Allows,
): LoadedRoster {
  // If a reviewer's role file is broken, use the built-in role, so that reviews still happen.
  const restored = builtIn.filter(({ name }) => {
    const line = `A broken file in .nexus/agents/ takes the reviewer ${name} off the roster`;
    return (
      loaded.withheld.includes(name) &&
      reviewers.includes(name) &&
      !allows({ key: `agents.${name}`, value: 'broken', line })
    );
  });
  const roles = loaded.roles.map((role) => {
    const { name, source, path } = role;
    const replaced = builtIn.find((each) => each.name === name);
    if (source === 'project') return allowedRole(role, replaced, reviewers, allows);
    if (source !== 'claude-project') return role;
    // For a role in `.claude/`, only the engine needs approval: plain `claude` would use the role's model anyway.
    const where = { name, key: `agents.${name}`, file: `${path}` };
    return {
      ...role,
      engine: allowedRuns(where, { ...role, model: null }, NEW_ROLE, allows).engine ?? NEW_ROLE.engine,
    };
  });
  return {
    ...loaded,
    roles: [...roles, ...restored].sort((a, b) => (a.name < b.name ? -1 : 1)),
    withheld: loaded.withheld.filter((name) => !restored.some((role) => role.name === name)),
  };
}

function allowedRole(role: Role, builtIn: Role | undefined, reviewers: string[], allows: Allows): Role {
  const { name, path, access, prompt, skills, tools, disallowedTools } = role;
  const key = `agents.${name}`;
  if (builtIn && reviewers.includes(name)) {
    const value = digestOf([access, prompt, skills, tools, disallowedTools]);
    const isSame =
      value === digestOf([builtIn.access, builtIn.prompt, builtIn.skills, builtIn.tools, builtIn.disallowedTools]);
    const line = `${path} replaces the reviewer ${name}, whose approval lets goals land`;
    if (!isSame && !allows({ key, value, line })) return builtIn;
  }
  const isWider = builtIn && !reviewers.includes(name) && access !== builtIn.access && access !== 'read';
  const line = `${path} gives ${name} ${access} access, not ${builtIn?.access}`;
  const runs = allowedRuns({ name, key, file: `${path}` }, role, builtIn ?? NEW_ROLE, allows);
  const { model = builtIn?.model ?? null, engine = builtIn?.engine ?? NEW_ROLE.engine } = runs;
  const isHeld = isWider && !allows({ key: `${key}.access`, value: digestOf(access), line });
  return { ...role, model, engine, access: isHeld ? builtIn.access : access };
}

export function allowedOverrides(
  written: RoleOverrides,
  roles: Role[],
  reviewers: string[],
  allows: Allows,
): RoleOverrides {
  const entries = Object.entries(written).map(([name, override]) => {
    const role = roles.find((each) => each.name === name);
    if (!role) return [name, override];
    const key = `roles.${name}`;
    const line = `${key}.disabled is true: ${name} reviews nothing`;
    const disabled =
      override.disabled && (!reviewers.includes(name) || allows({ key: `${key}.disabled`, value: 1, line }));
    if (disabled) return [name, override];
    const { model = role.model, engine = role.engine } = override;
    const wanted = { model: model === 'inherit' ? null : model, engine };
    const runs = allowedRuns({ name, key, file: key }, wanted, role, allows);
    return [name, { model: runs.model === null ? 'inherit' : runs.model, engine: runs.engine }];
  });
  return Object.fromEntries(entries);
}

/** Lists the hooks, MCP servers, permission modes and folders that need operator approval. */
export function powersIn(roles: Role[], members: Config['members']): Power[] {
  const ofRoles = roles
    .filter(({ source, powers }) => source === 'project' && !onlyTightens(powers))
    .map(({ name, path, powers }) => ({
      fingerprint: fingerprintOf(name, powers),
      line: `${path} can run commands and grant permissions without asking you:\n${stringify(powers)}`,
    }));
  const ofMembers = Object.entries(members).flatMap(([name, { folder, extraFolders }]) => {
    if (!folder) return [];
    const line = `members.${name} edits ${[folder, ...extraFolders].join(', ')} in place, with no worktree and no landing`;
    return { fingerprint: fingerprintOf(`member ${name}`, { folder, extraFolders }), line };
  });
  return [...ofRoles, ...ofMembers];
}

/** Whether a role has no hooks, no MCP servers, and no permission mode looser than the default. */
export function onlyTightens({ permissionMode = 'default', ...rest }: Role['powers']): boolean {
  return Object.keys(rest).length === 0 && ['default', 'manual', 'plan', 'dontAsk'].includes(permissionMode);
}

export function fingerprintOf(holder: string, powers: object): string {
  return `role ${digestOf([holder, powers])}`;
}

/** Returns the model and engine, omitting either if it needs approval and does not have it. */
function allowedRuns(
  { name, key, file }: { name: string; key: string; file: string },
  { model, engine }: Runs,
  usual: Runs,
  allows: Allows,
): Partial<Runs> {
  const isModelAllowed =
    model === null ||
    (priceOf(model) <= priceOf(usual.model) && (priceOf(model) < MODELS.length || model === usual.model)) ||
    allows({
      key: `${key}.model`,
      value: digestOf(model),
      line: `${file} runs on the model ${model}, which may cost more`,
    });
  const isEngineAllowed =
    engine === usual.engine ||
    allows({
      key: `${key}.engine`,
      value: digestOf(engine),
      line: `${file} runs on ${engine}, not ${usual.engine}: its work goes to another account or provider`,
      // While a custom engine profile awaits approval, block the role. Falling back to the default
      // engine could send work that was meant for a local model over the network.
      ...(!Engine.safeParse(engine).success && { holdsRole: name }),
    });
  return { ...(isModelAllowed && { model }), ...(isEngineAllowed && { engine }) };
}

function priceOf(model: string | null): number {
  const rank = MODELS.findIndex((family) => (model ?? 'sonnet').includes(family));
  // A longer context window, as in `opus[1m]`, costs more.
  return rank < 0 ? MODELS.length : rank + (model?.endsWith(']') ? 0.5 : 0);
}
