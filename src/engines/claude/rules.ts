import * as z from 'zod';
import { faultInRule } from '../../protocol/autonomy.ts';

/** Stands for the worktree's path in a permission rule, so the rule also fits later agents. */
export const WORKTREE = '<worktree>';

export function withoutWorktree(text: string, worktree: string): string {
  return text.split(worktree).reduce((done, next) => done + (/^[\w.-]/.test(next) ? worktree : WORKTREE) + next);
}

export function inWorktree(rule: string, worktree: string): string {
  return rule.replaceAll(WORKTREE, () => worktree);
}

const RuleValue = z.object({ toolName: z.string(), ruleContent: z.string().optional() });

/** What Claude Code's own dialog offers for not being asked again. Only an update of the type `addRules` has rules. */
export const Suggestions = z.array(z.object({ rules: z.array(RuleValue).optional() })).catch([]);
export type Suggestions = z.infer<typeof Suggestions>;

/** The suggested rules. Undefined if there are none, or if one of them may not be granted. */
export function suggestedRules(suggestions: Suggestions, worktree: string): string[] | undefined {
  const rules = suggestions
    .flatMap((suggestion) => suggestion.rules ?? [])
    .map(({ toolName, ruleContent }) => withoutWorktree(ruleText(toolName, ruleContent), worktree));
  return rules.length > 0 && !rules.some(faultInRule) ? rules : undefined;
}

export function ruleText(tool: string, pattern: string | undefined): string {
  return pattern === undefined ? tool : `${tool}(${pattern.replace(/[\\()]/g, '\\$&')})`;
}

/** The answer to a permission prompt that gives the running Claude Code these rules. */
export function addingRules(rules: string[], worktree: string): object[] {
  const values = rules.map((rule) => {
    const [, toolName, pattern] = /^([^(]+)(?:\((.*)\))?$/s.exec(inWorktree(rule, worktree)) ?? [];
    return { toolName, ruleContent: pattern?.replace(/\\([\\()])/g, '$1') };
  });
  return [{ type: 'addRules', rules: values, behavior: 'allow', destination: 'session' }];
}
