import * as z from 'zod';
import { type Command, none, text, textOrEmpty } from './command.ts';

/** The check is not removable in this way, or an unset shell variable would take it from every open goal. */
function removable(description: string): z.ZodOptional<z.ZodString> {
  return textOrEmpty(`${description}. '' removes it`).optional();
}

export const PROJECT = {
  demo: {
    help: 'Watch a team work on a sample project. The model is scripted; all else is real',
    callers: 'operator',
    local: true,
    input: z.strictObject({ fast: z.boolean().optional().describe('Play without pauses') }),
  },
  init: {
    help: 'Create .nexus/ in the project',
    callers: 'operator',
    input: z.strictObject({
      check: text('The shell command that checks work. Giving it here approves it').optional(),
      setup: removable('The shell command that prepares a new worktree. It is approved, and tried at once'),
      taskCheck: removable('A quicker check for subtasks, given their changed files as "$@"'),
      teardown: removable('The shell command that runs in a worktree when its task has ended'),
      gitHook: z.boolean().optional().describe("Install a git pre-commit hook that runs the roles' contracts"),
    }),
  },
  tryout: {
    help: 'Try the setup and the check in a fresh checkout of HEAD; exit 1 if they fail',
    callers: 'operator',
    input: z.strictObject({
      confine: z.boolean().optional().describe('Forget your answer about running them unconfined'),
    }),
  },
  up: {
    help: 'Start the supervisor, or replace an older one, and resume its agents',
    callers: 'operator',
    starts: 'the team',
    query: true,
    input: none,
  },
  down: {
    help: 'Stop the supervisor and its agents, keeping everything for the next up',
    callers: 'operator',
    local: true,
    input: none,
  },
  status: {
    help: 'Show the team now',
    advice: 'List the agents and tasks.',
    callers: 'anyone',
    query: true,
    operatorOnly: ['short'],
    input: z.strictObject({ short: z.boolean().optional().describe('One line, for a tmux status bar') }),
  },
  doctor: {
    help: 'Check the installation and the project; exit 1 if unhealthy',
    callers: 'operator',
    local: true,
    input: none,
  },
  completion: {
    help: 'Print a completion script for your shell',
    callers: 'operator',
    local: true,
    positional: ['shell'],
    input: z.strictObject({ shell: z.enum(['bash', 'zsh', 'fish']).describe('bash, zsh or fish') }),
  },
} as const satisfies Record<string, Command>;

export const OTHER_TEAMS = {
  teams: {
    help: 'List all your teams on this machine, with what needs you',
    callers: 'operator',
    local: true,
    input: none,
  },
  relay: {
    help: "Relay a team link over standard input and output. A linked team's supervisor runs this",
    callers: 'operator',
    local: true,
    input: z.strictObject({ start: z.boolean().optional().describe('Start the supervisor if none runs') }),
  },
} as const satisfies Record<string, Command>;
