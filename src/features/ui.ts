import { CRON_UI } from './cron/ui.ts';
import { GATEKEEPER_UI } from './gatekeeper/ui.ts';
import { GITHUB_UI } from './github/ui.ts';
import { HIRING_UI } from './hiring/ui.ts';

// biome-ignore format: a line for each feature
export const FEATURE_UIS = [
  GATEKEEPER_UI,
  CRON_UI,
  HIRING_UI,
  GITHUB_UI,
] as const;
