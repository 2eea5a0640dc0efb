import { findAgent, findTask, gatesOf, goalOf, taskWithId } from '../../kernel/index.ts';
import { table } from '../../protocol/table.ts';
import { headline, shortCommit } from '../../protocol/text.ts';
import { amendTask } from '../landing/footing.ts';
import type { Team } from '../team.ts';
import { taskView } from '../view.ts';
import { graphText } from './graph.ts';
import type { Handlers } from './handler.ts';
import { requireStartable } from './startable.ts';

export const GOAL_COMMANDS: Handlers<
  'amend' | 'cancel' | 'reassign' | 'mode' | 'classify' | 'review' | 'waive' | 'graph' | 'patterns'
> = {
  async amend(runtime, input, { caller }) {
    const isSentBack = findTask(runtime.team.state, input.id)?.state === 'done';
    const told = await amendTask(runtime, input, caller);
    if (isSentBack) {
      const offer = runtime.team.corrected(input.text, `sending ${input.id} back`);
      return { data: { id: input.id, told }, text: `Sent ${input.id} back.${offer}` };
    }
    return {
      data: { id: input.id, told },
      text: `Amended ${input.id}${told.length > 0 ? `, and told ${told.join(', ')}` : ''}. Its reviews will be of the new wording.`,
    };
  },

  cancel({ team }, input, { caller }) {
    const ids = team.decide('cancel', input, caller);
    const { branch } = taskWithId(team.state, input.id);
    return {
      data: { ids },
      text: `Cancelled ${ids.join(', ')}.${branch ? ` The work is kept: \`diff ${input.id}\` shows it.` : ''}`,
    };
  },

  async reassign({ team }, input, { caller }) {
    const before = taskWithId(team.state, input.id);
    await requireStartable(team, input.role ?? before.role, [], {
      engine: findAgent(team.state, before.agent)?.engine,
    });
    const id = team.decide('reassign', input, caller);
    const { agent, role } = taskWithId(team.state, id);
    return {
      data: { id },
      text: `${input.id} goes to ${agent} (${role}) as ${id}, and what depended on it now depends on ${id}.`,
    };
  },

  mode({ team }, input, { caller }) {
    const id = team.decide('setMode', input, caller);
    return { data: { id, mode: input.mode }, text: `${id} is in ${input.mode} mode.` };
  },

  classify({ team }, input, { caller }) {
    const id = team.decide('classify', input, caller);
    const { course } = goalOf(team.state, id);
    return {
      data: { id, mode: course.mode },
      text: `${id} is of the class ${course.class}, in ${course.mode} mode. ${gatesText(team, id)}`,
    };
  },

  review({ team }, input, { caller }) {
    const commit = team.decide('review', input, caller);
    return {
      data: { commit },
      text: `Your verdict on ${shortCommit(commit)} is "${input.verdict}". Now end your turn with your closing.`,
    };
  },

  waive({ team }, input, { caller }) {
    const id = team.decide('waive', input, caller);
    return { data: { id }, text: `Waived ${input.gate} for ${id}. It is on the record.` };
  },

  graph({ team }, { id }) {
    const goal = id === undefined ? null : goalOf(team.state, id).id;
    const data = team.state.tasks
      .filter((task) => goal === null || task.goal === goal)
      .map((task) => taskView(team, task));
    return { data, text: graphText(data) };
  },

  patterns({ team }) {
    team.reloadRoles();
    const { playbooks, routingFaults } = team.settings;
    const rows = playbooks.map(({ name, aliases, description, steps }) => [
      [name, ...aliases].join(', '),
      steps.map(({ role }) => role).join(', '),
      headline(description, 60),
    ]);
    return {
      data: playbooks,
      text: [table(['PATTERN', 'STEPS', 'FOR'], rows, 'There are no patterns.'), ...routingFaults].join('\n'),
    };
  },
};

function gatesText(team: Team, id: string): string {
  const gates = gatesOf(team.state, team.rules, goalOf(team.state, id));
  const named = (type: string): string =>
    gates
      .filter((gate) => gate.type === type)
      .map(({ name }) => name)
      .join(', ');
  return [
    named('stated') && `Your result must state, each under a heading of that name: ${named('stated')}.`,
    `After you close, the supervisor runs ${named('review') ? `reviews by ${named('review')}, and any others` : 'the reviews'} that the changed files call for. Do not dispatch those yourself.`,
  ]
    .filter(Boolean)
    .join(' ');
}
