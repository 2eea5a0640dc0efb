import { type Change, everyRole, findTask, tell } from '../../../kernel/index.ts';
import { OPERATOR } from '../../../protocol/agent.ts';
import { isOpen } from '../../../protocol/task.ts';
import { challengeObstacle } from '../../debate/rules/challenges.ts';
import { TRIAL } from '../../trust/records/trust.ts';
import { startTrial, startVetting } from '../../trust/rules/candidates.ts';
import { careerOf } from '../../trust/rules/standings.ts';
import type { Draft, Hire } from '../records.ts';
import { move, whyWait } from './hires.ts';

/** From registration on, a hire only follows its role's stage, which verdicts and the operator move as any role's. */
export function followCareer(change: Change, hire: Hire, draft: Draft): void {
  const { role } = draft;
  const { stage } = careerOf(change.state, role);
  const end = (fields: Partial<Hire>): void =>
    move(change, hire, { ...fields, task: null, endedAt: change.context.at });
  if (!everyRole(change.context).some(({ name }) => name === role)) end({ note: `${role} has left the roster.` });
  else if (stage === 'retired' || stage === 'deprecated') end({ note: `${role} is ${stage}.` });
  else if (stage === 'active' || stage === 'trusted') {
    end({ phase: 'promotion', note: `${role} is ${stage}.` });
    tell(change, OPERATOR, `${role}, hired for ${hire.domain}, is promoted: it is ${stage}.`);
  } else if (hire.phase !== 'verification') return;
  else if (stage === 'probationary') move(change, hire, { phase: 'probation', task: null, note: '' });
  else if (hire.note === '') verify(change, hire, draft);
}

/** A trial, and then a challenger's word on it. If either fails, the role stays a candidate until the operator acts. */
function verify(change: Change, hire: Hire, { role, prompt, trial, expected }: Draft): void {
  const { state, context } = change;
  const task = findTask(state, hire.task);
  const stall = (why: string): void => {
    const note = `${role} stays a candidate: ${why}. \`trust trial\` and \`trust vet\` try it again.`;
    move(change, hire, { task: null, note });
    // A challenge has told the operator itself.
    if (task?.duty?.kind !== 'challenge') tell(change, OPERATOR, note);
  };
  // The operator may be trying it out too.
  if (state.tasks.some((each) => each.duty?.ref === role && isOpen(each))) return;
  if (task && task.duty?.kind !== TRIAL) stall(`it did not survive ${task.id}`);
  else if (task && task.state !== 'done') stall(`its trial ${task.id} is ${task.state}`);
  else if (whyWait(state)) return;
  else if (careerOf(state, role).quarantined) stall('it is in quarantine');
  else if (!task) move(change, hire, { task: startTrial(change, { role, text: trial }) });
  else if (challengeObstacle(state, context)) stall(`${challengeObstacle(state, context)}`);
  else move(change, hire, { task: startVetting(change, { role, prompt, breaches: [], expected }) });
}
