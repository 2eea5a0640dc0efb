import { readFileSync, statSync } from 'node:fs';
import { relative, resolve } from 'node:path';
import { createTwoFilesPatch, FILE_HEADERS_ONLY } from 'diff';
import * as z from 'zod';
import { ifPresent, isWithin, resolveLinks } from '../../system/files.ts';
import type { PermissionPrompt } from '../engine.ts';
import { OBEYED_PATHS } from './launch.ts';
import { WORKTREE, withoutWorktree } from './rules.ts';

export type ToolCall = { tool: string; input: Record<string, unknown>; cwd: string };

const FILE_TOOLS = ['Write', 'Edit', 'MultiEdit', 'NotebookEdit'];

export const READING_TOOLS = ['Read', 'Glob', 'Grep', 'WebFetch', 'WebSearch'];

/** Computing a diff freezes all panes, so past these limits we show the new text instead. */
const MAX_DIFFED_BYTES = 1024 * 1024;
const MAX_DIFF_MS = 50;

const Replacement = z.object({ old_string: z.string(), new_string: z.string(), replace_all: z.boolean().optional() });

/** The real path that a tool call would write. Throws if a file tool is given no path, which denies the call. */
export function writtenPath({ tool, input, cwd }: ToolCall): string | null {
  if (!FILE_TOOLS.includes(tool)) return null;
  return resolveLinks(resolve(cwd, z.string().parse(input.file_path ?? input.notebook_path)));
}

/** Describes a tool call for a permission prompt, with a narrow rule for allowing it again. */
export function describePermission(call: ToolCall, worktree: string): PermissionPrompt {
  const { tool, input } = call;
  const portable = (text: string): string => withoutWorktree(text, worktree);
  const path = writtenPath(call);
  if (path) {
    const shown = isWithin(path, worktree) ? relative(worktree, path) : path;
    const ordinary =
      shown !== path && !shown.split('/').some((part) => [...OBEYED_PATHS, '.git'].includes(part.toLowerCase()));
    const rule = { tool: 'Edit', subject: ordinary ? `any file in ${WORKTREE}` : portable(path) };
    return { rule, text: `${tool} ${shown}`, detail: changeOf(call, path, shown) };
  }
  if (tool === 'Bash' && typeof input.command === 'string') {
    const where = call.cwd === worktree ? '' : ` (in ${portable(call.cwd)})`;
    const unconfined = input.dangerouslyDisableSandbox ? ' (outside the sandbox)' : '';
    const detail = typeof input.description === 'string' ? `The agent says: ${input.description}` : '';
    const manner = where + unconfined;
    return {
      rule: { tool: tool + manner, subject: portable(input.command) },
      text: `${tool}${manner} ${input.command}`,
      detail,
    };
  }
  if (tool === 'WebFetch' && typeof input.url === 'string' && URL.canParse(input.url)) {
    return {
      rule: { tool, subject: new URL(input.url).origin },
      text: `${tool} ${input.url}`,
      detail: String(input.prompt ?? ''),
    };
  }
  const subject = JSON.stringify(input);
  if (typeof input.plan === 'string')
    return { rule: { tool, subject }, text: 'Leave plan mode with this plan', detail: input.plan };
  const about = typeof input.file_path === 'string' ? ` ${input.file_path}` : '';
  return { rule: { tool, subject: portable(subject) }, text: tool + about, detail: JSON.stringify(input, null, 2) };
}

function changeOf({ input }: ToolCall, path: string, shown: string): string {
  const stats = ifPresent(() => statSync(path));
  const before = stats?.isFile() && stats.size <= MAX_DIFFED_BYTES ? readFileSync(path, 'utf8') : '';
  const patch = (from: string, to: string): string | undefined =>
    createTwoFilesPatch(shown, shown, from, to, undefined, undefined, {
      timeout: MAX_DIFF_MS,
      headerOptions: FILE_HEADERS_ONLY,
    });
  const whole = JSON.stringify(input, null, 2);
  if (typeof input.content === 'string') {
    const diff = before || !stats?.size ? patch(before, input.content) : undefined;
    return diff ?? `${stats ? `It replaces all ${stats.size} bytes of the file with:\n` : ''}${input.content}`;
  }
  const edit = Replacement.safeParse(input).data;
  if (!edit) return whole;
  if (!edit.old_string || !before.includes(edit.old_string)) return patch(edit.old_string, edit.new_string) ?? whole;
  const after = before[edit.replace_all ? 'replaceAll' : 'replace'](edit.old_string, () => edit.new_string);
  return patch(before, after) ?? whole;
}
