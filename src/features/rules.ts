import { CRON_RULES } from './cron/rules.ts';
import { DEBATE_RULES } from './debate/rules.ts';
import { GATEKEEPER_RULES } from './gatekeeper/rules.ts';
import { GITHUB_RULES } from './github/rules.ts';
import { HIRING_RULES } from './hiring/rules.ts';
import { LINKS_RULES } from './links/rules.ts';
import { MEMORY_RULES } from './memory/rules.ts';
import { TRUST_RULES } from './trust/rules.ts';

/** The features' reducers, steps and timers run in this order. */
// biome-ignore format: a line for each feature
export const FEATURE_RULES = [
  DEBATE_RULES,
  TRUST_RULES,
  GATEKEEPER_RULES,
  MEMORY_RULES,
  CRON_RULES,
  HIRING_RULES,
  LINKS_RULES,
  GITHUB_RULES,
] as const;
