import { findTask, isBeneath } from '../../../../kernel/index.ts';
import type { State } from '../../../../protocol/state.ts';
import { isOpen, type Task } from '../../../../protocol/task.ts';
import { headline, shortCommit } from '../../../../protocol/text.ts';
import { type Finding, Severity, statusOfFinding, VALIDATE } from '../../records/finding.ts';

/** What must not be missed comes first. */
const ORDER = ['refuted', 'partial', 'unverifiable', 'unvalidated', 'confirmed'];

/** Until then a task that is handed in goes no further, so its result reaches nobody. */
export function awaitsValidation(state: State, task: Task): boolean {
  return state.findings.some((finding) => {
    const validator = finding.task === task.id && findTask(state, finding.validator);
    return validator !== false && (finding.due || (validator !== undefined && isOpen(validator)));
  });
}

/**
 * What an agent wrote, under the standing of each finding that it may rest on: the task's own, and those beneath it
 * that are in doubt. No code can tell which sentence repeats a claim, so the verdicts go before all of them.
 */
export function underVerdicts(state: State, task: Task, text: string): string {
  const findings = findingsBehind(state, task);
  if (findings.length === 0) return text;
  const place = (finding: Finding): number =>
    ORDER.indexOf(statusOfFinding(finding)) * Severity.options.length + Severity.options.indexOf(finding.severity);
  const lines = findings.toSorted((a, b) => place(a) - place(b)).map(markedLine);
  return `${lines.join('\n')}\nOnly a confirmed finding is a fact, whatever follows.\n\n${text}`;
}

/** The ids of the findings that a closing may rest on, and that are no facts yet. */
export function doubtsOf(state: State, task: Task): string[] {
  return findingsBehind(state, task).flatMap(({ id, ruling }) => (ruling?.verdict === 'confirmed' ? [] : id));
}

function findingsBehind(state: State, task: Task): Finding[] {
  if (task.duty?.kind === VALIDATE) return [];
  return state.findings.filter(
    (finding) =>
      finding.task === task.id ||
      (finding.ruling?.verdict !== 'confirmed' && isBeneath(state, findTask(state, finding.task), task.id)),
  );
}

/** For what an agent says while at work, before its findings have been validated. */
export function underCaveat(state: State, agent: string, text: string): string {
  if (state.findings.length === 0) return text;
  const task = state.agents.find(({ name }) => name === agent)?.task;
  const doubtful = state.findings.filter((finding) => finding.task === task && finding.ruling?.verdict !== 'confirmed');
  if (doubtful.length === 0) return text;
  const listed = doubtful.map(
    (finding) => `${finding.id} (${finding.file}:${finding.line}) is ${statusOfFinding(finding).toUpperCase()}`,
  );
  return `Of ${agent}'s findings, ${listed.join(', ')}. Take none of those as fact.\n\n${text}`;
}

function markedLine(finding: Finding): string {
  const { id, severity, file, line, claim, ruling } = finding;
  const why = ruling ? ` (${ruling.by}${ruling.reason ? `: ${headline(ruling.reason, 300)}` : ''})` : '';
  return `${id} ${statusOfFinding(finding).toUpperCase()}, ${severity}, ${file}:${line}: "${headline(claim, 500)}"${why}`;
}

/** All that its finder gave. */
export function findingText({ claim, severity, file, line, commit, quote, evidence, action, verify }: Finding): string {
  return Object.entries({
    Claim: claim,
    Severity: severity,
    Place: `${file}:${line}${commit ? ` at ${shortCommit(commit)}` : ''}`,
    Quote: quote,
    Evidence: evidence,
    'Recommended action': action,
    'How to verify': verify,
  })
    .flatMap(([label, text]) => (text ? `${label}: ${text}` : []))
    .join('\n');
}
