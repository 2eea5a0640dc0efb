import { type Change, findTask, openTaskOf } from '../../../../kernel/index.ts';
import { type Agent, OPERATOR, SUPERVISOR } from '../../../../protocol/agent.ts';
import type { Input } from '../../../../protocol/commands.ts';
import { Refusal } from '../../../../protocol/refusal.ts';
import { DOUBTED_WEIGHT } from '../../../../protocol/standing.ts';
import type { State } from '../../../../protocol/state.ts';
import type { Task } from '../../../../protocol/task.ts';
import { isOpen } from '../../../../protocol/task.ts';
import { type Finding, VALIDATE } from '../../records/finding.ts';
import { careerOf, tallyOf, weight } from '../standings.ts';
import { rule } from './verdicts.ts';

/** One validator takes all of a task's findings, and they all head its result. */
const MAX_FINDINGS = 30;

/** Of a role's lesser findings, one in so many is validated. */
const SAMPLE = { usual: 4, proven: 10 };
const PROVEN_WEIGHT = 0.95;

/** `fault` is why the place or the quoted text does not exist. `archived` are findings from the journal. */
export type Filing = Input<'finding'> & { commit: string | null; fault: string | null; archived: Finding[] };

export function finderTask(state: State, agent: Agent): Task {
  const task = openTaskOf(state, agent);
  if (task?.state !== 'running' || task.base === null)
    throw new Refusal('no-open-task', 'You have no open task to file a finding under. Mail the operator what you saw.');
  if (task.duty?.kind === VALIDATE)
    throw new Refusal('duty-forbids', 'A validator files no findings. Put it under CROSS-AGENT FLAG in your closing.');
  return task;
}

/** A finding whose place does not exist is refuted at once. Filing its claim again with the right place undoes that. */
export function fileFinding(change: Change, { fault, archived, ...input }: Filing): Finding {
  const { state, context } = change;
  const { id: task, role } = finderTask(state, change.agent(context.caller));
  const own = state.findings.filter((finding) => finding.task === task);
  const said = own.filter(({ claim }) => isSameClaim(claim, input.claim));
  const same = said.find(({ misplaced, file }) => !misplaced && file === input.file);
  const slip = said.find(({ misplaced }) => misplaced);
  const standing = same ?? (fault || slip?.ruling?.by === OPERATOR ? slip : undefined);
  if (standing) return standing;
  if (!slip && own.length >= MAX_FINDINGS)
    throw new Refusal(
      'finding-limit',
      `A task files ${MAX_FINDINGS} findings at most. Say in your result that there are more.`,
    );
  if (slip) rule(change, slip, null);
  const twin = [...archived, ...state.findings].find(
    (other) =>
      other.role === role &&
      other.task !== task &&
      other.file === input.file &&
      other.misplaced === (fault !== null) &&
      isSameClaim(other.claim, input.claim) &&
      isCounted(state, other),
  );
  const finding: Finding = {
    id: slip?.id ?? `f${state.lastFinding + 1}`,
    at: context.at,
    task,
    role,
    ...input,
    quote: input.quote ?? null,
    action: input.action ?? null,
    verify: input.verify ?? null,
    misplaced: fault !== null,
    repeats: twin?.id ?? null,
    due: fault === null && isToBeValidated(change.state, role, input.severity),
    validator: null,
    ruling: null,
  };
  change.emit({ type: 'finding.filed', task, finding });
  if (fault) rule(change, finding, { verdict: 'refuted', by: SUPERVISOR, reason: fault });
  return change.state.findings.find(({ id }) => id === finding.id) ?? finding;
}

function isToBeValidated(state: State, role: string, severity: Finding['severity']): boolean {
  const trust = weight(tallyOf(state, role));
  if (severity === 'critical' || severity === 'high' || trust < DOUBTED_WEIGHT) return true;
  return careerOf(state, role).unsampled + 1 >= (trust > PROVEN_WEIGHT ? SAMPLE.proven : SAMPLE.usual);
}

/** It has moved the ledger, or is about to. One that was never judged must not shield its repeat. */
function isCounted(state: State, { repeats, ruling, due, validator, task }: Finding): boolean {
  if (repeats !== null) return false;
  if (ruling) return ruling.verdict !== 'unverifiable';
  const awaited = findTask(state, due ? task : validator);
  return awaited !== undefined && isOpen(awaited);
}

function isSameClaim(one: string, other: string): boolean {
  const bare = (claim: string): string => claim.toLowerCase().replace(/[\s`]+|\.$/g, '');
  return bare(one) === bare(other);
}
