import * as z from 'zod';

/** What an agent may do: `write` edits its worktree, `plan` hands out work, `read` only reads. */
export const Access = z.enum(['write', 'plan', 'read']);
export type Access = z.infer<typeof Access>;

export const Engine = z.enum(['claude', 'codex', 'gemini'], 'expected an engine: claude, codex or gemini');
export type Engine = z.infer<typeof Engine>;

/** The name of an agent CLI, or of a profile in the operator's config. Whether it exists is checked at dispatch. */
export const EngineName = z
  .string()
  .regex(/^[a-z0-9][a-z0-9_-]{0,39}$/, "expected an engine: claude, codex, gemini, or a profile's name in lower case");

/** A role's name has no leading dash or dot, and no slash or space, so it cannot be an option or a path. */
export const RoleName = z
  .string()
  .regex(
    /^[a-z0-9][a-z0-9_-]{0,63}$/,
    'expected up to 64 lower-case letters, digits, - and _, starting with a letter or digit',
  );

/** A model's name cannot start with a dash, so it cannot be an option. Bedrock ARNs need slashes, and Vertex ids need @. */
export const ModelName = z
  .string()
  .regex(
    /^(?!.*\.\.)[A-Za-z0-9][\w.:@/-]{0,255}(\[\w{1,8}\])?$/,
    'expected an alias such as opus or opus[1m], a model id, or a Bedrock ARN',
  );

export const RoleOverrides = z.record(
  RoleName,
  z.strictObject({
    model: ModelName.optional().describe(
      "Overrides the role's model. `inherit` means your default model in Claude Code.",
    ),
    engine: EngineName.optional().describe(
      "Overrides the role's agent CLI: claude, codex, gemini or one of your profiles.",
    ),
    disabled: z.boolean().optional().describe('If true, the role cannot be given work.'),
  }),
);
export type RoleOverrides = z.infer<typeof RoleOverrides>;

export type Role = {
  name: string;
  description: string;
  access: Access;
  tier: string | null;
  /** The subjects that planners use to route work to this role. */
  domains: string[];
  engine: string;
  /** Null means the user's own default model. */
  model: string | null;
  /** How hard the model thinks, such as `high`. Unset means the user's own setting. */
  effort?: string;
  prompt: string;
  skills: string[];
  /** Null allows all tools. */
  tools: string[] | null;
  disallowedTools: string[];
  /** Settings from the role's file that run commands or widen permissions. The operator must approve them before use. */
  powers: { hooks?: object; mcpServers?: Record<string, object>; permissionMode?: string };
  /** The role's origin. `project` is `.nexus/agents`; `claude-project` and `claude-user` are `.claude/agents`. */
  source: 'built-in' | 'project' | 'claude-project' | 'claude-user' | 'specialist';
  generated: boolean;
  path: string | null;
};

export const BOSS_ROLE = 'cto';
export const WORKER_ROLE = 'elite-engineer';

/** The only role that may edit prompts. */
export const PROMPT_ROLE = 'meta-agent';
/** Instructions for a kind of work, from a `SKILL.md`. Any role can be given a skill for one task. */
export type Skill = {
  name: string;
  description: string;
  text: string;
  folder: string;
  source: 'built-in' | 'project' | 'claude-project' | 'claude-user';
};
