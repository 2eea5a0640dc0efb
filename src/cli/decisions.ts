import type { Connection } from '../client/connection.ts';
import { type DecisionChange, followDecisions, followOtherTeams, othersDecisions } from '../client/decisions.ts';
import type { Answer } from '../protocol/answers.ts';
import type { Input } from '../protocol/commands.ts';
import { decisionText } from '../protocol/decision.ts';
import { PACKED } from '../protocol/remote.ts';
import { headline, plain } from '../protocol/text.ts';
import type { Project } from '../system/project.ts';

const { env } = process;

/** Runs `decisions` with `--follow` or `--all`, which outlast one supervisor or reach beyond it. */
export async function watchDecisions(
  connection: Connection,
  project: Project,
  { follow, all }: Input<'decisions'>,
  print: (answer: Answer<unknown>) => void,
): Promise<void> {
  const warn = (text: string): unknown => process.stderr.write(`nexus-tui: ${plain(text)}\n`);
  if (!follow) {
    const data = [...(await connection.call('decisions', {})).data, ...(await othersDecisions(project, env, warn))];
    return print({ data, text: plain(data.map(decisionText).join('\n\n')) || 'Nothing waits for you.' });
  }
  const ended = new AbortController();
  // A command that ssh started is told of a cut link only by the end of its input.
  if (process.argv[2] === PACKED) process.stdin.once('end', () => ended.abort()).resume();
  const show = (data: DecisionChange): void => print({ data, text: plain(`${textOf(data)}\n`) });
  await Promise.all([
    followDecisions(project, env, show, ended.signal),
    all && followOtherTeams(project, env, show, warn, ended.signal),
  ]);
}

function textOf(change: DecisionChange): string {
  if (change.event === 'opened') return decisionText(change);
  return change.choice === null
    ? `${change.id} has closed.`
    : `${change.id} was answered: ${headline(change.choice, 100)}`;
}
