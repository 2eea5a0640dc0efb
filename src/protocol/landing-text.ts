import { dollars } from './budget.ts';
import { gatesLine, type Piece } from './graph.ts';
import { heldText } from './held.ts';
import type { Landing } from './landing.ts';
import { type Proof, proofLine, proofWarnings, testList } from './proof.ts';
import type { CheckResult } from './task.ts';
import { count, headline, plain, shortCommit, visible } from './text.ts';

const LABEL_WIDTH = 8;

const UNCONFINED_HOOKS =
  "`land` and `pr` run your git hooks outside the sandbox, with any of the goal's code that they run.";

/** How to describe a check that passed, as a phrase to follow its command. */
export function passText({ flaky, unprepared }: Pick<CheckResult, 'flaky' | 'unprepared'>): string {
  const without = unprepared ? " without the project's setup" : '';
  return `passed${without}${flaky ? ', but is flaky: it first failed on the same files' : ''}`;
}

/** The summary that the operator reads before merging a goal, without the diff. */
function landingLines(landing: Landing): Piece[][] {
  const { id, title, summary, proof } = landing;
  return [
    [{ text: `${id} ${headline(title, 200)}`, tone: 'strong' }],
    ...(proof ? [[proofPiece(proof)]] : []),
    [],
    ...linesOf(summary).map((text): Piece[] => [{ text, tone: 'plain' }]),
    [],
    ...evidenceRows(landing),
    ...landing.reviews.flatMap(({ role, verdict, notes, commit }) => [
      row(
        'Review',
        { text: `${role}: ${verdict}`, tone: verdict === 'approve' ? 'good' : 'warn' },
        { text: commit === landing.commit ? '' : `, of the earlier commit ${shortCommit(commit)}`, tone: 'warn' },
      ),
      ...rows('', linesOf(notes), 'plain'),
    ]),
    ...outcomeRows(landing),
  ];
}

export function proofPiece(proof: Proof): Piece {
  return { text: proofLine(proof), tone: proof.verdict === 'proven' ? 'good' : 'warn' };
}

export function proofRows(proof: Proof | null): Piece[][] {
  return rows('Proof', proof ? proofWarnings(proof) : [], 'warn');
}

/** What the supervisor has verified, and what it warns of. */
export function evidenceRows(landing: Landing): Piece[][] {
  const { id, gates, held, proof, concerns } = landing;
  return [
    ...checkLines(landing),
    ...proofRows(proof),
    ...rows('Files', heldText(id, held).split('\n').filter(Boolean), 'warn'),
    ...concerns.map((text) => row('Flagged', { text: headline(text, 2000), tone: 'warn' })),
    ...(gates.length > 0 ? [row('Gates', ...gatesLine(gates).slice(1))] : []),
  ];
}

/** What the goal cost, and what landing it would do. */
export function outcomeRows(landing: Landing): Piece[][] {
  const { onto, behind, method, snapshot, conflicts, subjects, costUsd, unconfinedHooks } = landing;
  const branch = headline(onto ?? 'a detached HEAD');
  const moved = behind > 0 ? `, which has moved on by ${count(behind, 'commit')}` : '';
  const names = (files: string[]): string => headline(files.join(', '), 1000);
  return [
    row('Cost', { text: dollars(costUsd), tone: 'plain' }),
    row('Lands', { text: `by ${method} on ${branch}`, tone: 'plain' }, { text: moved, tone: 'warn' }),
    ...rows('', conflicts.length > 0 ? [`The goal conflicts with ${branch} in ${names(conflicts)}.`] : [], 'bad'),
    ...rows('', snapshot.length > 0 ? [`Includes your uncommitted work in ${names(snapshot)}.`] : [], 'warn'),
    ...rows('Hooks', unconfinedHooks ? [UNCONFINED_HOOKS] : [], 'warn'),
    ...rows('Commits', subjects.length > 0 ? subjects.map((subject) => headline(subject, 200)) : ['None'], 'plain'),
  ];
}

/** What the operator must confirm before a goal lands. Null if there is nothing. */
export function unacceptedText({ id, unaccepted }: Pick<Landing, 'id' | 'unaccepted'>): string | null {
  if (unaccepted.length === 0) return null;
  return `${id} changes behaviour, and no reviewer has accepted that. Old tests that fail on the new code: ${testList(unaccepted, 20)}.`;
}

export function diffTone(line: string): Piece['tone'] {
  if (/^(diff --git |\+\+\+ |--- )/.test(line)) return 'strong';
  if (line.startsWith('@@')) return 'accent';
  return line.startsWith('+') ? 'good' : line.startsWith('-') ? 'bad' : 'plain';
}

export function diffLines(diff: string): Piece[][] {
  return visible(diff.replaceAll('\r\n', '\n').replace(/\n$/, ''))
    .split('\n')
    .map((text) => [{ text, tone: diffTone(text) }]);
}

export function landingPage(landing: Landing): Piece[][] {
  const { id } = landing;
  const next = `\`land ${id}\` merges the goal, \`pr ${id}\` opens a pull request, \`amend ${id} TEXT\` asks for changes, \`try ${id}\` opens a shell in it.`;
  return [...landingLines(landing), [], ...diffLines(landing.diff), [], [{ text: next, tone: 'dim' }]];
}

function checkLines({ verification, evidence, checks, combined }: Landing): Piece[][] {
  if (verification !== 'passed') return rows('Check', [headline(evidence, 2000)], 'warn');
  const again = combined ? ['The merged code is untested, so the check runs again before landing.'] : [];
  return [
    ...checks.map((result) =>
      row(
        'Check',
        {
          text: result.passed ? passText(result) : 'failed',
          tone: !result.passed ? 'bad' : result.flaky ? 'warn' : 'good',
        },
        { text: `  ${headline(result.command, 200)}`, tone: 'plain' },
      ),
    ),
    ...rows('', again, 'dim'),
  ];
}

function linesOf(text: string): string[] {
  return text.trim() === '' ? [] : plain(text.trimEnd()).split('\n');
}

function rows(label: string, texts: string[], tone: Piece['tone']): Piece[][] {
  return texts.map((text, index) => row(index === 0 ? label : '', { text, tone }));
}

function row(label: string, ...pieces: Piece[]): Piece[] {
  return [{ text: label.padEnd(LABEL_WIDTH), tone: 'dim' }, ...pieces];
}
