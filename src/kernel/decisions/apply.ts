import type { Entry } from '../../protocol/events.ts';
import type { State } from '../../protocol/state.ts';
import { remove, update } from '../lists.ts';

export function applyToDecisions(state: State, entry: Entry): void {
  switch (entry.type) {
    case 'decision.opened':
      state.counters.decision += 1;
      state.decisions.push(entry.decision);
      break;
    case 'decision.posted':
      update(state.decisions, ({ id }) => id === entry.id, { comment: entry.comment });
      break;
    case 'decision.answered':
    case 'decision.withdrawn':
      remove(state.decisions, ({ id }) => id === entry.id);
      break;
    case 'grant.added':
      state.counters.grant += 1;
      state.grants.push(entry.grant);
      break;
    case 'grant.revoked':
      remove(state.grants, ({ id }) => id === entry.id);
      break;
    case 'approval.given':
      remove(state.approvals, ({ text }) => text === entry.text);
      state.approvals.push({ text: entry.text, approved: entry.approved });
      break;
    case 'setting.answered':
      remove(state.settingAnswers, ({ key }) => key === entry.key);
      state.settingAnswers.push({ key: entry.key, value: entry.value, approved: entry.approved });
      break;
    case 'setting.reopened':
      remove(state.settingAnswers, ({ key }) => key === entry.key);
      break;
    case 'approval.lapsed':
      remove(state.approvals, ({ text }) => text === entry.text);
      break;
  }
}
