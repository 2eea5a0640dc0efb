import {
  type Change,
  type Context,
  createTask,
  findAgent,
  findRole,
  findTask,
  goalSettingsFor,
  paragraphs,
  placeOfGoal,
  restart,
  unlandedWork,
  whyUnavailable,
} from '../../../kernel/index.ts';
import type { State } from '../../../protocol/state.ts';
import { isOpen } from '../../../protocol/task.ts';
import { MEMBER_RUN } from '../records.ts';
import type { Job } from './jobs.ts';

/** Why a member cannot take a run now, or null. A schedule does not revive a member that was killed. */
export function whyMemberCannot(state: State, context: Context, name: string): string | null {
  const agent = findAgent(state, name);
  if (!agent?.member) return `the team has no member ${name}`;
  if (agent.stopped !== null) return `${name} is stopped`;
  if (!findRole(context, agent.role)) return `the role ${agent.role} ${whyUnavailable(state, agent.role)}`;
  const busy = state.tasks.find((task) => isOpen(task) && [task.agent, task.dispatcher].includes(name));
  return busy ? `${name} is busy with ${busy.id}` : null;
}

/** Gives a member one run of a job. It is a goal like any other, which is checked, reviewed and landed. */
export function startMemberRun(change: Change, { name, spec }: Job, member: string, priority: number): string {
  const agent = change.agent(member);
  const earlier = unlandedWork(change.state, member);
  // A follow-up stays where its conversation is. A first goal gets the default place along with its origin.
  const place = placeOfGoal(change.state, findTask(change.state, agent.task));
  // Skills are fixed at launch, and mail may have started the member's process without them.
  if (agent.process && spec.skills.length > 0) restart(change, agent);
  return createTask(change, agent, null, {
    text: paragraphs(
      spec.task,
      `This is a run of the scheduled job "${name}". Finding nothing to do is a good result.`,
    ),
    skills: spec.skills,
    budgetUsd: spec.maxUsd,
    priority,
    dependsOn: earlier ? [earlier.id] : [],
    origin: earlier?.origin,
    course: { ...goalSettingsFor(change, agent.access, undefined, undefined), ...(place && { place }) },
    // The operator set this task, and unasked work is denied every tool that needs a permission.
    duty: { kind: MEMBER_RUN, ref: name, asked: true },
  });
}
