import { produce } from 'immer';
import type { Entry } from '../protocol/events.ts';
import type { State } from '../protocol/state.ts';
import { applyToAgents } from './agents/apply.ts';
import { applyToBoard } from './board.ts';
import { applyToMeters } from './budget/meters.ts';
import { applyToDecisions } from './decisions/open.ts';
import { features } from './extensions.ts';
import { applyToComments } from './goals/comments.ts';
import { applyToLanding } from './goals/landing.ts';
import { applyToGoals } from './goals/settings.ts';
import { applyToLog } from './log.ts';
import { applyToMail } from './mail/apply.ts';
import { applyToOutside } from './outside/admit.ts';
import { applyToVitals } from './supervision/vitals.ts';
import { applyToTasks } from './tasks/apply.ts';
import { applyToWorktrees } from './worktrees.ts';

/** Returns the state after a journal entry. Unchanged parts of the state keep their object identity. */
export function apply(state: State, entry: Entry): State {
  return produce(state, (draft) => {
    draft.seq = entry.seq;
    applyToAgents(draft, entry);
    applyToTasks(draft, entry);
    applyToGoals(draft, entry);
    applyToLanding(draft, entry);
    applyToComments(draft, entry);
    applyToMeters(draft, entry);
    applyToVitals(draft, entry);
    applyToMail(draft, entry);
    applyToOutside(draft, entry);
    for (const feature of features()) feature.apply?.(draft, entry);
    applyToDecisions(draft, entry);
    applyToBoard(draft, entry);
    applyToWorktrees(draft, entry);
    applyToLog(draft, entry);
  });
}
