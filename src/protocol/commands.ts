import * as z from 'zod';
import { FEATURE_PROTOCOLS } from '../features/protocol.ts';
import { AGENTS, ROLES } from './commands/agents.ts';
import type { Command } from './commands/command.ts';
import { BUDGET, HISTORY } from './commands/history.ts';
import { LANDING } from './commands/landing.ts';
import { DECISIONS, MAIL } from './commands/mail.ts';
import { OTHER_TEAMS, PROJECT } from './commands/project.ts';
import { REVIEW } from './commands/review.ts';
import { DISPATCH, TASKS } from './commands/tasks.ts';
import { FEATURES } from './feature.ts';
import { merge, mergeEach } from './merge.ts';

export type { Command };

/** Every command. The CLI, agent tools, palette, footer and reference page are built from this. */
export const COMMANDS = merge(
  PROJECT,
  DISPATCH,
  TASKS,
  AGENTS,
  MAIL,
  DECISIONS,
  ROLES,
  REVIEW,
  LANDING,
  BUDGET,
  HISTORY,
  OTHER_TEAMS,
  mergeEach(FEATURE_PROTOCOLS, 'commands'),
);

/** The headings of `--help` and of the reference page, in the order in which a user comes to need them. */
const HEADINGS: Record<string, object[]> = {
  'Starting and stopping': [PROJECT],
  'Goals and tasks': [DISPATCH, TASKS],
  'What needs you': [DECISIONS],
  'Reviewing a change': [REVIEW],
  'Landing, clearing up and plain Claude Code': [LANDING],
  Agents: [AGENTS],
  'Mail and the board': [MAIL],
  'Cost and history': [BUDGET, HISTORY],
  Roles: [ROLES],
  'Other teams': [OTHER_TEAMS],
};
for (const { heading, commands } of FEATURES) HEADINGS[heading] = [...(HEADINGS[heading] ?? []), commands];

export type CommandName = keyof typeof COMMANDS;
export type Input<Name extends CommandName> = z.infer<(typeof COMMANDS)[Name]['input']>;

export function isCommandName(name: string): name is CommandName {
  return Object.hasOwn(COMMANDS, name);
}

export function commandNames(): CommandName[] {
  return Object.keys(COMMANDS).filter(isCommandName);
}

export function commandList(names = commandNames()): (Command & { name: CommandName })[] {
  return names.map((name) => ({ name, ...COMMANDS[name] }));
}

export function isForOperator({ callers }: Command): boolean {
  return callers === 'operator' || callers === 'anyone';
}

export function commandsBySubject(
  names?: CommandName[],
): { subject: string; commands: ReturnType<typeof commandList> }[] {
  const all = commandList(names);
  const operators = all.filter(isForOperator);
  return [
    ...Object.entries(HEADINGS).map(([subject, tables]) => ({
      subject,
      commands: operators.filter(({ name }) => tables.some((table) => name in table)),
    })),
    { subject: 'For agents only', commands: all.filter((command) => !operators.includes(command)) },
  ];
}

export function inputForAgents({ input, operatorOnly = [], agentsMustGive = [] }: Command): z.ZodObject {
  const offered = Object.entries(input.shape)
    .filter(([key]) => !operatorOnly.includes(key))
    .map(([key, schema]) => [key, agentsMustGive.includes(key) ? schema.unwrap() : schema]);
  return z.strictObject(Object.fromEntries(offered));
}
