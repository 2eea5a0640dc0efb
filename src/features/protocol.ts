import { CRON } from './cron/protocol.ts';
import type { CronData } from './cron/records/job.ts';
import { DEBATE } from './debate/protocol.ts';
import type { DebateData } from './debate/records/debate.ts';
import { GATEKEEPER } from './gatekeeper/protocol.ts';
import type { DocketData } from './gatekeeper/records/rows.ts';
import type { GitHubData } from './github/protocol.ts';
import { GITHUB } from './github/protocol.ts';
import { HIRING } from './hiring/protocol.ts';
import type { HiringData } from './hiring/records.ts';
import { LINKS } from './links/protocol.ts';
import type { LinkData } from './links/records.ts';
import { MEMORY } from './memory/protocol.ts';
import type { MemoryData } from './memory/records.ts';
import { TRUST } from './trust/protocol.ts';
import type { TrustData } from './trust/records/trust.ts';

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

/** What their commands print with `--json`. */
// biome-ignore format: a line for each feature
export type FeatureData = [
  DebateData,
  TrustData,
  DocketData,
  MemoryData,
  CronData,
  HiringData,
  LinkData,
  GitHubData,
];
