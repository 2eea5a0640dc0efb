import { Mode } from '../../protocol/routing.ts';
import { count } from '../../protocol/text.ts';
import type { Mind } from '../reply.ts';
import {
  cite,
  confidenceOf,
  groupsOf,
  MAX_MATCHES,
  namedIn,
  noData,
  type Question,
  type Reply,
  rolesAsked,
  weightOf,
} from '../reply.ts';
import { type Judged, passRate } from '../work.ts';

const LATELY = 10;

export function perceive(mind: Mind, question: Question): Reply {
  const roles = rolesAsked(mind, question);
  const isAbout = (role: string): boolean => roles.length === 0 || roles.includes(role);
  const who = roles.join(' and ') || 'the team';
  const judged = mind.work.judged.filter(({ role }) => isAbout(role));
  const dreams = mind.dreams.filter(({ text }) => roles.length === 0 || namedIn(text, roles).length > 0);
  const noticed = dreams
    .slice(0, MAX_MATCHES)
    .map(({ kind, text, evidenceIds }) => ({ text: `${kind}: ${text}`, evidenceIds }));
  if (judged.length === 0) {
    const reply = noData(`no record yet\nNo check has given a verdict on ${who}.`);
    return noticed.length > 0 ? { ...reply, confidence: 'LOW', matches: noticed } : reply;
  }
  const usuallyPasses = passRate(judged).share >= 0.5;
  const byRole = groupsOf(judged, ({ role }) => [role]).map(([role, steps]) => ({
    text: `${role} ${record(steps)}`,
    evidenceIds: cite(steps.map(({ first }) => first)),
  }));
  return {
    confidence: confidenceOf(
      judged.map(({ first }) => first),
      ({ passed }) => passed !== usuallyPasses,
      question.now,
    ),
    sampleSize: judged.length,
    answer: `${who} ${record(judged)}`,
    matches: [...noticed, ...byRole.slice(0, MAX_MATCHES)],
    files: [],
    caveats: ['Some roles get harder tasks, so a low pass rate may not be the fault of the role.'],
  };
}

function record(steps: Judged[]): string {
  const lately = steps.length > LATELY ? `, and ${passRate(steps.slice(-LATELY)).passed} of the last ${LATELY}` : '';
  return `passed ${passRate(steps).passed} of ${count(steps.length, 'first check')}${lately}`;
}

/** Answers "what if" by comparing pass rates on similar work, by role or by review mode. */
export function speculate(mind: Mind, question: Question): Reply {
  const { text, files, now } = question;
  const roles = rolesAsked(mind, question);
  const { judged, goals } = mind.work;
  const [named] = namedIn(text, new Set([...question.classes, ...goals.map((goal) => goal.class)]));
  const kind = named ?? (files.length > 0 ? undefined : mind.work.step(question.task)?.goal.class);
  const asked = new Set(files);
  const like = judged.filter(
    (step) => (!kind || step.goal.class === kind) && (asked.size === 0 || step.files.some((file) => asked.has(file))),
  );
  const byMode = roles.length < 2 && namedIn(text, ['mode', 'modes', ...Mode.options]).length > 0;
  const choices = groupsOf(like, ({ role, goal }) => {
    if (!byMode) return [`with ${role}`];
    return roles.length === 0 || roles.includes(role) ? [`in ${goal.mode}`] : [];
  })
    .map(([choice, steps]) => ({ choice, steps, rate: smoothedRate(steps, now) }))
    .sort((a, b) => b.rate - a.rate);
  const subject = `${kind ? `${kind} work` : 'work'}${asked.size > 0 ? ' on these files' : ''}${byMode && roles[0] ? ` by ${roles[0]}` : ''}`;
  // Compare the roles that were asked about. A single role is compared with the best of the others.
  const isAsked = ({ choice }: { choice: string }): boolean => roles.some((role) => choice === `with ${role}`);
  const chosen = choices.filter(isAsked);
  const compared = [...chosen, ...choices.filter((each) => !isAsked(each))].slice(0, Math.max(2, chosen.length));
  compared.sort((a, b) => b.rate - a.rate);
  const [best] = compared;
  if (!best) return noData(`nothing to speculate from\nNo ${subject} has had a verdict from its first check.`);

  // The answer says that `best` does better. Evidence against that is a failure by `best`, or a
  // pass by another choice.
  const cases = compared.flatMap(({ steps }) =>
    steps.map(({ first }) => ({ at: first.at, against: first.passed !== (steps === best.steps) })),
  );
  const confidence = confidenceOf(cases, ({ against }) => against, now);
  const untried = byMode ? [] : roles.filter((role) => !like.some((step) => step.role === role));
  const rates = compared.map(({ choice, steps }) => `${passRate(steps).text} ${choice}`);
  return {
    confidence: confidence === 'HIGH' ? 'MEDIUM' : confidence,
    sampleSize: cases.length,
    answer: `speculation: ${subject} passed first time ${rates.join(', ')}`,
    matches: choices.slice(0, MAX_MATCHES).map(({ choice, steps }) => ({
      text: `${passRate(steps).text} ${choice}`,
      evidenceIds: cite(steps.map(({ first }) => first)),
    })),
    files: [],
    caveats: [
      'Past tasks were not assigned at random, so this shows correlation, not cause.',
      ...untried.map((role) => `${role} has had no such work.`),
    ],
  };
}

/** A pass rate smoothed toward one half, so that 1 of 1 does not outrank 9 of 10. */
function smoothedRate(steps: Judged[], now: number): number {
  const verdicts = steps.map(({ first }) => first);
  const passes = verdicts.filter(({ passed }) => passed);
  return (weightOf(passes, now) + 1) / (weightOf(verdicts, now) + 2);
}
