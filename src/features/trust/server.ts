import { join } from 'node:path';
import { LowSync } from 'lowdb';
import { JSONFileSync } from 'lowdb/node';
import { derived } from '../../kernel/index.ts';
import { OPERATOR } from '../../protocol/agent.ts';
import type { Entry } from '../../protocol/events.ts';
import { merge } from '../../protocol/merge.ts';
import { Refusal } from '../../protocol/refusal.ts';
import { BOSS_ROLE } from '../../protocol/role.ts';
import type { RoleStanding } from '../../protocol/standing.ts';
import { clock, table } from '../../protocol/table.ts';
import { count, headline } from '../../protocol/text.ts';
import { checkNewRole } from '../../roster/contracts.ts';
import type { Handlers } from '../../supervisor/commands/handler.ts';
import { requireStartable } from '../../supervisor/commands/start.ts';
import type { FeatureServer } from '../../supervisor/feature.ts';
import { originFor } from '../../supervisor/runners/workspace.ts';
import type { Team } from '../../supervisor/team.ts';
import { insideProject, prepareIgnored } from '../../system/files.ts';
import { challengeTally } from '../debate/rules/challenges.ts';
import { type Finding, statusOfFinding, type TrustRow, type VerdictRow } from './records.ts';
import { foldFinding } from './rules/findings.ts';
import { standingOf, standings } from './rules/standings.ts';
import { entriesOn, FINDING_COMMANDS, type Ledger, withLedger } from './server/findings.ts';

type Names = 'trust' | `trust ${'verdict' | 'stage' | 'release' | 'trial' | 'vet'}`;

const TRUST_COMMANDS: Handlers<Names> = {
  async trust({ team }, input) {
    if (input.role === undefined) {
      team.settings.reloadRoles();
      const data = trustRows(team);
      return { data, text: standingsText(data) };
    }
    const role = knownRole(team, input.role);
    return withLedger(team, team.journal.ofKind('finding.', 'task.judged'), (ledger) => {
      const verdicts = verdictsOn(ledger, role);
      const data = trustRows(team, [role]).flatMap((row) => (row.role === role ? { ...row, verdicts } : []));
      const rows = verdicts.map(({ at, id, verdict, by, reason }) => [
        clock(at),
        id,
        verdict,
        by,
        headline(reason, 200),
      ]);
      const none = 'No verdict yet. A role gets one when its task is first checked or its finding is validated.';
      return { data, text: `${standingsText(data)}\n\n${table(['TIME', 'ON', 'VERDICT', 'BY', 'WHY'], rows, none)}` };
    });
  },

  'trust verdict'({ team }, input, { caller }) {
    const role = knownRole(team, input.role);
    const finding = team.secrets.hide(input.finding);
    const isIt = ({ id }: { id: string }): boolean => id.toLowerCase() === finding.toLowerCase();
    return withLedger(team, entriesOn(team, finding), ({ findings, judged }) => {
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
      text: `${id} is a test task for ${role}. When it ends, run \`nexus-tui trust vet ${role}\` to have an agent judge the role.`,
    };
  },

  async 'trust vet'({ team }, input, { caller }) {
    const role = knownRole(team, input.role);
    await requireStartable(team, role);
    const { roster } = team.settings;
    const file = roster.roles.find(({ name }) => name === role);
    if (!file) throw new Refusal('role-has-no-file', `${role} has no role file to check.`);
    const breaches = checkNewRole(file, roster).map(({ problem }) => problem);
    const id = team.decide('startVetting', { role, prompt: file.prompt, breaches }, caller);
    return { data: { id }, text: `${role} has a valid file. Task ${id} decides if it may start probation.` };
  },
};

function trustRows({ state, settings }: Team, shown?: string[]): TrustRow[] {
  return standings(state, settings.roster.roles, shown).map((standing) => ({
    ...standing,
    challenges: challengeTally(state, standing.role),
  }));
}

/** Returns a known role's name in lower case. Also accepts disabled roles, and past roles that have a trust record. */
function knownRole({ state, settings }: Team, name: string): string {
  settings.reloadRoles();
  const { roles, disabled = [] } = settings.roster;
  const recorded = [...state.careers, ...state.agents.filter(({ argv }) => !argv)].map(({ role }) => role);
  const role = name.toLowerCase();
  if ([...roles.map((each) => each.name), ...disabled, ...recorded].includes(role)) return role;
  throw new Refusal('role-not-found', `There is no role named "${headline(name, 40)}". \`roles\` lists them.`);
}

function told({ state, settings }: Team, role: string, before = ''): { data: RoleStanding; text: string } {
  const data = standingOf(state, settings.roster.roles, role);
  const figures = `weight ${data.weight.toFixed(3)}, lower bound ${data.lowerBound.toFixed(3)}`;
  const isLeaderless = role === BOSS_ROLE && ['retired', 'deprecated', 'candidate'].includes(data.stage);
  return {
    data,
    text: `${before}${role} is ${stageText(data)}: ${figures}, ${count(data.count, 'verdict')}.${isLeaderless ? ' A goal must now name its role.' : ''}`,
  };
}

function stageText({ stage, pinned, quarantined }: RoleStanding): string {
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

const findingsIn = derived((story: Entry[]): Finding[] => {
  const findings: Finding[] = [];
  for (const entry of story) foldFinding(findings, entry);
  return findings;
});

/** Describes a journal entry. `story` holds the related entries, which supply each finding's final verdict. */
function trustSentence(entry: Entry, story?: Entry[]): string | null {
  const fate = (id: string): string => {
    const finding = story && findingsIn(story).findLast((each) => each.id === id);
    return `${id} ${finding ? statusOfFinding(finding).toUpperCase() : 'UNVALIDATED'}`;
  };
  if (story && entry.type === 'finding.filed')
    return `${entry.task} files [${fate(entry.finding.id)}] ${entry.finding.claim}`;
  if (story && entry.type === 'task.closed' && entry.doubts)
    return `${entry.task} is closed: [${entry.doubts.map(fate).join(', ')}] ${entry.closing.summary}`;
  switch (entry.type) {
    case 'task.routed':
      return `${entry.task} is routed. ${entry.why}`;
    case 'finding.filed':
      return `${entry.finding.id} is filed in ${entry.task}, unvalidated: ${entry.finding.claim}`;
    case 'finding.judged':
      return `${entry.id}, by ${entry.role}, ${entry.ruling ? `is ${entry.ruling.verdict.toUpperCase()} by ${entry.ruling.by}. ${entry.ruling.reason}` : 'is corrected'}`;
    case 'role.staged':
      return `${entry.role} is ${entry.stage}. ${entry.reason}`;
    case 'role.quarantined':
      return `${entry.role} is ${entry.quarantined ? 'put in' : 'out of'} quarantine`;
    default:
      return null;
  }
}

/** Writes the trust scores to a file for people and scripts. The supervisor never reads it back. */
export function writeLedger(projectRoot: string, standings: RoleStanding[]): void {
  const folder = join(projectRoot, '.nexus/agent-memory/trust-ledger');
  prepareIgnored(insideProject(projectRoot, folder));
  new LowSync(new JSONFileSync<RoleStanding[]>(join(folder, 'standings.json')), standings).write();
}

function ledgerWriter(team: Team): () => void {
  const sources = (): unknown[] => [team.state.trust, team.state.careers, team.state.debates.tallies];
  // Write once at start-up, in case the file was deleted or a crash left it out of date.
  let written = team.state.careers.length > 0 ? [] : sources();
  return () => {
    if (sources().every((source, index) => source === written[index])) return;
    written = sources();
    try {
      writeLedger(team.project.root, trustRows(team));
    } catch (error) {
      // Only log the error: the file is just a copy of data in the journal, and the project may be read-only.
      console.error(error);
    }
  };
}

export const TRUST_SERVER = {
  name: 'trust',
  handlers: merge(TRUST_COMMANDS, FINDING_COMMANDS),
  start: ({ team }) => ({ run: ledgerWriter(team) }),
  sentence: trustSentence,
  dispatch: {
    remark: ({ state }, order) => state.routes.find(({ domain }) => domain === order.domain?.toLowerCase())?.why,
  },
  notes: ({ state }, tasks) =>
    state.findings
      .filter(({ task, misplaced }) => !misplaced && tasks.some(({ id }) => id === task))
      .map((finding) => {
        const { id, role: author, file, line, commit: version, severity, claim } = finding;
        const text = `${id} (${severity}, ${statusOfFinding(finding)}): ${claim}`;
        return { kind: 'finding', author, file, line, endLine: line, version, text };
      }),
} satisfies FeatureServer;
