import { paragraphs } from '../../../kernel/index.ts';
import type { Answer } from '../../../protocol/answers.ts';
import type { Entry } from '../../../protocol/events.ts';
import { Refusal } from '../../../protocol/refusal.ts';
import { table } from '../../../protocol/table.ts';
import { headline } from '../../../protocol/text.ts';
import type { Team } from '../../../supervisor/team.ts';
import type { Challenge } from '../records/challenge.ts';
import type { Debate } from '../records/debate.ts';
import { bothSides } from '../rules/attack-text.ts';
import { councilLine, councilText, reviewsText } from '../rules/council-text.ts';
import { disputeLine, disputeText } from '../rules/dispute-text.ts';

export async function showDebates(team: Team, id: string | undefined): Promise<Answer<Debate[]>> {
  const all = await debatesIn(team);
  if (id === undefined) {
    const rows = all.map((debate) => [debate.id, debate.type, ...summaryOf(debate).map((cell) => headline(cell, 70))]);
    const none =
      'No debate yet. Advice is challenged, an agent can open a dispute, and `council FILE` calls a council.';
    return { data: all, text: table(['ID', 'KIND', 'ABOUT', 'STATE'], rows, none) };
  }
  const data = all.filter((debate) => [debate.id, ownerOf(debate)].includes(id.toLowerCase()));
  if (data.length === 0)
    throw new Refusal('debate-not-found', `There is no debate on "${headline(id, 20)}". \`debates\` lists them.`);
  return { data, text: paragraphs(...data.map(inFull)) };
}

/** What an entry of a debate adds to a goal's story. */
export function debateSentence(entry: Entry): string | null {
  switch (entry.type) {
    case 'challenge.ended':
      return `the challenge of ${summaryOf({ type: 'challenge', ...entry.challenge }).join(' ends: ')}`;
    case 'dispute.opened':
    case 'dispute.moved':
    case 'dispute.ended':
      return `${entry.dispute.id} ${disputeLine(entry.dispute)}`;
    case 'council.voted':
      return `${entry.task} votes ${entry.vote.verdict}: ${entry.vote.review}`;
    case 'council.concluded':
      return `the council's verdict is ${councilLine(entry.council)}`;
    default:
      return null;
  }
}

/** Each as it last stood, in the order that they began. */
async function debatesIn(team: Team): Promise<Debate[]> {
  const debates = new Map<string, Debate>();
  const keep = (debate: Debate): unknown => debates.set(debate.id, debate);
  for await (const entry of team.journal.ofKind('challenge.', 'dispute.', 'council.')) {
    if ('challenge' in entry) keep({ type: 'challenge', ...entry.challenge });
    else if ('dispute' in entry) keep({ type: 'dispute', ...entry.dispute });
    else if ('council' in entry) keep({ type: 'council', ...entry.council });
  }
  for (const council of team.state.debates.councils) keep({ type: 'council', ...council });
  return [...debates.values()];
}

/** A ruling's challenge is shown as part of its dispute. */
function ownerOf(debate: Debate): string {
  if (debate.type === 'dispute') return debate.goal;
  return debate.type === 'challenge' && debate.what !== 'ruling' ? debate.ref : debate.id;
}

function summaryOf(debate: Debate): [about: string, state: string] {
  if (debate.type === 'council') return [debate.file, councilLine(debate)];
  if (debate.type === 'challenge') return [`the ${debate.what} of ${debate.ref}`, outcomeOf(debate)];
  return [debate.sides.map(({ agent }) => agent).join(' and '), disputeLine(debate).replace(/^is /, '')];
}

function outcomeOf({ attack, ended }: Challenge): string {
  return attack?.outcome ?? (ended ? 'no outcome' : 'under way');
}

function inFull(debate: Debate): string {
  if (debate.type === 'council') return paragraphs(councilText(debate), reviewsText(debate));
  if (debate.type === 'dispute') return disputeText(debate);
  const { id, what, ref, author, attack, claim } = debate;
  const sides = attack ? bothSides(attack, author ?? 'its author', claim) : `${outcomeOf(debate)}.`;
  return `${id}, on the ${what} of ${ref}: ${sides}`;
}
