import type * as z from 'zod';
import { FEATURE_PROTOCOLS } from '../features/protocol.ts';
import type { Command } from './commands/command.ts';

/** What a feature adds to the commands, the journal, the state and the config. */
export type FeatureProtocol = {
  /** Its commands stand under this heading in `--help` and on the reference page. */
  heading: string;
  commands: Record<string, Command>;
  events: readonly z.ZodType<{ type: string }>[];
  /** What its decisions can be about. */
  subjects: readonly z.ZodType<{ type: string }>[];
  state?: z.ZodRawShape;
  emptyState?: object;
  config?: z.ZodRawShape;
  /** The shell commands in its part of the config, by key. The operator must approve each. */
  shellCommands?(config: object): Record<string, string | undefined>;
};

/** The list, for code that does not need the type of each. */
export const FEATURES: readonly FeatureProtocol[] = FEATURE_PROTOCOLS;
