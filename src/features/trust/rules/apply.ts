import { find, remove, update } from '../../../kernel/index.ts';
import type { Entry } from '../../../protocol/events.ts';
import type { Verdict } from '../../../protocol/standing.ts';
import type { State } from '../../../protocol/state.ts';
import type { Career } from '../records/trust.ts';
import { NEW_CAREER, NO_VERDICTS } from './standings.ts';

/** The trend is what this many verdicts did to the weight. */
const TREND_VERDICTS = 5;

export function applyToTrust(state: State, entry: Entry): void {
  switch (entry.type) {
    case 'task.judged':
      enter(state, entry.role, entry.task, entry.verdict, null);
      break;
    case 'finding.judged':
      if (entry.counts) enter(state, entry.role, entry.id, entry.ruling?.verdict ?? null, entry.replaces);
      break;
    case 'finding.filed': {
      const { role, severity, due, misplaced } = entry.finding;
      if (misplaced || severity === 'critical' || severity === 'high') break;
      const career = careerIn(state, role);
      career.unsampled = due ? 0 : career.unsampled + 1;
      break;
    }
    case 'role.staged':
      Object.assign(careerIn(state, entry.role), { stage: entry.stage, pinned: entry.pinned });
      break;
    case 'role.struck':
      remove(state.careers, ({ role }) => role === entry.role);
      break;
    case 'role.proposed':
      careerIn(state, entry.role).proposed = entry.proposed;
      break;
    case 'role.failed':
      careerIn(state, entry.role).failures.push(entry.task);
      break;
    case 'role.quarantined':
      Object.assign(careerIn(state, entry.role), { quarantined: entry.quarantined, failures: [] });
      break;
    case 'task.ended': {
      const done = entry.state === 'done' ? find(state.tasks, ({ id }) => id === entry.task) : undefined;
      update(state.careers, ({ role, failures }) => role === done?.role && failures.length > 0, { failures: [] });
      break;
    }
    case 'task.routed': {
      const isSame = ({ domain }: { domain: string }): boolean => domain === entry.domain;
      const turns = (find(state.routes, isSame)?.turns ?? 0) + 1;
      remove(state.routes, isSame);
      state.routes.push({ domain: entry.domain, turns, why: entry.why });
      careerIn(state, entry.role).routed += 1;
      break;
    }
  }
}

function enter(state: State, role: string, id: string, verdict: Verdict | null, replaces: Verdict | null): void {
  const add = (counted: keyof typeof NO_VERDICTS, amount: number): void => {
    const row = state.trust.find((tally) => tally.role === role);
    if (row) row[counted] += amount;
    else state.trust.push({ role, ...NO_VERDICTS, [counted]: amount });
  };
  if (replaces && replaces !== 'unverifiable') {
    add(replaces, -1);
    const career = careerIn(state, role);
    career.latest = career.latest.filter((latest) => latest.id !== id);
  }
  if (verdict && verdict !== 'unverifiable') {
    add(verdict, 1);
    const career = careerIn(state, role);
    career.latest = [...career.latest, { id, verdict }].slice(-TREND_VERDICTS);
  }
}

function careerIn(state: State, role: string): Career {
  const career = state.careers.find((row) => row.role === role);
  if (career) return career;
  const fresh = { role, ...NEW_CAREER, failures: [], latest: [] };
  state.careers.push(fresh);
  return fresh;
}
