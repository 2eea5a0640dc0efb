import { commandsIn } from '../../protocol/config.ts';
import { answerOn, type Loosening, type LooseningSubject } from '../../protocol/loosening.ts';
import type { State } from '../../protocol/state.ts';
import type { Change, Context } from '../change.ts';
import type { PendingSetting } from '../extensions.ts';
import { features } from '../extensions.ts';
import { approve, CHECK_WARNING } from './approvals.ts';
import { approvalOf, keepAsking } from './open.ts';

/** A role's hooks, servers and permission mode, or a member's folders. They are asked about at a launch too. */
export type Power = { fingerprint: string; line: string };

const DEFAULTS_HOLD =
  'Until you say yes the defaults hold, and a goal keeps the mode and the reviews that it began with. You are asked again about what changes. After a "no", `nexus-tui init` asks again.';

/**
 * Keeps one decision open for all that the project's files loosen and the operator has not answered. The commands,
 * powers and features' settings that would each be asked about by themselves are part of it, so that a clone needs one yes.
 */
export function askAboutLoosening(change: Change, input: { settings: Loosening[]; powers: Power[] }): void {
  // A value that was tightened is the new bound, so that loosening it again is asked about.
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
    isPutBy: (decision: { subject: object }) => JSON.stringify(decision.subject) === JSON.stringify(subject),
    draft: () => ({
      subject,
      agent: null,
      text: "Allow these settings in the project's .nexus/? They loosen permissions, spend more, publish or skip a review.",
      detail: [list, commands.length > 0 && CHECK_WARNING, DEFAULTS_HOLD].filter(Boolean).join('\n\n'),
    }),
  };
  keepAsking(change, ['loosening'], isNeeded ? [question] : []);
}

/** A "no" is seldom meant for the check too, so commands and powers are then asked about when they are needed. */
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

/** Forgets each "no" to a setting, so that it is asked about again. */
export function reconsiderSettings(change: Change, _input: null): void {
  for (const { key, approved } of change.state.settingAnswers)
    if (!approved) change.emit({ type: 'setting.reopened', key });
}
