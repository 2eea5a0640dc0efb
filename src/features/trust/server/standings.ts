import { OPERATOR } from '../../../protocol/agent.ts';
import { Refusal } from '../../../protocol/refusal.ts';
import { BOSS_ROLE } from '../../../protocol/role.ts';
import type { Standing } from '../../../protocol/standing.ts';
import { clock, table } from '../../../protocol/table.ts';
import { count, headline } from '../../../protocol/text.ts';
import { checkNewcomer } from '../../../roster/contracts.ts';
import type { Handlers } from '../../../supervisor/commands/handler.ts';
import { requireStartable } from '../../../supervisor/commands/startable.ts';
import { originFor } from '../../../supervisor/runners/workspace.ts';
import type { Team } from '../../../supervisor/team.ts';
import { challengeTally } from '../../debate/rules/challenges.ts';
import type { TrustRow, VerdictRow } from '../records/trust.ts';
import { standingOf, standings } from '../rules/standings.ts';
import { type Ledger, withLedger } from './verdicts.ts';

type Names = 'trust' | `trust ${'verdict' | 'stage' | 'release' | 'trial' | 'vet'}`;

export const TRUST_COMMANDS: Handlers<Names> = {
  async trust({ team }, input) {
    if (input.role === undefined) {
      team.settings.reloadRoles();
      const data = trustRows(team);
      return { data, text: standingsText(data) };
    }
    const role = knownRole(team, input.role);
    return withLedger(team, (ledger) => {
      const verdicts = verdictsOn(ledger, role);
      const data = trustRows(team, [role]).flatMap((row) => (row.role === role ? { ...row, verdicts } : []));
      const rows = verdicts.map(({ at, id, verdict, by, reason }) => [
        clock(at),
        id,
        verdict,
        by,
        headline(reason, 200),
      ]);
      const none = "No verdict yet. A task's first check gives one, and so does a validated finding.";
      return { data, text: `${standingsText(data)}\n\n${table(['TIME', 'ON', 'VERDICT', 'BY', 'WHY'], rows, none)}` };
    });
  },

  'trust verdict'({ team }, input, { caller }) {
    const role = knownRole(team, input.role);
    const finding = team.secrets.hide(input.finding);
    const isIt = ({ id }: { id: string }): boolean => id.toLowerCase() === finding.toLowerCase();
    return withLedger(team, ({ findings, judged }) => {
      const on = findings.find(isIt) ?? judged.findLast((row) => isIt(row) && (row.task !== null || row.role === role));
      team.decide('overrule', { ...input, role, on }, caller);
      const before = on?.ruling && on.ruling.verdict !== input.verdict ? `, in place of ${on.ruling.verdict}` : '';
      const note = on ? on.repeats && ` It repeats ${on.repeats}, so it does not count.` : ' No agent filed it here.';
      return told(team, role, `${on?.id ?? finding} is ${input.verdict}${before}.${note ?? ''} `);
    });
  },

  'trust stage'({ team }, input, { caller }) {
    const role = knownRole(team, input.role);
    team.decide('setStage', { ...input, role }, caller);
    return told(team, role);
  },

  'trust release'({ team }, input, { caller }) {
    const role = knownRole(team, input.role);
    team.decide('releaseRole', { role }, caller);
    return told(team, role, 'Released. ');
  },

  async 'trust trial'({ team }, input, { caller }) {
    const role = knownRole(team, input.role);
    await requireStartable(team, role);
    const order = { role, text: input.task, origin: await originFor(team), dispatcher: OPERATOR };
    const id = team.decide('startTrial', order, caller);
    return {
      data: { id },
      text: `${id} is a trial of ${role}. \`nexus-tui trust vet ${role}\` puts it to a challenger.`,
    };
  },

  async 'trust vet'({ team }, input, { caller }) {
    const role = knownRole(team, input.role);
    await requireStartable(team, role);
    const { roster } = team.settings;
    const file = roster.roles.find(({ name }) => name === role);
    if (!file) throw new Refusal('role-has-no-file', `${role} has no file to hold to the contracts.`);
    const breaches = checkNewcomer(file, roster).map(({ problem }) => problem);
    const id = team.decide('startVetting', { role, prompt: file.prompt, breaches }, caller);
    return { data: { id }, text: `${role} passes the contracts. In ${id} a challenger rules on its probation.` };
  },
};

/** What `trust` prints, and the ledger's file holds. */
export function trustRows({ state, settings }: Team, shown?: string[]): TrustRow[] {
  return standings(state, settings.roster.roles, shown).map((standing) => ({
    ...standing,
    challenges: challengeTally(state, standing.role),
  }));
}

/** A role's name as it is spelt: one on the roster, a specialist, or one that has gone and left a record. */
function knownRole({ state, settings }: Team, name: string): string {
  settings.reloadRoles();
  const { roles, disabled = [] } = settings.roster;
  const recorded = [...state.careers, ...state.agents.filter(({ argv }) => !argv)].map(({ role }) => role);
  const role = name.toLowerCase();
  if ([...roles.map((each) => each.name), ...disabled, ...recorded].includes(role)) return role;
  throw new Refusal('role-not-found', `There is no role named "${headline(name, 40)}". \`roles\` lists them.`);
}

function told({ state, settings }: Team, role: string, before = ''): { data: Standing; text: string } {
  const data = standingOf(state, settings.roster.roles, role);
  const figures = `weight ${data.weight.toFixed(3)}, lower bound ${data.lowerBound.toFixed(3)}`;
  const isLeaderless = role === BOSS_ROLE && ['retired', 'deprecated', 'candidate'].includes(data.stage);
  return {
    data,
    text: `${before}${role} is ${stageText(data)}: ${figures}, ${count(data.count, 'verdict')}.${isLeaderless ? ' A goal must now name its role.' : ''}`,
  };
}

function stageText({ stage, pinned, quarantined }: Standing): string {
  return `${stage}${pinned ? ' (set)' : ''}${quarantined ? ', QUARANTINED' : ''}`;
}

function standingsText(rows: TrustRow[]): string {
  const cells = rows.map((row) => [
    row.role,
    stageText(row),
    row.weight.toFixed(3),
    row.lowerBound.toFixed(3),
    `${row.count}`,
    `${row.confirmed}/${row.partial}/${row.refuted}`,
    row.count > 0 ? row.trend : '',
    Object.entries(row.challenges)
      .flatMap(([outcome, times]) => (times > 0 ? `${times} ${outcome}` : []))
      .join(', '),
  ]);
  return table(['ROLE', 'STAGE', 'WEIGHT', 'LOWER', 'COUNT', 'C/P/R', 'TREND', 'CHALLENGES'], cells, '');
}

function verdictsOn({ judged }: Ledger, role: string): VerdictRow[] {
  return judged.flatMap(({ seq, at, id, task, ruling, ...row }) =>
    row.role === role && ruling ? { seq, at, id, task, ...ruling } : [],
  );
}
