import { muster } from './agents/members.ts';
import { enforceBudgets } from './budget/enforce.ts';
import { requestWindow } from './budget/windows.ts';
import type { Change } from './change.ts';
import { forgetAbsentJobs, settleRuns } from './cron/runs.ts';
import { askAboutJobs } from './cron/switches.ts';
import { settleDebates } from './debate/debates.ts';
import { requestApprovals } from './decisions/approvals.ts';
import { requestReleases } from './goals/holds.ts';
import { keepRules } from './goals/kept-rules.ts';
import { dropStaleReviews } from './goals/reviews.ts';
import { settleHiring } from './hiring/rules.ts';
import { failCutOff } from './links/given.ts';
import { packParcels } from './links/links.ts';
import { bounceCutOff } from './links/mail.ts';
import { shelveNotes } from './mail/notes.ts';
import { settleDrains } from './memory/drain.ts';
import { askAboutDocket } from './proposals/asking.ts';
import { archiveDocket, tendProposals } from './proposals/tend.ts';
import { supervise } from './supervision/supervise.ts';
import { archive, archiveAgents } from './tasks/archive.ts';
import { conclude } from './tasks/conclude.ts';
import { schedule } from './tasks/schedule.ts';
import { cancelOrphans, reportStranded } from './tasks/stranded.ts';
import { settleTrust } from './trust/trust.ts';

/** These end tasks, start duties and send mail, which the others may then have to take up. They repeat until none emits. */
const UNTIL_QUIET = [
  settleDebates,
  settleTrust,
  conclude,
  failCutOff,
  bounceCutOff,
  dropStaleReviews,
  cancelOrphans,
  reportStranded,
  tendProposals,
  settleDrains,
  settleRuns,
  settleHiring,
  muster,
  archiveAgents,
];

/** These run once, in order. Budgets and breakers halt agents before slots are given out, and tasks are archived last. */
const AFTERWARDS = [
  keepRules,
  enforceBudgets,
  supervise,
  schedule,
  requestWindow,
  requestReleases,
  askAboutDocket,
  askAboutJobs,
  requestApprovals,
  packParcels,
  archive,
  archiveDocket,
  forgetAbsentJobs,
  shelveNotes,
];

/** What follows from a rule. No command may come for hours, so what one step leaves for another is done now. */
export function settle(change: Change): void {
  let before: number;
  do {
    before = change.events.length;
    for (const step of UNTIL_QUIET) step(change);
  } while (change.events.length > before);
  for (const step of AFTERWARDS) step(change);
}
