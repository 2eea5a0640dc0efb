import { merge } from '../../protocol/merge.ts';
import type { FeatureServer } from '../../supervisor/feature.ts';
import type { Team } from '../../supervisor/team.ts';
import { FINDING_COMMANDS } from './server/findings.ts';
import { writeLedger } from './server/ledger-file.ts';
import { trustSentence } from './server/sentences.ts';
import { TRUST_COMMANDS, trustRows } from './server/standings.ts';

/** Gives the function that writes the standings to the project, if they have changed since it last did. */
function ledgerKeeper(team: Team): () => void {
  const sources = (): unknown[] => [team.state.trust, team.state.careers, team.state.debates.tallies];
  // A ledger that was deleted, or that a crash left behind the journal, is written afresh.
  let written = team.state.careers.length > 0 ? [] : sources();
  return () => {
    if (sources().every((source, index) => source === written[index])) return;
    written = sources();
    try {
      writeLedger(team.project.root, trustRows(team));
    } catch (error) {
      // It is only a copy of what the journal has, and the project may be read-only.
      console.error(error);
    }
  };
}

export const TRUST_SERVER = {
  name: 'trust',
  handlers: merge(TRUST_COMMANDS, FINDING_COMMANDS),
  start: ({ team }) => ({ run: ledgerKeeper(team) }),
  sentence: trustSentence,
  dispatch: {
    remark: ({ state }, order) => state.routes.find(({ domain }) => domain === order.domain?.toLowerCase())?.why,
  },
} satisfies FeatureServer;
