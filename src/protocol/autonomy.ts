import * as z from 'zod';
import { Refusal } from './refusal.ts';
import { headline } from './text.ts';

/** What a goal's agents may do without asking the operator. */
export const Autonomy = z.enum(['ask', 'auto', 'sandbox']);
export type Autonomy = z.infer<typeof Autonomy>;

export const AUTONOMY_NOTES: Record<Autonomy, string> = {
  ask: 'Only what your own Claude Code settings allow',
  auto: "Whatever Claude Code's auto mode judges safe",
  sandbox: 'Anything, in a sandbox that protects your files',
};

/** What an agent's process is started with. `rules` are Claude Code permission rules, and `hosts` are for its sandbox. */
export type Permissions = { autonomy: Autonomy; rules: string[]; hosts: string[]; place?: string };

const RULE = /^(mcp__[\w-]+(?:__\*)?|[A-Z][A-Za-z]*)(?:\((.*)\))?$/;

/** The tools that Claude Code asks about. A rule for one of the first kind allows everything if it has no pattern. */
const TOOLS_WITH_PATTERNS = ['Bash', 'Read', 'Edit', 'WebFetch'];
const OTHER_TOOLS = ['WebSearch', 'Skill', 'Agent'];

/** Matches a Bash pattern that leaves the program open, or names one that runs any other. */
const ANY_COMMAND = new RegExp(
  [
    /^[^\s/]*\*\S|^:?\*|^\/(?:\S*\/)?\*(?: |$)/,
    /^(?:\S*\/)?(?:(?:ba|da|z|k|fi)?sh|env|eval|exec|sudo|doas|xargs|nohup|nice|time|timeout|command)(?: +(?:-\w+|\w+=\S*|\d+\w?))*[ :"']*\*[ *"']*$/,
  ]
    .map(({ source }) => source)
    .join('|'),
);
/** Matches a path or a domain pattern that covers every file, the whole home or every host. */
const ANYWHERE = /^(?:\/\/|~\/|domain:)[*/.]*$|^\*$/;

/** Why a Claude Code permission rule cannot be granted, or null if it can. */
export function faultInRule(rule: string): string | null {
  const [, tool, pattern] = RULE.exec(rule) ?? [];
  if (!tool || pattern?.trim() === '') return 'is malformed. Write TOOL(PATTERN), such as Bash(make test *)';
  if (tool.startsWith('mcp__')) return pattern === undefined ? null : "is malformed. An MCP tool's rule has no pattern";
  if (OTHER_TOOLS.includes(tool)) return null;
  if (!TOOLS_WITH_PATTERNS.includes(tool))
    return `names no tool that takes a rule. Use ${[...TOOLS_WITH_PATTERNS, ...OTHER_TOOLS].join(', ')} or mcp__SERVER__TOOL`;
  if (pattern === undefined || (tool === 'Bash' ? ANY_COMMAND : ANYWHERE).test(pattern.trim()))
    return 'would allow everything. Name a command, a folder or a domain, or use `--autonomy` for a goal';
  if (tool === 'WebFetch' && !pattern.startsWith('domain:')) return 'is malformed. Write WebFetch(domain:example.com)';
  if (tool === 'Bash' && /:\*./.test(pattern)) return 'is malformed. `:*` can only end a pattern';
  const brackets = pattern.replace(/\\./g, '');
  return brackets.split('(').length === brackets.split(')').length
    ? null
    : 'is malformed. Its brackets do not pair up. Give each rule on a line of its own';
}

/** Reads the rules that the operator gave, one on each line. */
export function readRules(text: string): string[] {
  const rules = text.split('\n').flatMap((line) => line.trim() || []);
  for (const rule of rules) {
    const fault = /\)[ ,]+[A-Z]\w*\(/.test(rule)
      ? 'is several rules. Give each on a line of its own'
      : faultInRule(rule);
    if (fault) throw new Refusal('invalid-rule', `The rule "${headline(rule, 80)}" ${fault}.`);
  }
  return rules;
}
