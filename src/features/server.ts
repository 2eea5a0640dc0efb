import { CRON_SERVER } from './cron/server.ts';
import { DEBATE_SERVER } from './debate/server.ts';
import { GATEKEEPER_SERVER } from './gatekeeper/server.ts';
import { GITHUB_SERVER } from './github/server.ts';
import { HIRING_SERVER } from './hiring/server.ts';
import { LINKS_SERVER } from './links/server.ts';
import { MEMORY_SERVER } from './memory/server.ts';
import { TRUST_SERVER } from './trust/server.ts';

// biome-ignore format: a line for each feature
export const FEATURE_SERVERS = [
  DEBATE_SERVER,
  TRUST_SERVER,
  GATEKEEPER_SERVER,
  MEMORY_SERVER,
  CRON_SERVER,
  HIRING_SERVER,
  LINKS_SERVER,
  GITHUB_SERVER,
] as const;
