import picomatch from 'picomatch';
import { type Change, type Context, everyRole, tell } from '../../../kernel/index.ts';
import { OPERATOR } from '../../../protocol/agent.ts';
import { extensionsOf } from '../../../protocol/languages.ts';
import type { State } from '../../../protocol/state.ts';
import { DAY_MS } from '../../../protocol/when.ts';
import { careerOf } from '../../trust/rules/standings.ts';
import { type Gap, WATCH_SCORE, WEIGHTS } from '../records.ts';

/** Averages divide by at least this count, so that one task, verdict or mention weighs little. */
const ENOUGH = 3;

/** How long a trend estimate stays valid, and how long to wait before retrying a failed hire. */
export const VALID_DAYS = 30;

type Rules = Pick<Context, 'roles' | 'unavailable' | 'routing'>;

/** The roles that list the domain or review its files, including suspended and untested roles. */
export function rolesCovering(state: State, rules: Rules, domain: string): Context['roles'] {
  const sample = extensionsOf(domain).map((extension) => `src/sample.${extension}`)[0];
  return everyRole(rules).filter(({ name, domains = [] }) => {
    if (['retired', 'deprecated'].includes(careerOf(state, name).stage ?? '')) return false;
    const files = Object.hasOwn(rules.routing.languages, name) ? (rules.routing.languages[name] ?? []) : [];
    return domains.some((word) => word.toLowerCase() === domain) || (sample && picomatch.isMatch(sample, files));
  });
}

/** Scores the domains that no role covers, highest first: those with a share of the repository, or with failed tasks. */
export function scoreGaps(state: State, rules: Rules, shares: Record<string, number>): Gap[] {
  const failed = state.hiring.verdicts.flatMap(({ poor, domains }) => (poor > 0 ? domains : []));
  return Object.entries({ ...Object.fromEntries(failed.map((domain) => [domain, 0])), ...shares })
    .filter(([domain]) => rolesCovering(state, rules, domain).length === 0)
    .map(([domain, share]) => gapIn(state, domain, share))
    .sort((a, b) => b.score - a.score || a.domain.localeCompare(b.domain));
}

/** Rescores the domains that no role covers, and tells the operator of any that newly reach `WATCH_SCORE`. */
export function surveyed(change: Change, { shares }: { shares: Record<string, number> }): void {
  const before = change.state.hiring.gaps;
  const gaps = scoreGaps(change.state, change.context, shares);
  if (JSON.stringify(gaps) === JSON.stringify(before)) return;
  change.emit({ type: 'gaps.scored', gaps });
  for (const { domain, score } of gaps.filter(isWatched))
    if (!before.some((gap) => gap.domain === domain && isWatched(gap)))
      tell(
        change,
        OPERATOR,
        `No role covers ${domain}, and that gap is now on the watch list for hiring, with a score of ${score.toFixed(2)}. \`hiring\` shows why, and \`hire ${domain}\` starts a hire now.`,
      );
}

export function isWatched({ score }: Gap): boolean {
  return score >= WATCH_SCORE;
}

/** Whether `since` is recent. Age is measured to the end of the last goal, so nothing expires in an idle team. */
export function isRecent({ hiring }: State, since: number): boolean {
  return hiring.goalEndedAt - since < VALID_DAYS * DAY_MS;
}

export function scoutingOf(state: State, domain: string): State['hiring']['scoutings'][number] | undefined {
  return state.hiring.scoutings.find((each) => each.domain === domain && isRecent(state, each.at));
}

function gapIn(state: State, domain: string, share: number): Gap {
  const { work, verdicts, mentions } = state.hiring;
  const within = ({ domains }: { domains: string[] }): boolean => domains.includes(domain);
  const mean = (values: number[]): number =>
    rounded(values.reduce((sum, value) => sum + value, 0) / Math.max(values.length, ENOUGH));
  const signals = {
    share: rounded(share),
    fallback: mean(work.filter(within).map(({ role }) => Number(role !== null))),
    poor: mean(verdicts.filter(within).map(({ poor }) => poor)),
    trend: scoutingOf(state, domain)?.value ?? null,
    mentions: mean(mentions.filter((named) => named.includes(domain)).map(() => 1)),
  };
  const score =
    WEIGHTS.share * signals.share +
    WEIGHTS.fallback * signals.fallback +
    WEIGHTS.poor * signals.poor +
    WEIGHTS.trend * (signals.trend ?? 0) +
    WEIGHTS.mentions * signals.mentions;
  return { domain, score: rounded(score), signals };
}

/** Rounds to the two decimals that are displayed, so that a score shown as 0.70 has reached a threshold of 0.70. */
export function rounded(value: number): number {
  return Math.round(value * 100) / 100;
}
