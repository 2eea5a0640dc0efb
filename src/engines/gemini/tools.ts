import { resolve } from 'node:path';
import * as z from 'zod';
import type { Access } from '../../protocol/role.ts';
import { resolveLinks } from '../../system/files.ts';
import type { Call } from '../typed/dialect.ts';

export const SHELL = 'run_shell_command';
export const FILE_TOOLS = ['write_file', 'replace'];

/** Denied tools. Leaving plan mode would auto-approve edits, and questions must go through the team's `ask` tool. */
const WITHHELD_TOOLS = ['enter_plan_mode', 'exit_plan_mode', 'ask_user'];

const READING_TOOLS = ['read_file', 'read_many_files', 'glob', 'grep_search', 'list_directory'];
const GIT_READS = ['diff', 'log', 'show', 'status'];

/** The git commands for read-only agents: no shell syntax, no option that writes or executes. */
const GIT_READ = new RegExp(
  `^git (${GIT_READS.join('|')})( (--(stat|name-only|name-status|oneline|short)?|-[ps]|-[nU]?\\d+|[\\w.][\\w./:@^~-]*))*$`,
);

/** Limits a read-only agent to these tools. Low priorities let the operator's deny rules win. */
const READER_RULES = [
  'toolName = "*"\ndecision = "deny"\npriority = 0',
  `toolName = ${JSON.stringify(READING_TOOLS)}\ndecision = "allow"\npriority = 1`,
  'toolName = "*"\nmcpName = "nexus"\ndecision = "allow"\npriority = 1',
  `toolName = "${SHELL}"\ncommandPrefix = ${JSON.stringify(GIT_READS.map((verb) => `git ${verb}`))}\ndecision = "allow"\npriority = 1`,
];

export function policyFor(access: Access): string {
  const withheld = `toolName = ${JSON.stringify(WITHHELD_TOOLS)}\ndecision = "deny"\npriority = 999`;
  return [withheld, ...(access === 'write' ? [] : READER_RULES)].map((rule) => `[[rule]]\n${rule}\n`).join('\n');
}

export function shortToolName(tool: string): string {
  return tool.replace(/^mcp_nexus_/, '');
}

export function callOf(name: string, input: Record<string, unknown>, cwd: string, access: Access): Call {
  const writes = FILE_TOOLS.includes(name) ? [resolveLinks(resolve(cwd, z.string().parse(input.file_path)))] : [];
  const reads =
    READING_TOOLS.includes(name) ||
    name.startsWith('mcp_nexus_') ||
    (name === SHELL && GIT_READ.test(String(input.command)));
  const barred =
    access === 'write' || reads
      ? null
      : 'Your role is read-only. Use the file reading tools, the nexus tools, or a plain git diff, log, show or status.';
  return { tool: shortToolName(name), writes, barred };
}
