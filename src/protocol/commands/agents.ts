import * as z from 'zod';
import { Access } from '../role.ts';
import { agent, agentOrAll, type Command, name, none, text, word } from './command.ts';

export const AGENTS = {
  spawn: {
    help: 'Start an agent that waits for work',
    advice: 'Start an idle agent to consult by mail.',
    callers: 'anyone',
    starts: 'new work',
    positional: ['role'],
    input: z.strictObject({ role: word.describe('The role to start'), name }),
  },
  run: {
    help: 'Run a plain program in a pane: a shell, a dev server, a watcher',
    callers: 'operator',
    starts: 'the team',
    positional: ['cmd'],
    input: z.strictObject({ cmd: z.array(z.string()).min(1).describe('The program and its arguments'), name }),
  },
  peek: {
    help: "Show an agent's screen as text",
    advice: "Show your agent's screen.",
    callers: 'anyone',
    query: true,
    positional: ['agent'],
    input: z.strictObject({ agent }),
  },
  attach: {
    help: 'Give one agent the whole terminal',
    callers: 'operator',
    local: true,
    positional: ['agent'],
    input: z.strictObject({ agent }),
  },
  interrupt: {
    help: "Interrupt an agent's turn, as Esc does in its pane",
    callers: 'operator',
    key: 'I',
    positional: ['agent'],
    input: z.strictObject({ agent: agentOrAll }),
  },
  pause: {
    help: 'Pause an agent at its next tool call',
    callers: 'operator',
    key: 'p',
    positional: ['agent'],
    input: z.strictObject({ agent: agentOrAll }),
  },
  resume: {
    help: 'Resume a paused agent',
    callers: 'operator',
    starts: 'the team',
    key: 'P',
    positional: ['agent'],
    input: z.strictObject({ agent: agentOrAll }),
  },
  kill: {
    help: 'End an agent and cancel its task, keeping its work',
    advice: 'Stop your agent. Its work is kept.',
    callers: 'anyone',
    key: 'x',
    positional: ['agent'],
    input: z.strictObject({ agent }),
  },
  revive: {
    help: 'Bring a stopped agent back, with its conversation and its task',
    advice: 'Revive a stopped agent you started.',
    callers: 'anyone',
    starts: 'the team',
    key: 'r',
    positional: ['agent'],
    input: z.strictObject({ agent }),
  },
  reload: {
    help: 'Restart an agent with the current prompt, once its turn has ended',
    advice: 'Restart yourself or your `agent` with only the task, files and `handoff` note.',
    callers: 'anyone',
    positional: ['agent'],
    input: z.strictObject({
      agent: agent.optional().describe("An agent's name. An agent may leave out its own"),
      handoff: text('A summary to start a new conversation from. Without it, the old conversation is kept').optional(),
    }),
  },
  worktree: {
    help: "Show your worktree, bring in the goal's latest work, or check out another commit beside it",
    advice:
      "Show your worktree. `sync` merges in the goal's latest work. `scratch` checks out a commit or task elsewhere.",
    callers: 'agent',
    input: z.strictObject({
      sync: z.boolean().optional().describe("Merge the goal's latest work into yours"),
      scratch: word.optional().describe("A commit, branch or task's id, for a throw-away checkout"),
    }),
  },
  mcp: {
    help: 'Ask for an MCP server of your own',
    advice: 'Ask the operator for an MCP server: `command` (program, then arguments) or `url`.',
    callers: 'agent',
    positional: ['name', 'reason'],
    input: z.strictObject({
      // Forbid underscores. They separate server from tool in an MCP tool's name, so a server with
      // one in its name could imitate another server's tools.
      name: z
        .string()
        .regex(/^[A-Za-z0-9][A-Za-z0-9-]{0,31}$/, 'expected up to 32 letters, digits and -')
        .describe('A name for the server'),
      reason: text('Why you need the server'),
      command: z.array(z.string().max(2000)).max(50).optional().describe("The server's program and arguments"),
      url: z
        .string()
        .max(2000)
        .regex(/^https?:\/\/\S+$/, 'expected an http or https URL')
        .optional()
        .describe("The server's URL, instead of a command"),
    }),
  },
} as const satisfies Record<string, Command>;

export const ROLES = {
  roles: { help: 'List the roles', callers: 'operator', query: true, input: none },
  'roles import': {
    help: "Copy Claude Code agent files into the project's roles",
    callers: 'operator',
    positional: ['path'],
    input: z.strictObject({ path: z.string().min(1).max(4096).describe('An agent file, or a folder of them') }),
  },
  'roles new': {
    help: 'Start a role from a template',
    callers: 'operator',
    positional: ['name'],
    input: z.strictObject({
      name: word.describe("The role's name"),
      access: Access.optional().describe('By default write'),
    }),
  },
  'roles check': {
    help: 'Check the role files against their contracts; exit 1 if one fails',
    callers: 'operator',
    local: true,
    input: none,
  },
  skills: { help: 'List the skills', callers: 'operator', query: true, input: none },
  capabilities: {
    help: 'List your commands, the roles and skills that you may dispatch with, and the limits',
    advice: 'List your roles, skills and limits.',
    callers: 'anyone',
    query: true,
    input: none,
  },
  'write-up': {
    help: 'Propose your speciality as a permanent role, before you finish',
    advice: 'Before you finish, propose a reusable role like yours: its `prompt` and its topics (`domains`).',
    callers: 'specialist',
    positional: ['prompt'],
    input: z.strictObject({
      prompt: text('The role prompt'),
      domains: z.array(word).max(20).describe('Words to route work by'),
    }),
  },
} as const satisfies Record<string, Command>;
