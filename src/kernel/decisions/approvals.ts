import { commandsIn } from '../../protocol/config.ts';
import type { Decision } from '../../protocol/decision.ts';
import { keeperOf } from '../../protocol/member.ts';
import type { Change } from '../change.ts';
import type { NeededCommand } from '../extensions.ts';
import { features } from '../extensions.ts';
import { commandsOf } from '../goals/kept-rules.ts';
import { openTasks } from '../tasks/queries.ts';
import { approvalOf, openDecision, withdraw } from './open.ts';

export const CHECK_WARNING =
  "A check runs code that agents wrote: as you, with no permission prompt, and unconfined unless Claude Code's sandbox is on.";

export function approve(change: Change, input: { text: string; approved: boolean }): void {
  if (approvalOf(change.state, input.text) !== input.approved) change.emit({ type: 'approval.given', ...input });
  // Several agents may wait for the same settings.
  if (input.approved)
    withdraw(change, ({ subject }) => subject.type === 'settings' && subject.fingerprint === input.text);
}

/** Keeps one decision open for each check that an open task will need and that the operator has not ruled on. */
export function requestApprovals(change: Change): void {
  const { check, taskCheck, setup, teardown } = change.context.config;
  const { slots, tryout } = change.state.worktrees;
  const open = openTasks(change.state).filter((task) => task.access !== 'read');
  const named = open.flatMap((task) =>
    task.check ? { command: task.check, source: `${task.dispatcher} named it for ${task.id}.` } : [],
  );
  const all: NeededCommand[] = [
    ...features().flatMap(({ approvals }) => approvals?.needed?.(change.state, change.context.config) ?? []),
    ...named,
    ...open.flatMap(({ site }) =>
      configured({ "member's check": site && keeperOf(change.context.config, site)?.check }),
    ),
    ...(open.some(({ site }) => !site) || slots.length > 0 ? configured({ setup, teardown }) : []),
    ...(tryout ? configured({ check }) : []),
    ...open.flatMap((task) => {
      const own = commandsOf(change.state, task, change.context.config);
      return configured({
        check: task.site ? undefined : own.check,
        taskCheck: task.parent ? own.taskCheck : undefined,
      });
    }),
  ];
  const needed = new Map(all.map((each) => [each.command, each]));
  for (const { text } of change.state.approvals) needed.delete(text);
  for (const { subject } of change.state.decisions)
    if (subject.type === 'loosening') for (const command of subject.commands) needed.delete(command);
  withdraw(
    change,
    ({ subject }) =>
      (subject.type === 'command' && !needed.has(subject.command)) ||
      (subject.type === 'setup' && subject.command !== (setup ?? null)) ||
      (subject.type === 'suggestion' && check !== undefined),
  );
  for (const { command, source, question } of needed.values()) {
    if (change.state.decisions.some((decision) => isAbout(decision, command))) continue;
    if (question) {
      openDecision(change, { subject: { type: 'command', command }, agent: null, text: question, detail: source });
      continue;
    }
    const kind = command === setup ? 'setup' : command === teardown ? 'teardown' : 'check';
    const otherwise = kind === 'check' ? ', and work that nothing else checks is shown as unverified' : '';
    openDecision(change, {
      subject: { type: 'command', command },
      agent: null,
      text: `Run \`${command}\` as a ${kind}? ${CHECK_WARNING.replace('check', kind)}`,
      detail: `${source} On "no" it is not run${otherwise}. \`nexus-tui init --${command === taskCheck ? 'task-check' : kind} CMD\` approves one later.`,
    });
  }
}

function configured(commands: Record<string, string | undefined>): NeededCommand[] {
  return Object.entries(commands).flatMap(([name, command]) =>
    command ? { command, source: `It is the ${name} in .nexus/config.json.` } : [],
  );
}

/** A ruling on a task's own check lasts while any task in the live state names it, so rulings do not pile up. */
export function releaseCheck(change: Change, text: string | null): void {
  if (text === null || approvalOf(change.state, text) === undefined) return;
  if (commandsIn(change.context.config).some(([, command]) => command === text)) return;
  if (!change.state.tasks.some(({ check }) => check === text)) change.emit({ type: 'approval.lapsed', text });
}

export function suggest(change: Change, { command, ...guess }: { command: string; setup?: string }): void {
  const { state, context } = change;
  const setup = context.config.setup ? undefined : guess.setup;
  // The build files or the operator's venv may have changed since the last start.
  withdraw(
    change,
    ({ subject }) => subject.type === 'suggestion' && (subject.command !== command || subject.setup !== setup),
  );
  if (
    context.config.check ||
    [command, asSuggestion(command), asSuggestion(`${guess.setup} && ${command}`)].some(
      (text) => approvalOf(state, text) === false,
    ) ||
    change.state.decisions.some(({ subject }) => subject.type === 'suggestion')
  )
    return;
  openDecision(change, {
    subject: { type: 'suggestion', command, setup },
    agent: null,
    text: `${setup ? `Make worktrees ready with \`${setup}\`, and check` : 'Check'} the team's work with \`${command}\`? ${CHECK_WARNING}`,
    detail:
      'It is a guess from the build files. "yes" saves it in .nexus/config.json, and tries it in a fresh checkout before any more agents start. `nexus-tui init --setup CMD --check CMD` sets another. With no check, work is shown as unverified.',
  });
}

/** A "no" to a guess is kept apart, so that the same command is asked about if the config or a task names it. */
export function asSuggestion(command: string): string {
  return `suggestion ${command}`;
}

function isAbout({ subject }: Decision, command: string): boolean {
  return subject.type === 'command' && subject.command === command;
}
