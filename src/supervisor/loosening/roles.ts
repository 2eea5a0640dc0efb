import { stringify } from 'yaml';
import type { Power } from '../../kernel/index.ts';
import type { Config } from '../../protocol/config.ts';
import { Engine, type Role, type RoleOverrides } from '../../protocol/role.ts';
import type { LoadedRoster } from '../../roster/roster.ts';
import { type Allows, digestOf } from './allows.ts';

type Runs = Pick<Role, 'model' | 'engine'>;

/** By price. The operator's own default counts as the middle one, and a model that is not known as dearer than all. */
const MODELS = ['haiku', 'sonnet', 'opus'];

/** A new role may cost as much as the dearest built-in ones. */
const NEW_ROLE: Runs = { model: 'opus', engine: 'claude' };

/** The roster without what is not allowed of the project's role files. */
export function allowedRoster(
  loaded: LoadedRoster,
  builtIn: Role[],
  reviewers: string[],
  allows: Allows,
): LoadedRoster {
  // A broken file takes its role off the roster, which for a reviewer is as good as disabling it.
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
    if (source === 'project')
      return allowedRole(
        role,
        builtIn.find((each) => each.name === name),
        reviewers,
        allows,
      );
    if (source !== 'claude-project') return role;
    // Plain `claude` obeys its model too, but `engine` is our key.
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

/** `builtIn` is the role that it replaces. */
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
  const { model = builtIn?.model ?? null, engine = builtIn?.engine ?? NEW_ROLE.engine } = allowedRuns(
    { name, key, file: `${path}` },
    role,
    builtIn ?? NEW_ROLE,
    allows,
  );
  const isHeld = isWider && !allows({ key: `${key}.access`, value: digestOf(access), line });
  return { ...role, model, engine, access: isHeld ? builtIn.access : access };
}

/** The config's `roles`, without what is not allowed of them. */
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
    const runs = allowedRuns(
      { name, key, file: key },
      { model: model === 'inherit' ? null : model, engine },
      role,
      allows,
    );
    return [name, { model: runs.model === null ? 'inherit' : runs.model, engine: runs.engine }];
  });
  return Object.fromEntries(entries);
}

/** What is asked about before an agent of that role, or that member, is launched. */
export function powersIn(roles: Role[], members: Config['members']): Power[] {
  const ofRoles = roles
    .filter(({ source, powers }) => source === 'project' && !onlyTightens(powers))
    .map(({ name, path, powers }) => ({
      fingerprint: fingerprintOf(name, powers),
      line: `${path} can run commands and grant permissions unasked:\n${stringify(powers)}`,
    }));
  const ofMembers = Object.entries(members).flatMap(([name, { folder, extraFolders }]) => {
    if (!folder) return [];
    const line = `members.${name} edits ${[folder, ...extraFolders].join(', ')} in place, with no worktree and no landing`;
    return { fingerprint: fingerprintOf(`member ${name}`, { folder, extraFolders }), line };
  });
  return [...ofRoles, ...ofMembers];
}

/** No hooks or servers, and no mode in which an agent does more unasked. */
export function onlyTightens({ permissionMode = 'default', ...rest }: Role['powers']): boolean {
  return Object.keys(rest).length === 0 && ['default', 'manual', 'plan', 'dontAsk'].includes(permissionMode);
}

export function fingerprintOf(holder: string, powers: object): string {
  return `role ${digestOf([holder, powers])}`;
}

/** Leaves out a dearer model and another engine, unless they are allowed. */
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
      // A profile may be there to keep the work off the network, which the default would not.
      ...(!Engine.safeParse(engine).success && { holdsRole: name }),
    });
  return { ...(isModelAllowed && { model }), ...(isEngineAllowed && { engine }) };
}

function priceOf(model: string | null): number {
  const rank = MODELS.findIndex((family) => (model ?? 'sonnet').includes(family));
  // A longer context, as in `opus[1m]`, costs more.
  return rank < 0 ? MODELS.length : rank + (model?.endsWith(']') ? 0.5 : 0);
}
