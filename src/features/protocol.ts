import { CRON } from './cron/protocol.ts';
import type { CronData } from './cron/records.ts';
import { DEBATE } from './debate/protocol.ts';
import type { DebateData } from './debate/records.ts';
import { GATEKEEPER } from './gatekeeper/protocol.ts';
import type { GatekeeperData } from './gatekeeper/records.ts';
import type { GitHubData } from './github/protocol.ts';
import { GITHUB } from './github/protocol.ts';
import { HIRING } from './hiring/protocol.ts';
import type { HiringData } from './hiring/records.ts';
import { LINKS } from './links/protocol.ts';
import type { LinkData } from './links/records.ts';
import { MEMORY } from './memory/protocol.ts';
import type { MemoryData } from './memory/records.ts';
import { TRUST } from './trust/protocol.ts';
import type { TrustData } from './trust/records.ts';

// biome-ignore format: a line for each feature
export const FEATURE_PROTOCOLS = [
  DEBATE,
  TRUST,
  GATEKEEPER,
  MEMORY,
  CRON,
  HIRING,
  LINKS,
  GITHUB,
] as const;

/** The types of what each feature's commands print with `--json`. */
// biome-ignore format: a line for each feature
export type FeatureData = [
  DebateData,
  TrustData,
  GatekeeperData,
  MemoryData,
  CronData,
  HiringData,
  LinkData,
  GitHubData,
];
