import type * as z from 'zod';
import { FEATURE_PROTOCOLS } from '../features/protocol.ts';
import type { Command } from './commands/command.ts';

/** What a feature adds to the commands, the journal, the state and the config. */
export type FeatureProtocol = {
  /** The heading for the feature's commands in `--help` and on the reference page. */
  heading: string;
  commands: Record<string, Command>;
  events: readonly z.ZodType<{ type: string }>[];
  subjects: readonly z.ZodType<{ type: string }>[];
  state?: z.ZodRawShape;
  emptyState?: object;
  config?: z.ZodRawShape;
  /** The shell commands in the feature's config, by key. The operator must approve each. */
  shellCommands?(config: object): Record<string, string | undefined>;
};

/** All features' protocols, for code that does not need their exact types. */
export const FEATURES: readonly FeatureProtocol[] = FEATURE_PROTOCOLS;
