import type { Dream, Surroundings } from '../protocol/oracle.ts';
import { count, headline } from '../protocol/text.ts';
import { type Case, fixOf } from './failures.ts';
import { failureText } from './intents/retrieval.ts';
import type { Mind } from './reply.ts';
import { cite, DAY_MS, groupsOf, MAX_MATCHES, namedIn } from './reply.ts';
import { type Judged, passRate, rolesOf, type Step, type Work } from './work.ts';

/** Events older than this are ignored, as they have been handled or no longer matter. */
const RECENT_MS = 30 * DAY_MS;

/** An event must occur this many times to count as repeated, since twice can be chance. */
const REPEATED = 3;

/** Comparing a role's recent and earlier pass rates needs at least this many checks on each side. */
const DRIFT_SPAN = 5;
const DRIFT = 0.35;

const BACKLOG = 5;

/** Scans history for repeated failures, changing pass rates, backlogs and missed teamwork. */
export function dream({ failures, work }: Mind, { roles, waiting }: Surroundings, now: number): Dream[] {
  const isRecent = ({ at }: { at: number }): boolean => now - at < RECENT_MS;
  const cases = failures.cases.all().filter((each) => isRecent(each) && each.outcome !== 'harmless');
  const steps = work.steps.filter(isRecent);
  const kinds = [loops(cases, work), drifts(work.judged, isRecent), backlogs(waiting, work), pairings(steps, roles)];
  return kinds.flatMap((dreams) => dreams.slice(0, MAX_MATCHES));
}

function loops(cases: Case[], work: Work): Dream[] {
  const stuck = groupsOf(cases, ({ task, runs }) => (runs >= REPEATED ? [task] : []))
    .flatMap(([, held]) => held.toSorted((a, b) => b.runs - a.runs).slice(0, 1))
    .sort((a, b) => b.seq - a.seq)
    .map((each) => {
      const role = work.step(each.task)?.role;
      const text = `${each.task}${role ? ` (${role})` : ''} hit the same failure ${each.runs} times: ${headline(failureText(each), 100)}`;
      return { text, evidenceIds: cite([each]) };
    });
  const returning = groupsOf(cases, (each) => (fixOf(each) ? [each.key] : [])).flatMap(([, held]) => {
    // Count distinct fixes, since one passing check of a goal fixes the failure in all its subtasks.
    const fixes = new Set(held.map(fixOf)).size;
    const [first] = held;
    if (!first || fixes < REPEATED) return [];
    return {
      text: `fixed ${fixes} times, so the cause may remain: ${headline(failureText(first), 100)}`,
      evidenceIds: cite(held),
    };
  });
  return [...returning.slice(0, 2), ...stuck].map((found) => ({ kind: 'loop', ...found }));
}

function drifts(judged: Judged[], isRecent: (moment: { at: number }) => boolean): Dream[] {
  return groupsOf(judged, ({ role }) => [role]).flatMap(([role, steps]): Dream[] => {
    const span = Math.min(2 * DRIFT_SPAN, Math.floor(steps.length / 2));
    const latest = steps.slice(-span).map(({ first }) => first);
    if (span < DRIFT_SPAN || !latest.some(isRecent)) return [];
    const [before, lately] = [passRate(steps.slice(0, -span)), passRate(steps.slice(-span))];
    if (Math.abs(lately.share - before.share) < DRIFT) return [];
    const way = lately.share < before.share ? 'slipping' : 'improving';
    const text = `${role} is ${way}: it passed ${lately.text} first checks lately, and ${before.text} before`;
    return [{ kind: 'drift', text, evidenceIds: cite(latest) }];
  });
}

function backlogs(waiting: Surroundings['waiting'], work: Work): Dream[] {
  return groupsOf(waiting, ({ kind }) => [kind])
    .filter(([, held]) => held.length >= BACKLOG)
    .map(([kind, held]) => ({
      kind: 'backlog',
      text: `${held.length} ${kind} signals wait to be drained`,
      evidenceIds: cite(held.flatMap(({ task }) => work.step(task)?.closed ?? [])),
    }));
}

/** Finds roles that agents asked for in vain, and pairs of roles that edit the same files but never share a goal. */
function pairings(steps: Step[], roles: string[]): Dream[] {
  const unanswered = groupsOf(steps, ({ role, goal, closed }) => {
    const called = closed && goal.ended ? namedIn(closed.calls, roles) : [];
    return called.filter((other) => !rolesOf(goal).includes(other)).map((other) => `${role} called for ${other}`);
  })
    .filter(([, held]) => held.length > 1)
    .map(([call, held]) => ({
      text: `${call} in ${count(held.length, 'closing')}, but that role never joined those goals`,
      evidenceIds: cite(held.flatMap(({ closed }) => closed ?? [])),
    }));

  const pairOf = (one: string, other: string): string => [one, other].sort().join(' and ');
  const crews = [...new Set(steps.map(({ goal }) => goal))].map(rolesOf);
  const met = new Set(crews.flatMap((crew) => crew.flatMap((one) => crew.map((other) => pairOf(one, other)))));
  const lastBy = new Map<string, string>();
  // Skip a goal's lead agent if it delegated edits, since its commit contains all its workers' files.
  const builders = steps.filter(
    ({ id, goal }) => id !== goal.id || !goal.steps.slice(1).some(({ files }) => files.length > 0),
  );
  const apart = groupsOf(builders, ({ role, files }) => {
    const earlier = files.flatMap((file) => lastBy.get(file) ?? []);
    for (const file of files) lastBy.set(file, role);
    return [...new Set(earlier.map((other) => pairOf(role, other)))].filter((pair) => !met.has(pair));
  })
    .filter(([, held]) => held.length >= REPEATED)
    .map(([pair, held]) => ({
      text: `${pair} changed each other's files ${held.length} times, and never shared a goal`,
      evidenceIds: cite(held),
    }));
  return [...unanswered, ...apart].map((found) => ({ kind: 'pairing', ...found }));
}
