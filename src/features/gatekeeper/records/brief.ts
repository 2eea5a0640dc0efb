import * as z from 'zod';

export const TEXT_PARTS = [
  'problem',
  'evidence',
  'change',
  'alternatives',
  'risks',
  'dependencies',
  'effort',
  'measurement',
  'rollout',
] as const;
export const LIST_PARTS = ['reviewers', 'files', 'routes', 'components'] as const;
export const PARTS = [...TEXT_PARTS, ...LIST_PARTS] as const;

/** The gatekeeper reads a whole batch of them before it rules on one. */
export const MAX_BRIEF_BYTES = 32 * 1024;

/** What a piece of work touches. */
export const Scope = z.object({
  files: z.array(z.string()),
  routes: z.array(z.string()),
  components: z.array(z.string()),
});
export type Scope = z.infer<typeof Scope>;

/** The case for a piece of work that nobody asked for. */
export const Brief = Scope.extend({
  title: z.string(),
  problem: z.string(),
  evidence: z.string(),
  change: z.string(),
  alternatives: z.string(),
  risks: z.string(),
  dependencies: z.string(),
  effort: z.string(),
  measurement: z.string(),
  rollout: z.string(),
  reviewers: z.array(z.string()),
});
export type Brief = z.infer<typeof Brief>;

export function scopeOf({ files, routes, components }: Scope): Scope {
  return { files, routes, components };
}

export function briefText(brief: Brief): string {
  return [
    ...TEXT_PARTS.map((part) => `${part}: ${brief[part].replaceAll('\n', '\n  ')}`),
    ...LIST_PARTS.map((part) => `${part}: ${brief[part].join(', ') || 'none'}`),
  ].join('\n');
}
