import { listed, paragraphs, standingsOf, withCaveats } from '../../../kernel/index.ts';
import type { State } from '../../../protocol/state.ts';
import { count, headline } from '../../../protocol/text.ts';
import type { Dispute, Side } from '../records/dispute.ts';
import { rulingsText, sideText } from './dispute-text.ts';

/** Both cases, as whoever judges them is given them. */
export function hearingText(state: State, { sides }: Dispute): string {
  return paragraphs(...sides.flatMap((side) => [sideText(side), workText(state, side)]));
}

/** What the arbiter is asked. */
export function requestText(state: State, dispute: Dispute): string {
  const { id, sides, attack } = dispute;
  const between = `the dispute ${id}, between ${sides[0].agent} and ${sides[1].agent}`;
  const roles = sides.map(({ role }) => ({ name: role }));
  const records = standingsOf(state, roles)
    .filter(({ role }) => roles.some(({ name }) => name === role))
    .map(
      ({ role, weight, confirmed, partial, refuted }) =>
        `${role}: weight ${weight.toFixed(2)}, on ${count(confirmed + partial + refuted, 'verdict')}`,
    );
  return paragraphs(
    attack
      ? `Rule again on ${between}: a challenger overturned the first ruling. Use the \`rule\` syscall, and answer the attack in your reason. This ruling is final.`
      : `Rule on ${between}. They wait for you. Read the lines that they cite, and use the \`rule\` syscall. A challenger will attack your reason.`,
    hearingText(state, dispute),
    listed('Trust, which is information only and no reason for a ruling', records),
    rulingsText(dispute),
  );
}

/** An agent that has finished cannot state a case, but its result is what the other disputes. */
function workText(state: State, side: Side): string | null {
  const task = state.tasks.findLast(({ agent }) => agent === side.agent);
  if (task?.access === 'write' && side.case) return `\`diff ${task.id}\` shows its changes, which your files may lack.`;
  const said = !side.case && (task?.review?.notes || task?.closing?.summary);
  return task && said ? `Its last word, in ${task.id}: ${withCaveats(state, task, headline(said, 3000))}` : null;
}
