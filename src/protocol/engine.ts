import * as z from 'zod';
import { Engine, EngineName, ModelName } from './role.ts';

/** Features that an agent may need, but that not every agent CLI (engine) supports. */
export const NEEDS = {
  tools: "hold an agent to its role's tools or disallowedTools",
  hooks: "run a role's hooks",
  servers: 'give an agent MCP servers of its own',
  permissionMode: 'hold an agent to a permissionMode',
  adoption: 'carry on from a Claude Code conversation',
};
export type Need = keyof typeof NEEDS;

const rate = z.number().nonnegative();

export const Prices = z.strictObject({ input: rate, cached: rate, output: rate });
export type Prices = z.infer<typeof Prices>;

/** If the variables are invalid, they are replaced with null, so that the error message cannot quote an API key. */
const Variables = z
  .record(
    z.string().regex(/^[A-Za-z_]\w*$/),
    z.union([z.string().regex(/^[^\0]*$/), z.number(), z.boolean(), z.null()]),
  )
  .nullable()
  .catch(null);

export const Profile = z.strictObject({
  engine: Engine.optional().describe('The agent CLI to run. Optional if the profile is named claude, codex or gemini.'),
  program: z
    .string()
    .trim()
    .regex(/^(~?\/.+|[^/\s]+)$/, 'expected an absolute path, or a name on PATH, with no arguments')
    .optional()
    .describe('The executable to run instead of the default: a path, or a name on PATH.'),
  model: ModelName.optional().describe("Replaces each role's model."),
  env: Variables.optional().describe(
    'Environment variables for agents that use this profile. Null unsets a variable. Values are never recorded.',
  ),
  prices: Prices.optional().describe('For Codex and Gemini CLI: the price in dollars per million tokens.'),
});
export type Profile = z.infer<typeof Profile>;

/** Named profiles for agent CLIs. A profile can run any program, so a project's config may not define one. */
export const EnginesConfig = z.object({
  engines: z
    .record(EngineName, Profile)
    .superRefine((profiles, context) => {
      for (const [name, profile] of Object.entries(profiles)) {
        const message = faultOf(name, profile);
        if (message) context.addIssue({ code: 'custom', path: [name], message, input: name });
      }
    })
    .default({})
    .describe('Engine profiles, by name.'),
});

function faultOf(name: string, { engine, env, prices }: Profile): string | null {
  const own = Engine.safeParse(name).data;
  if (!own && !engine) return `has no engine; expected one of ${Engine.options.join(', ')}`;
  if (own && engine && engine !== own) return `runs ${engine} but has the name of another engine; rename the profile`;
  if (env === null) return 'has an env that is not valid; expected {"NAME": "value"}';
  return prices && (own ?? engine) === 'claude' ? 'has prices, but Claude Code reports its own; leave them out' : null;
}
