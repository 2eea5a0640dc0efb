import * as z from 'zod';

/** A number grows as the setting loosens, so a yes to it covers any lower one. A text is a digest, and covers itself. */
const Setting = z.object({ key: z.string(), value: z.union([z.number(), z.string()]) });

/** The operator's latest answer on a setting. */
export const SettingAnswer = Setting.extend({ approved: z.boolean() });
export type SettingAnswer = z.infer<typeof SettingAnswer>;

/** Something in a project's `.nexus/` that loosens permissions, spends more, publishes or skips a review. */
export type Loosening = z.infer<typeof Setting> & {
  /** What the operator is shown. */
  line: string;
  /** A role that must not run with its default until they have answered. */
  holdsRole?: string;
};

/** All that one yes approves: settings, what `approval.given` names, and features' settings. */
export const LooseningSubject = z.object({
  type: z.literal('loosening'),
  settings: z.array(Setting),
  commands: z.array(z.string()),
  fingerprints: z.array(z.string()),
  others: z.array(z.object({ name: z.string(), text: z.string() })),
});
export type LooseningSubject = z.infer<typeof LooseningSubject>;

/** Undefined until the operator has said. */
export function answerOn(answers: SettingAnswer[], { key, value }: Loosening): boolean | undefined {
  const answer = answers.find((each) => each.key === key);
  if (answer?.value === value) return answer.approved;
  return (
    (answer?.approved && typeof answer.value === 'number' && typeof value === 'number' && value < answer.value) ||
    undefined
  );
}
