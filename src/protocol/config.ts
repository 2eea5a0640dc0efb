import * as z from 'zod';
import { FEATURE_PROTOCOLS } from '../features/protocol.ts';
import { BudgetConfig } from './budget.ts';
import { FEATURES } from './feature.ts';
import { LANDING_CONFIG } from './landing.ts';
import { MAX_AGENTS } from './limits.ts';
import { MembersConfig } from './member.ts';
import { merge, mergeEach } from './merge.ts';
import { PlaceName } from './place.ts';
import { PROOF_CONFIG } from './proof.ts';
import { RoleOverrides } from './role.ts';
import { Mode } from './routing.ts';
import { BreakersConfig } from './supervision.ts';
import { WORKTREE_CONFIG } from './worktree.ts';

const CORE = {
  check: z.string().trim().min(1).optional().describe('The shell command that tests the project. Exit 0 is a pass.'),
  checkTimeoutSeconds: z.number().positive().max(86_400).default(600).describe('A check that runs longer fails.'),
  ...WORKTREE_CONFIG,
  ...PROOF_CONFIG,
  permissionMode: z
    .enum(['default', 'manual', 'acceptEdits', 'auto', 'dontAsk', 'plan', 'bypassPermissions'])
    .optional()
    .describe("Claude Code's permission mode. If unset, your own default applies."),
  mode: Mode.optional().describe(
    'How much review a goal gets. The default is `balanced`, or `fast` for a goal that you give to a role that is not a planner.',
  ),
  place: PlaceName.optional().describe(
    'The place, from your own config, where goals run unless `--on` says otherwise.',
  ),
  maxWorking: z
    .int()
    .min(1)
    .max(MAX_AGENTS)
    .default(6)
    .describe('How many tasks are worked on at once on this machine.'),
  budget: BudgetConfig.prefault({}),
  breakers: BreakersConfig.prefault({}),
  ...LANDING_CONFIG,
  members: MembersConfig,
  roles: RoleOverrides.default({}),
};

export const FEATURE_CONFIG = mergeEach(FEATURE_PROTOCOLS, 'config');

export const Config = z.strictObject(merge(CORE, FEATURE_CONFIG));
export type Config = z.infer<typeof Config>;

export function commandsIn(config: Partial<Config>): [string, string][] {
  const { setup, check, taskCheck, teardown, dev, members = {} } = config;
  return [
    ...Object.entries({ setup, check, taskCheck, teardown, dev }),
    ...FEATURES.flatMap(({ shellCommands }) => Object.entries(shellCommands?.(config) ?? {})),
    ...Object.entries(members).map(([name, member]) => [`members.${name}.check`, member.check]),
  ].flatMap(([key, command]): [string, string][] => (key && command ? [[key, command]] : []));
}
