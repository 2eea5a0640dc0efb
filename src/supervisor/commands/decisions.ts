import { type Answered, decisionKind, readChoice } from '../../kernel/index.ts';
import type { Decision, Subject } from '../../protocol/decision.ts';
import { table } from '../../protocol/table.ts';
import { headline, visible } from '../../protocol/text.ts';
import { saveRole } from '../../roster/add-roles.ts';
import type { FeatureServer } from '../feature.ts';
import { landGoal } from '../landing/land.ts';
import { waitingDecision } from '../loosening/ask.ts';
import type { Runtime } from '../runtime.ts';
import type { Caller, Handlers } from './handler.ts';
import { saveCommands, TRYING } from './project.ts';

export const DECISION_COMMANDS: Handlers<'ask' | 'decisions' | 'answer' | 'grants' | 'grants revoke'> = {
  ask({ team }, input, { caller }) {
    const id = team.decide('ask', input, caller);
    return {
      data: { id },
      text: `Your question went to the operator as ${id}. \`wait\` returns when they have answered.`,
    };
  },

  decisions: ({ team: { state } }) => ({
    data: state.decisions,
    text: state.decisions.map(inFull).join('\n\n') || 'Nothing waits for you.',
  }),

  async answer(runtime, input, from) {
    const { team } = runtime;
    const { decision, choice } = readChoice(team.state, input);
    const record = (): string => {
      team.decide('answer', input, from.caller);
      // Reload the settings, to apply any that were just approved and to update the list that awaits approval.
      if (decision.subject.type === 'loosening' || waitingDecision(team)) team.reloadRoles();
      return `Answered ${decision.id}: ${headline(choice, 60)}.`;
    };
    const answered = { ...decision, choice, yes: choice === 'yes' };
    return { data: { id: decision.id }, text: await carryOut(runtime, from, decision.subject.type, answered, record) };
  },

  grants({ team: { state } }) {
    const rows = state.grants.map(({ id, goal, rule }) => [
      id,
      goal ? `goal ${goal}` : 'project',
      rule.tool,
      visible(rule.subject).replaceAll('\n', '⏎'),
    ]);
    return { data: state.grants, text: table(['ID', 'FOR', 'TOOL', 'ALLOWS'], rows, 'No permission is remembered.') };
  },

  'grants revoke'({ team }, input, { caller }) {
    team.decide('revoke', input, caller);
    return {
      data: input,
      text: `Revoked ${input.id}. The next tool call that this permission covered will need approval again.`,
    };
  },
};

function carryOut<Type extends Subject['type']>(
  runtime: Runtime,
  from: Caller,
  type: Type,
  decision: Answered<Type>,
  record: () => string,
): string | Promise<string> {
  const tables: NonNullable<FeatureServer['answering']>[] = [
    coreAnswering(runtime, from),
    ...runtime.team.features.map(({ answering = {} }) => answering),
  ];
  return tables.find((table) => table[type])?.[type]?.(runtime.team, decision, record) ?? record();
}

/** Acts on the operator's answer to a decision. If the action fails, the decision stays open. */
function coreAnswering(runtime: Runtime, from: Caller): NonNullable<FeatureServer['answering']> {
  return {
    async landing(_, { yes, task }, record) {
      if (yes && task) return (await landGoal(runtime, { id: task }, from)).text;
      return `${record()} The goal's branch is kept, and \`land ${task}\` still lands it.`;
    },
    role(team, { yes, subject, detail }, record) {
      if (yes) team.settings.writeForOperator(() => saveRole(subject.name, detail, team.project.root));
      return record();
    },
    gate(team, _, record) {
      // Reload first: the operator may have fixed a role or routing file that blocked a review.
      team.settings.reloadRoles();
      return record();
    },
    suggestion(team, { id, yes, subject }, record) {
      if (!yes) return record();
      saveCommands(team, { setup: subject.setup, check: subject.command });
      team.decide('askTryout', null);
      return `Answered ${id}: yes. ${TRYING}`;
    },
    permission(team, { id, options, choice }, record) {
      const text = record();
      return options.includes(choice)
        ? text
        : `Refused ${id}, with your reason.${team.corrected(choice, `refusing ${id}`)}`;
    },
  };
}

function inFull({ id, kind, subject, agent, text, detail, options }: Decision): string {
  const rule = subject.type === 'permission' ? subject.rule : null;
  const remembered =
    rule && `If remembered, this approval allows: ${rule.tool} ${headline(visible(rule.subject), 100)}`;
  const body = visible([text, detail.trimEnd(), remembered].filter(Boolean).join('\n')).replace(/^/gm, '  ');
  const choices = [...options, ...(decisionKind(subject).takesText(subject) ? [rule ? 'REASON' : 'TEXT'] : [])];
  const attach = subject.type === 'pane' ? `\n  → nexus-tui attach ${agent}` : '';
  return `${id}  ${kind}${agent ? `  ${agent}` : ''}\n${body}${attach}\n  → nexus-tui answer ${id} ${visible(choices.join(' | '))}`;
}
