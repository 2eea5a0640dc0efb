import { paragraphs } from '../../../kernel/index.ts';
import { dollars } from '../../../protocol/budget.ts';
import type { State } from '../../../protocol/state.ts';
import { count, visible } from '../../../protocol/text.ts';
import { whenText } from '../../../protocol/when.ts';
import { PARTS } from '../../gatekeeper/records/brief.ts';
import { precedentText } from '../../gatekeeper/rules/precedents.ts';
import type { JobSpec, Run } from '../records/job.ts';
import { leaveOf } from '../records/tiers.ts';
import type { Job } from './jobs.ts';

const RULINGS_TOLD = 10;

/** All that the operator approves. */
export function specText({ schedule, task, role, skills, tier, maxActions, maxUsd }: JobSpec): string {
  const tickets = tier === 'develop' ? `, and ${dollars(maxUsd)} more for each ticket that it starts` : '';
  return visible(
    [
      `Schedule: ${schedule}`,
      `Role: ${role}${skills.length > 0 ? `, with ${skills.join(', ')}` : ''}`,
      `Tier: ${tier}. It may ${leaveOf(tier)}.`,
      `Caps for a run: ${count(maxActions, 'action')} and ${dollars(maxUsd)}${tickets}`,
      `Task: ${task}`,
    ].join('\n'),
  );
}

/** What a run's agent is given. */
export function taskText({ docket }: State, { name, spec, run }: Job): string {
  // A run has ended by the time of its rulings, so the next one hears them.
  const own = docket.proposals.filter(({ author }) => author.role === spec.role).map(({ id }) => id);
  const rulings = docket.precedents.filter(({ proposal }) => own.includes(proposal)).slice(-RULINGS_TOLD);
  return paragraphs(
    `Job "${name}": ${spec.task}`,
    `This run is scheduled, and nobody is watching it. Whatever your role says, you have no shell, edit no file and reach no other agent. You may ${leaveOf(spec.tier)}. Each call that changes something is an action. You have ${count(spec.maxActions, 'action')} and ${dollars(spec.maxUsd)}, so take what matters most first. Finding nothing is a good result.`,
    `Before you \`propose\`, look at \`proposals\`, and leave out what is open or was killed. A brief is Markdown with a title and these headings: ${PARTS.join(', ')}. In your result, say what you covered, for the next run to go on from.`,
    rulings.length > 0 && ['Rulings on what your role has proposed:', ...rulings.map(precedentText)].join('\n- '),
    run && `The run before this one, in its own words: ${runText(run)}`,
  );
}

export function runText({ task, at, actions, end }: Run): string {
  const outcome = end ? `is ${end.state}, at a cost of ${dollars(end.costUsd)}` : 'is under way';
  const lines = [`${task} began at ${whenText(at)} and ${outcome}.`, ...actions.map((action) => `- ${action}`)];
  return paragraphs(lines.join('\n'), end?.result);
}
