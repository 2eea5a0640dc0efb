import type { Config } from '../../protocol/config.ts';
import { answerOn, type Loosening, type LooseningSubject } from '../../protocol/loosening.ts';
import type { Change } from '../change.ts';
import { jobsOf } from '../cron/jobs.ts';
import { jobAnswered } from '../cron/switches.ts';
import { specText } from '../cron/texts.ts';
import { approve, CHECK_WARNING } from './approvals.ts';
import { approvalOf, keepAsking } from './open.ts';

/** A role's hooks, servers and permission mode, or a member's folders. They are asked about at a launch too. */
export type Power = { fingerprint: string; line: string };

const DEFAULTS_HOLD =
  'Until you say yes the defaults hold, and a goal keeps the mode and the reviews that it began with. You are asked again about what changes. After a "no", `nexus-tui init` asks again.';

/**
 * Keeps one decision open for all that the project's files loosen and the operator has not answered. The commands,
 * powers and jobs that would each be asked about by themselves are part of it, so that a clone needs one yes.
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
  const jobs = jobsOf(state, context).filter(({ source, isAsking }) => source === 'config' && isAsking);
  const commands = commandsIn(context.config).filter(([, command]) => approvalOf(state, command) === undefined);
  const subject: LooseningSubject = {
    type: 'loosening',
    settings: settings.map(({ key, value }) => ({ key, value })),
    commands: commands.map(([, command]) => command),
    fingerprints: powers.map(({ fingerprint }) => fingerprint),
    jobs: jobs.map(({ name, text }) => ({ name, text })),
  };
  const lines = [
    ...[...settings, ...powers].map(({ line }) => line),
    ...jobs.map(({ name, spec }) => `jobs.${name} runs on a schedule:\n${specText(spec)}`),
    ...commands.map(([key, command]) => `${key} runs \`${command}\``),
  ];
  const list = lines.map((line) => `- ${line.trimEnd().replaceAll('\n', '\n    ')}`).join('\n');
  const isNeeded = settings.length > 0 || powers.length + jobs.length > 1;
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
  for (const job of jobsOf(change.state, change.context))
    if (job.isAsking && subject.jobs.some(({ name, text }) => name === job.name && text === job.text))
      jobAnswered(change, job, approved);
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

function commandsIn({ setup, check, taskCheck, teardown, dev, gatekeeper, members }: Config): [string, string][] {
  return [
    ...Object.entries({ setup, check, taskCheck, teardown, dev, 'gatekeeper.ci': gatekeeper.ci }),
    ...Object.entries(members).map(([name, member]) => [`members.${name}.check`, member.check]),
  ].flatMap(([key, command]): [string, string][] => (key && command ? [[key, command]] : []));
}
