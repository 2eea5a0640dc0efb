import { Refusal } from '../../protocol/refusal.ts';
import { paragraphs } from '../prose.ts';
import type { Goal } from './settings.ts';
import { patternFor } from './statements.ts';

// A point is something that a reviewer must rule on by name: a required statement, or a stop condition. Rulings are
// lines of its notes, since another parameter of `review` would be sent with every request of every agent.

export type Stop = { name: string; condition: string; fallback: string };

export function stopsOf({ course }: Goal): Stop[] {
  return (course.stops ?? []).map((stop, index) => ({ name: `stop-${index + 1}`, ...stop }));
}

export function isStop(point: string): boolean {
  return /^stop-\d+$/.test(point);
}

const ADEQUATE = 'specific, true of this work, and enough for someone to act on';

/** Tells a goal's leader what its result must state, and the standard that the reviewer is given. */
export function statementsText(statements: string[]): string {
  return `The goal's result must have a section under each of these headings: ${statements.join(', ')}. A reviewer sends back any that is not ${ADEQUATE}. Say what you could not find out, and do not guess.`;
}

/** Tells a reviewer what to rule on, and how. Empty if there are no points. */
export function pointsText(goal: Goal, points: string[]): string {
  const statements = points.filter((point) => !isStop(point));
  const stops = stopsOf(goal).filter(({ name }) => points.includes(name));
  return paragraphs(
    statements.length > 0 &&
      `## Statements to rule on\nThe result must state: ${statements.join(', ')}. A statement is adequate only if it is ${ADEQUATE}. Give each a line in \`notes\`, as \`${statements[0]}: adequate\` or \`${statements[0]}: inadequate\`, followed by your reason. If one is inadequate, ask for changes and say what it lacks.`,
    stops.length > 0 &&
      [
        `## Stop conditions to rule on\nGive each a line in \`notes\`, as \`${stops[0]?.name}: met\` if it has come true or else \`${stops[0]?.name}: not met\`, followed by your reason. If the operator has already said what to do about one, and the work does that, it is \`not met\`. When one is met, the supervisor stops the work and asks the operator about the fallback. So do not ask them or demand the fallback: give your verdict on the rest of the work.`,
        ...stops.map(({ name, condition }) => `- ${name}: ${condition}`),
      ].join('\n'),
  );
}

/** Returns the points that the notes rule against. Refuses notes that leave one out, or contradict an approval. */
export function readRulings(goal: Goal, points: string[], notes: string, approves: boolean): string[] {
  const rulings = points.map((point) => ({ point, isAgainst: rulingOn(point, points, notes) }));
  const missing = rulings.filter(({ isAgainst }) => isAgainst === null).map(({ point }) => point);
  if (missing.length > 0)
    throw new Refusal(
      'ruling-missing',
      `Your notes do not rule on ${missing.join(', ')}. Call \`review\` again with your whole notes.\n\n${pointsText(goal, missing)}`,
    );
  const against = rulings.filter(({ isAgainst }) => isAgainst).map(({ point }) => point);
  const inadequate = against.filter((point) => !isStop(point));
  if (approves && inadequate.length > 0)
    throw new Refusal(
      'statement-inadequate',
      `You ruled ${inadequate.join(', ')} inadequate, so you cannot approve. Ask for changes, and say what is missing.`,
    );
  return against;
}

/** Whether the notes rule against a point, or null if they do not say. If they say both, they are against it. */
function rulingOn(point: string, points: string[], notes: string): boolean | null {
  // One pattern matches every point, so that "Rollback plan: adequate" is not also a ruling on `plan`.
  const names = points.map((each) => (each === point ? `(?<own>${patternFor(each)})` : patternFor(each)));
  const word = isStop(point) ? 'met' : 'adequate';
  const ruling = new RegExp(
    `(?:${names.join('|')})(?: plan)?[*_\`]{0,3} ?[:—–][*_\` ]{0,6}(?<not>not[ *_]{1,3}|in|un)?${word}(?!\\p{L})`,
    'giu',
  );
  const said = [...notes.matchAll(ruling)].flatMap(({ groups }) => (groups?.own ? isStop(point) === !groups.not : []));
  return said.length > 0 ? said.includes(true) : null;
}
