import { commandsIn } from '../../protocol/config.ts';
import { answerOn, type Decision, type Loosening, type LooseningSubject } from '../../protocol/decision.ts';
import { memberInFolder } from '../../protocol/member.ts';
import type { State } from '../../protocol/state.ts';
import type { Change, Context } from '../change.ts';
import { features, type NeededCommand, type PendingSetting } from '../extensions.ts';
import { commandsOf } from '../goals/settings.ts';
import { openTasks } from '../tasks/queries.ts';
import { approvalOf, keepAsking, openDecision, withdraw } from './open.ts';

export const CHECK_WARNING =
  'A check runs code that agents wrote, with no permission prompt. It runs in a sandbox, unless you allow otherwise.';

export function approve(change: Change, input: { text: string; approved: boolean }): void {
  if (approvalOf(change.state, input.text) !== input.approved) change.emit({ type: 'approval.given', ...input });
  // Several agents may be waiting for this approval, so withdraw all of their questions.
  if (input.approved)
    withdraw(change, ({ subject }) => subject.type === 'settings' && subject.fingerprint === input.text);
}

/** Asks the operator about each needed shell command that is neither approved nor declined. */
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
      configured({ "member's check": site && memberInFolder(change.context.config, site)?.check }),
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
      openDecision(change, { subject: { type: 'command', command }, text: question, detail: source });
      continue;
    }
    const kind = command === setup ? 'setup' : command === teardown ? 'teardown' : 'check';
    const otherwise = kind === 'check' ? ', and work that nothing else checks is shown as unverified' : '';
    openDecision(change, {
      subject: { type: 'command', command },
      text: `Run \`${command}\` as a ${kind}? ${CHECK_WARNING.replace('check', kind)}`,
      detail: `${source} If you answer "no", the command is not run${otherwise}. \`nexus-tui init --${command === taskCheck ? 'task-check' : kind} CMD\` approves a command later.`,
    });
  }
}

function configured(commands: Record<string, string | undefined>): NeededCommand[] {
  return Object.entries(commands).flatMap(([name, command]) =>
    command ? { command, source: `It is the ${name} in .nexus/config.json.` } : [],
  );
}

/** Forgets the approval of a task's own check once no live task uses it, so that approvals do not pile up. */
export function releaseCheck(change: Change, text: string | null): void {
  if (text === null || approvalOf(change.state, text) === undefined) return;
  if (commandsIn(change.context.config).some(([, command]) => command === text)) return;
  if (!change.state.tasks.some(({ check }) => check === text)) change.emit({ type: 'approval.lapsed', text });
}

export function suggest(change: Change, { command, ...guess }: { command: string; setup?: string }): void {
  const { state, context } = change;
  const setup = context.config.setup ? undefined : guess.setup;
  // Withdraw an outdated suggestion: the build files or the venv may have changed since.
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
    text: `${setup ? `Set up worktrees with \`${setup}\`, and check` : 'Check'} the team's work with \`${command}\`? ${CHECK_WARNING}`,
    detail:
      'This command is a guess from the build files. "yes" saves it in .nexus/config.json, and tries it in a fresh checkout before any more agents start. `nexus-tui init --setup CMD --check CMD` sets other commands. With no check, work is shown as unverified.',
  });
}

/** The approval key for a guessed command. It differs, so a "no" does not decline the same command in the config. */
export function asSuggestion(command: string): string {
  return `suggestion ${command}`;
}

function isAbout({ subject }: Decision, command: string): boolean {
  return subject.type === 'command' && subject.command === command;
}

/** A privilege that needs approval: a role's hooks, MCP servers and permission mode, or a member's folders. */
export type Power = { fingerprint: string; line: string };

const DEFAULTS_APPLY =
  'The defaults apply until you approve these settings. Goals that have already started keep their mode (fast, balanced or full) and their reviews. You are asked again if a setting changes. After a "no", `nexus-tui init` asks again.';

/**
 * Asks the operator one question about all unapproved project settings that relax a default. The
 * question also covers shell commands and roles' privileges, so a fresh clone needs a single yes.
 */
export function askAboutLoosening(change: Change, input: { settings: Loosening[]; powers: Power[] }): void {
  // If an approved setting was made stricter, save the new value, so that relaxing it again needs a new approval.
  allowSettings(change, { settings: input.settings.filter((each) => answerOn(change.state.settingAnswers, each)) });
  const { state, context } = change;
  const settings = input.settings.filter((each) => answerOn(state.settingAnswers, each) === undefined);
  const powers = input.powers.filter(
    ({ fingerprint }) =>
      !approvalOf(state, fingerprint) && !state.settingAnswers.some(({ key }) => key === fingerprint),
  );
  const others = pendingSettings(state, context);
  const commands = commandsIn(context.config).filter(([, command]) => approvalOf(state, command) === undefined);
  const subject: LooseningSubject = {
    type: 'loosening',
    settings: settings.map(({ key, value }) => ({ key, value })),
    commands: commands.map(([, command]) => command),
    fingerprints: powers.map(({ fingerprint }) => fingerprint),
    others: others.map(({ name, text }) => ({ name, text })),
  };
  const lines = [
    ...[...settings, ...powers, ...others].map(({ line }) => line),
    ...commands.map(([key, command]) => `${key} runs \`${command}\``),
  ];
  const list = lines.map((line) => `- ${line.trimEnd().replaceAll('\n', '\n    ')}`).join('\n');
  const isNeeded = settings.length > 0 || powers.length + others.length > 1;
  const question = {
    matches: (decision: { subject: object }) => JSON.stringify(decision.subject) === JSON.stringify(subject),
    draft: () => ({
      subject,
      text: "Allow these settings in the project's .nexus/? They loosen permissions, spend more, publish or skip a review.",
      detail: [list, commands.length > 0 && CHECK_WARNING, DEFAULTS_APPLY].filter(Boolean).join('\n\n'),
    }),
  };
  keepAsking(change, ['loosening'], isNeeded ? [question] : []);
}

/** Records the answer about project settings. After a "no", commands and privileges are asked about one by one. */
export function looseningAnswered(change: Change, subject: LooseningSubject, approved: boolean): void {
  for (const setting of subject.settings) change.emit({ type: 'setting.answered', ...setting, approved });
  if (approved) for (const text of [...subject.fingerprints, ...subject.commands]) approve(change, { text, approved });
  else for (const key of subject.fingerprints) change.emit({ type: 'setting.answered', key, value: key, approved });
  for (const other of pendingSettings(change.state, change.context))
    if (subject.others.some(({ name, text }) => name === other.name && text === other.text))
      other.answer(change, approved);
}

export function pendingSettings(state: State, context: Context): PendingSetting[] {
  return features().flatMap(({ approvals }) => approvals?.settings?.(state, context) ?? []);
}

export function allowSettings(change: Change, input: { settings: Loosening[] }): void {
  for (const { key, value } of input.settings) {
    const answer = change.state.settingAnswers.find((each) => each.key === key);
    if (answer?.value !== value || !answer.approved)
      change.emit({ type: 'setting.answered', key, value, approved: true });
  }
}

export function reconsiderSettings(change: Change, _input: null): void {
  for (const { key, approved } of change.state.settingAnswers)
    if (!approved) change.emit({ type: 'setting.reopened', key });
}

export function settingsChanged(
  change: Change,
  input: { agent: string; fingerprint: string; files: string[]; diff: string },
): void {
  openDecision(change, {
    subject: { type: 'settings', fingerprint: input.fingerprint },
    agent: input.agent,
    text: `Start ${input.agent} although an agent has changed ${input.files.join(', ')} in its worktree? Such files can run commands and grant permissions without asking you.`,
    detail: input.diff,
  });
}

/** Asks the operator to approve a role file's privileges or, if `file` is null, an agent's editing folders in place. */
export function powersClaimed(
  change: Change,
  input: { agent: string; fingerprint: string; file: string | null; powers: string },
): void {
  openDecision(change, {
    subject: { type: 'settings', fingerprint: input.fingerprint },
    agent: input.agent,
    text: input.file
      ? `Start ${input.agent} with the settings in ${input.file}? They can run commands and grant permissions without asking you. You are asked again if they change.`
      : `Let ${input.agent} work in the folders that .nexus/config.json gives it? It edits them in place, with no worktree and no merge for you to approve. You are asked again if the list of folders changes.`,
    detail: input.powers,
  });
}

/** `name` is the name and version of the engine (the agent CLI) that failed the self-test. */
export function selfTestFailed(
  change: Change,
  input: { agent: string; fingerprint: string; name: string; faults: string[] },
): void {
  if (change.agent(input.agent).stopped !== null) return;
  openDecision(change, {
    subject: { type: 'settings', fingerprint: input.fingerprint },
    agent: input.agent,
    text: `${input.name} did not pass the self-test: ${input.faults.join('; ')}. Start ${input.agent} anyway?`,
    detail:
      'The self-test called no real model. Update nexus-tui, go back to the version that you had, or undo a recent change of settings or policy. `nexus-tui doctor` repeats the test. "yes" applies to every agent on this version.',
  });
}
