import { readChoice, takesFreeText } from '../../kernel/decisions/choice.ts';
import type { Decision } from '../../protocol/decision.ts';
import { table } from '../../protocol/table.ts';
import { headline, visible } from '../../protocol/text.ts';
import { saveRole } from '../../roster/add-roles.ts';
import { addPrinciple } from '../../store/principles.ts';
import { landGoal } from '../landing/land.ts';
import { waitingDecision } from '../loosening/ask.ts';
import { offerCorrection } from '../memory/corrections.ts';
import { acceptEdit } from './drains.ts';
import type { Handlers } from './handler.ts';
import { saveCommands, TRYING } from './project.ts';
import { ticketOutcome } from './tickets.ts';

export const DECISION_COMMANDS: Handlers<'ask' | 'decisions' | 'answer' | 'grants' | 'grants revoke'> = {
  ask({ team }, input, { caller }) {
    const id = team.decide('ask', input, caller);
    return { data: { id }, text: `The operator has your question as ${id}. To wait for the answer, end your turn.` };
  },

  decisions: ({ team: { state } }) => ({
    data: state.decisions,
    text: state.decisions.map(inFull).join('\n\n') || 'Nothing waits for you.',
  }),

  async answer(runtime, input, from) {
    const { team } = runtime;
    const { decision, choice } = readChoice(team.state, input);
    const { id, subject, task } = decision;
    // These are settled by doing the thing, and stay open if it fails.
    if (choice === 'yes' && subject.type === 'landing' && task)
      return { data: { id }, text: (await landGoal(runtime, { id: task }, from)).text };
    if (choice === 'yes' && subject.type === 'role')
      team.settings.writeForOperator(() => saveRole(subject.name, decision.detail, team.project.root));
    const made = choice === 'yes' && subject.type === 'edit' ? acceptEdit(team, subject.edit) : '';
    if (choice === 'yes' && subject.type === 'principle') addPrinciple(team.project.root, subject.principle);
    // The operator may have mended the role or the routing file that the gate lacked.
    if (subject.type === 'gate') team.settings.reloadRoles();
    if (choice === 'yes' && subject.type === 'suggestion') {
      saveCommands(team, { setup: subject.setup, check: subject.command });
      team.decide('askTryout', null);
      return { data: { id }, text: `Answered ${id}: yes. ${TRYING}` };
    }
    team.decide('answer', input, from.caller);
    // What a yes allows takes effect, and what was answered by itself leaves the list.
    if (subject.type === 'loosening' || waitingDecision(team)) team.reloadRoles();
    if (choice === 'yes' && subject.type === 'ticket')
      return { data: { id }, text: await ticketOutcome(team, subject.id) };
    const later = subject.type === 'landing' ? ` Its branch is kept, and \`land ${task}\` still lands it.` : '';
    if (subject.type === 'permission' && !decision.options.includes(choice)) {
      const offer = offerCorrection(team, choice, `refusing ${id}`);
      return { data: { id }, text: `Refused ${id}, with your reason.${offer}` };
    }
    return { data: { id }, text: `Answered ${id}: ${headline(choice, 60)}.${later}${made}` };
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
    return { data: input, text: `Revoked ${input.id}. The next such call will ask again.` };
  },
};

function inFull({ id, kind, subject, agent, text, detail, options }: Decision): string {
  const rule = subject.type === 'permission' ? subject.rule : null;
  const remembered = rule && `A remembered yes allows: ${rule.tool} ${headline(visible(rule.subject), 100)}`;
  const body = visible([text, detail.trimEnd(), remembered].filter(Boolean).join('\n')).replace(/^/gm, '  ');
  const choices = [...options, ...(takesFreeText(subject) ? [rule ? 'REASON' : 'TEXT'] : [])];
  const attach = subject.type === 'pane' ? `\n  → nexus-tui attach ${agent}` : '';
  return `${id}  ${kind}${agent ? `  ${agent}` : ''}\n${body}${attach}\n  → nexus-tui answer ${id} ${visible(choices.join(' | '))}`;
}
