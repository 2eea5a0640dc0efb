import { type Agent, OPERATOR } from '../../protocol/agent.ts';
import type { Input } from '../../protocol/commands.ts';
import { Refusal } from '../../protocol/refusal.ts';
import type { State } from '../../protocol/state.ts';
import type { Task } from '../../protocol/task.ts';
import type { Change } from '../change.ts';
import { openDecision } from '../decisions/open.ts';
import { tell } from '../mail/post.ts';
import { findTask } from '../tasks/queries.ts';
import { findRole } from './service.ts';

type Specialist = Agent & { specialty: NonNullable<Agent['specialty']> };

/** A specialist's role has no file: it lasts as long as an agent that has it. */
export function specialists(state: State): Specialist[] {
  return state.agents.filter((agent): agent is Specialist => agent.specialty !== null);
}

export function writeUp(change: Change, { prompt, domains }: Input<'write-up'>): void {
  const { name, role, specialty } = change.agent(change.context.caller);
  if (!specialty || findRole(change.context, role))
    throw new Refusal('role-has-file', 'Your role has a file already. Put what it lacks under EVOLUTION SIGNAL.');
  change.emit({
    type: 'agent.specialty',
    agent: name,
    specialty: { ...specialty, writeUp: { prompt, domains }, judged: false },
  });
}

/** Specialists that have a verified task, and whose write-up has been neither offered nor turned down. */
export function provenSpecialists(state: State): Specialist[] {
  return specialists(state).filter(
    ({ name, specialty }) =>
      !specialty.judged && state.tasks.some((task) => task.agent === name && isVerified(state, task)),
  );
}

/** The contracts' word on a write-up: the role file to offer, or why there is none. */
export function writeUpJudged(
  change: Change,
  input: { agent: string } & ({ text: string } | { refusal: string }),
): void {
  const { name, role, specialty } = change.agent(input.agent);
  if (!specialty) return;
  change.emit({ type: 'agent.specialty', agent: name, specialty: { ...specialty, writeUp: null, judged: true } });
  if (change.state.decisions.some(({ subject }) => subject.type === 'role' && subject.name === role)) return;
  if ('refusal' in input) return void tell(change, OPERATOR, input.refusal);
  openDecision(change, {
    subject: { type: 'role', name: role },
    agent: null,
    text: `Keep the specialist ${role} as a project role? Its work was verified, and ${name} wrote this prompt. "yes" saves it in .nexus/agents/${role}.md.`,
    detail: input.text,
  });
}

/** Only a writer's task has a check of its own. A reader's counts once the goal that it served has passed. */
function isVerified(state: State, task: Task): boolean {
  const checked = task.access === 'write' ? task : findTask(state, task.goal);
  return task.state === 'done' && checked?.verification === 'passed';
}
