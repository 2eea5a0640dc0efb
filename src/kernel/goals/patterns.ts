import { Refusal } from '../../protocol/refusal.ts';
import type { Playbook } from '../../protocol/routing.ts';
import type { Task } from '../../protocol/task.ts';
import type { Change } from '../change.ts';
import { tell } from '../mail/post.ts';
import { absenceOf, findRole } from '../roles/service.ts';
import { commission } from '../tasks/create.ts';

/** Lays a playbook's steps out as ordinary tasks beneath the goal, for the scheduler to run. */
export function expand(change: Change, goal: Task, text: string, playbook: Playbook): void {
  // Not part of the goal's text, which is also its title and what its reviewers hold it to.
  if (playbook.text) tell(change, goal.agent, `On the pattern ${playbook.name}: ${playbook.text}`);
  const ids = new Map<string, string>();
  for (const step of playbook.steps) {
    const role = findRole(change.context, step.role);
    if (!role)
      throw new Refusal(
        'role-unavailable',
        `The pattern ${playbook.name} needs the role ${step.role}, which ${absenceOf(change.state, step.role)}.`,
      );
    const dependsOn = step.after.flatMap((id) => ids.get(id) ?? []);
    ids.set(
      step.id,
      commission(change, goal, role, {
        text: `${step.task}\n\nThe goal:\n${text}`,
        context: goal.context,
        dependsOn,
        source: 'pattern',
      }),
    );
  }
}
