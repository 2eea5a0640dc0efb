import type * as z from 'zod';
import { FEATURE_PROTOCOLS } from '../features/protocol.ts';
import type { Command } from './commands/command.ts';

export type FeatureProtocol = {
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

export const FEATURES: readonly FeatureProtocol[] = FEATURE_PROTOCOLS;
