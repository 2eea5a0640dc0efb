import { paragraphs } from '../../kernel/index.ts';
import type { Answer } from '../../protocol/answers.ts';
import type { Entry } from '../../protocol/events.ts';
import { Refusal } from '../../protocol/refusal.ts';
import { table } from '../../protocol/table.ts';
import { headline } from '../../protocol/text.ts';
import { slug } from '../../roster/names.ts';
import type { Handlers } from '../../supervisor/commands/handler.ts';
import { requireStartable } from '../../supervisor/commands/start.ts';
import type { FeatureServer } from '../../supervisor/feature.ts';
import type { Team } from '../../supervisor/team.ts';
import { CLOSE } from '../debate/records.ts';
import { NEWCOMER_VERDICTS, standingOf } from '../trust/rules/standings.ts';
import {
  CONTRACT_TRIES,
  type Gap,
  type GapRow,
  HIRE_SCORE,
  type Hire,
  type HireRow,
  type HiringData,
  MAX_REVISIONS,
  PHASES,
  WATCH_SCORE,
} from './records.ts';
import { isWatched, scoreGaps } from './rules/gaps.ts';
import { hireOfCaller, RECRUITER } from './rules/hires.ts';
import { filesText } from './rules/texts.ts';
import { nextMove, whyDelayed } from './rules.ts';
import { hiringRunner, recruit } from './server/runner.ts';
import { survey } from './server/survey.ts';

const HIRING_COMMANDS: Handlers<keyof HiringData> = {
  async hire({ team }, input, { caller }) {
    const domain = slug(input.domain);
    if (!domain)
      throw new Refusal(
        'invalid-domain',
        `"${headline(input.domain)}" cannot name a domain. Use Latin letters or digits, as in rust.`,
      );
    await requireStartable(team, RECRUITER);
    const id = team.decide('hire', { ...input, domain }, caller);
    const task = team.state.hiring.hires.find((hire) => hire.id === id)?.task ?? null;
    return {
      data: { id, task },
      text: `${id} is hiring a role for ${domain}${task ? `, in task ${task}` : ''}. You are asked before anything is written; \`hiring ${id}\` shows the progress.`,
    };
  },

  hiring: ({ team }, { id }) => showHiring(team, id),

  'hiring stop'({ team }, input, { caller }) {
    const id = team.decide('stopHire', { id: slug(input.id) }, caller);
    return { data: { id }, text: `${id} is stopped. Nothing was written.` };
  },

  trend({ team }, input, { caller }) {
    return { data: { domain: team.decide('trend', input, caller) }, text: `Recorded. ${CLOSE}` };
  },

  cosign({ team }, input, { caller }) {
    return { data: { id: team.decide('cosign', input, caller) }, text: `Recorded. ${CLOSE}` };
  },

  draft({ team }, input, { caller }) {
    const { state, settings } = team;
    const { id, domain, access } = hireOfCaller(state, caller);
    if (access && input.access !== access)
      throw new Refusal('wrong-access', `The operator asked for a role with ${access} access. Set \`access\` to that.`);
    settings.reloadRoles();
    // Avoid the names of past roles, or the new role would inherit their trust record.
    const used = [...state.careers, ...state.trust, ...state.agents].map(({ role }) => role);
    const kept = (text: string): string => team.secrets.forCommitting(text);
    const texts = { description: kept(input.description), prompt: kept(input.prompt), memory: kept(input.memory) };
    const made = recruit(
      { ...input, ...texts, domain },
      { roster: settings.roster, used, projectRoot: team.project.root },
    );
    const breaches = team.decide('drafted', made, caller);
    if (breaches !== null || !('draft' in made))
      throw new Refusal('breaks-contracts', `The draft fails the contracts. ${breaches}`);
    return { data: { id, role: made.draft.role }, text: `${made.draft.role} passes the contracts. ${CLOSE}` };
  },
};

export const HIRING_SERVER = {
  name: 'hiring',
  handlers: HIRING_COMMANDS,
  start: (runtime) => ({ run: hiringRunner(runtime) }),
  sentence: hiringSentence,
} satisfies FeatureServer;

/** Shows hires and the domains that no role covers. Scores are recomputed, as none are stored until a goal ends. */
async function showHiring(team: Team, id: string | undefined): Promise<Answer<HiringData['hiring']>> {
  const shares = await survey(team.checkout());
  team.settings.reloadRoles();
  const gaps = scoreGaps(team.state, team.rules, shares).map((gap) => gapRow(team, gap));
  const hires = team.state.hiring.hires.map((hire) => hireRow(team, hire));
  if (id === undefined) return { data: { gaps, hires }, text: paragraphs(hiresText(hires), gapsText(gaps)) };
  const hire = hires.findLast((each) => [each.id, each.domain, each.role].includes(slug(id)));
  const own = gaps.filter(({ domain }) => domain === (hire?.domain ?? slug(id)));
  if (!hire && own.length === 0)
    throw new Refusal('hire-not-found', `There is no hire or gap "${headline(id, 40)}". \`hiring\` lists them.`);
  return { data: { gaps: own, hires: hire ? [hire] : [] }, text: hire ? inFull(hire) : gapsText(own) };
}

function hiringSentence(entry: Entry): string | null {
  if (entry.type === 'gaps.scored')
    return `gaps: ${entry.gaps.map(({ domain, score }) => `${domain} ${score.toFixed(2)}`).join(', ') || 'none'}`;
  if (entry.type === 'hire.opened') return `${entry.hire.id} hires for ${entry.hire.domain}`;
  if (entry.type !== 'hire.moved') return null;
  const { phase, endedAt, note } = entry.fields;
  return endedAt ? `${entry.id} ends. ${note}` : phase ? `${entry.id} is in the ${phase} phase` : null;
}

function gapRow(team: Team, gap: Gap): GapRow {
  const next = nextMove(team.state, team.context(), gap);
  const why = next.move ? 'hiring continues after the next goal' : next.why;
  const watched = isWatched(gap);
  return { ...gap, watched, status: [watched && 'watched', why].filter(Boolean).join('; ') };
}

function hireRow(team: Team, hire: Hire): HireRow {
  return { ...hire, role: hire.draft?.role ?? null, status: statusOf(team, hire) };
}

function statusOf(team: Team, hire: Hire): string {
  const { id, phase, task, note, draft, tries, revisions, endedAt } = hire;
  if (endedAt !== null) return phase === 'promotion' ? note : `ended. ${note}`;
  const decision = team.state.decisions.find(({ subject }) => subject.type === 'hire' && subject.id === id);
  if (decision) return `waits for your answer to ${decision.id}`;
  if (phase === 'probation' && draft) {
    const { count, weight } = standingOf(team.state, [], draft.role);
    return `${count} of ${NEWCOMER_VERDICTS} verdicts, weight ${weight.toFixed(2)}`;
  }
  if (task === null) return note || `waits: ${whyDelayed(team.state, team.context(), hire) ?? 'its role has a task'}`;
  return [
    `in ${task}`,
    ...(phase === 'contracts' ? [`try ${tries + 1} of ${CONTRACT_TRIES}`] : []),
    ...(revisions > 0 && !hire.accepted ? [`revision ${revisions} of ${MAX_REVISIONS}`] : []),
  ].join(', ');
}

function phaseText({ phase }: Hire): string {
  return phase === 'co-signature' ? phase : `${PHASES.indexOf(phase) + 1}/${PHASES.length} ${phase}`;
}

function hiresText(hires: HireRow[]): string {
  const rows = hires.map((hire) => [
    hire.id,
    hire.domain,
    hire.role ?? '',
    phaseText(hire),
    headline(hire.status, 100),
  ]);
  return table(['ID', 'DOMAIN', 'ROLE', 'PHASE', 'STATE'], rows, 'No hire yet. `hire DOMAIN` starts one.');
}

function gapsText(gaps: GapRow[]): string {
  const rows = gaps.map(({ domain, score, signals: { share, fallback, poor, trend, mentions }, status }) => [
    domain,
    ...[score, share, fallback, poor, trend, mentions].map((value) => value?.toFixed(2) ?? '?'),
    status,
  ]);
  if (rows.length === 0) return 'No gap: every language and field that was found has a role that covers it.';
  return paragraphs(
    table(['GAP', 'SCORE', 'SHARE', 'GENERALIST', 'POOR', 'TREND', 'MENTIONS', 'STATE'], rows, ''),
    `A gap is a language or a field that no role covers. You are told at a score of ${WATCH_SCORE.toFixed(2)}, and a hire begins at ${HIRE_SCORE.toFixed(2)}.`,
  );
}

function inFull(hire: HireRow): string {
  const { id, domain, status, grounds, research, draft, objections } = hire;
  return paragraphs(
    `${id}, for ${domain}, ${phaseText(hire)}: ${status}`,
    `## Why\n${grounds}`,
    research && `## Research\n${research}`,
    draft && filesText(draft),
    draft && `## Its trial\n${draft.trial}\n\nExpected: ${draft.expected}`,
    objections && `## The last challenge\n${objections}`,
  );
}
