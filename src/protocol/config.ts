import * as z from 'zod';
import { FEATURE_PROTOCOLS } from '../features/protocol.ts';
import { BudgetConfig } from './budget.ts';
import { FEATURES } from './feature.ts';
import { LANDING_CONFIG } from './landing.ts';
import { MAX_AGENTS } from './limits.ts';
import { MembersConfig } from './member.ts';
import { merge, mergeEach } from './merge.ts';
import { RoleOverrides } from './role.ts';
import { Mode } from './routing.ts';
import { BreakersConfig } from './supervision.ts';
import { WORKTREE_CONFIG } from './worktree.ts';

const CORE = {
  check: z.string().trim().min(1).optional().describe('A shell command that exits 0 when the project passes.'),
  checkTimeoutSeconds: z.number().positive().max(86_400).default(600).describe('A check that runs longer fails.'),
  ...WORKTREE_CONFIG,
  permissionMode: z
    .enum(['default', 'manual', 'acceptEdits', 'auto', 'dontAsk', 'plan', 'bypassPermissions'])
    .optional()
    .describe('Passed to Claude Code. Unset leaves your own default.'),
  mode: Mode.optional().describe(
    'The default mode. If unset, a goal with a boss is balanced, and one given straight to a worker is fast.',
  ),
  maxWorking: z.int().min(1).max(MAX_AGENTS).default(6).describe('How many tasks are worked on at once.'),
  budget: BudgetConfig.prefault({}),
  breakers: BreakersConfig.prefault({}),
  ...LANDING_CONFIG,
  members: MembersConfig,
  roles: RoleOverrides.default({}),
};

export const FEATURE_CONFIG = mergeEach(FEATURE_PROTOCOLS, 'config');

export const Config = z.strictObject(merge(CORE, FEATURE_CONFIG));
export type Config = z.infer<typeof Config>;

/** Every shell command in the config, with its key. */
export function commandsIn(config: Partial<Config>): [string, string][] {
  const { setup, check, taskCheck, teardown, dev, members = {} } = config;
  return [
    ...Object.entries({ setup, check, taskCheck, teardown, dev }),
    ...FEATURES.flatMap(({ shellCommands }) => Object.entries(shellCommands?.(config) ?? {})),
    ...Object.entries(members).map(([name, member]) => [`members.${name}.check`, member.check]),
  ].flatMap(([key, command]): [string, string][] => (key && command ? [[key, command]] : []));
}
