import { type Answered, readChoice } from '../../kernel/index.ts';
import { AUTONOMY_NOTES, Autonomy } from '../../protocol/autonomy.ts';
import type { Subject } from '../../protocol/decision.ts';
import { allowedBy, decisionText } from '../../protocol/decision.ts';
import type { Entry } from '../../protocol/events.ts';
import { Refusal } from '../../protocol/refusal.ts';
import { clock, table } from '../../protocol/table.ts';
import { headline } from '../../protocol/text.ts';
import { saveRole } from '../../roster/add-roles.ts';
import type { FeatureServer } from '../feature.ts';
import { landGoal } from '../landing/land.ts';
import { waitingDecision } from '../loosening/ask.ts';
import { settlePrompts } from '../permissions.ts';
import type { Runtime } from '../runtime.ts';
import type { Team } from '../team.ts';
import { offerRegistries, requireSandbox } from '../worktrees/confinement.ts';
import type { Caller, Handlers } from './handler.ts';
import { saveCommands, TRYING } from './project.ts';

export const DECISION_COMMANDS: Handlers<'ask' | 'decisions' | 'answer' | 'autonomy' | 'grants' | 'grants revoke'> = {
  ask({ team }, input, { caller }) {
    const id = team.decide('ask', input, caller);
    return {
      data: { id },
      text: `Your question went to the operator as ${id}. \`wait\` returns when they have answered.`,
    };
  },

  async decisions({ team }, { follow }, { stream, hungUp }) {
    if (follow) {
      const { seq, decisions } = team.state;
      const send = (entry: Entry): unknown => stream?.({ data: entry, text: '' });
      for (const decision of decisions) send({ seq, at: decision.at, type: 'decision.opened', decision });
      const dispose = team.entries.add((entry) => entry.type.startsWith('decision.') && send(entry));
      await team.until(() => false, hungUp).finally(dispose);
    }
    return {
      data: team.state.decisions,
      text: team.state.decisions.map(decisionText).join('\n\n') || 'Nothing waits for you.',
    };
  },

  async answer(runtime, input, from) {
    const { team } = runtime;
    if (!team.state.decisions.some(({ id }) => id === input.id)) await refuseClosed(team, input.id);
    const { decision, choice } = readChoice(team.state, input);
    const record = (): string => {
      team.decide('answer', input, from.caller);
      // Reload the settings, to apply any that were just approved and to update the list that awaits approval.
      if (decision.subject.type === 'loosening' || waitingDecision(team)) team.reloadRoles();
      return `Answered ${decision.id}: ${headline(choice, 60)}.`;
    };
    const answered = { ...decision, choice, yes: choice === 'yes' };
    const text = await carryOut(runtime, from, decision.subject.type, answered, record);
    if (decision.subject.type === 'permission') await settlePrompts(runtime);
    return { data: { id: decision.id }, text };
  },

  async autonomy({ team }, { level }, { caller }) {
    if (level === 'sandbox') await requireSandbox(team);
    if (level) team.decide('chooseAutonomy', { autonomy: level }, caller);
    if (level === 'sandbox') offerRegistries(team, team.environments.current);
    const { autonomy = null } = team.state;
    const rows = Autonomy.options.map((each) => [each === (autonomy ?? 'ask') ? '*' : '', each, AUTONOMY_NOTES[each]]);
    const text = level ? `New goals get ${level} autonomy.` : table(['', 'LEVEL', 'AGENTS DO UNASKED'], rows, '');
    return { data: { autonomy }, text };
  },

  grants({ team: { state } }) {
    const rows = state.grants.map((grant) => [
      grant.id,
      grant.goal ? `goal ${grant.goal}` : 'project',
      allowedBy(grant),
    ]);
    return { data: state.grants, text: table(['ID', 'FOR', 'ALLOWS'], rows, 'No permission is remembered.') };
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
    permission(team, { id, options, choice, subject }, record) {
      const text = record();
      if (choice === 'goal' || choice === 'project') return `${text} This ${choice} now allows ${allowedBy(subject)}`;
      return options.includes(choice)
        ? text
        : `Refused ${id}, with your reason.${team.corrected(choice, `refusing ${id}`)}`;
    },
  };
}

/** Says what became of a decision that is no longer open, as when it was answered in another terminal. */
async function refuseClosed({ journal }: Team, id: string): Promise<void> {
  if (!/^d\d+$/.test(id)) return;
  for await (const entry of journal.about(id)) {
    if ((entry.type !== 'decision.answered' && entry.type !== 'decision.withdrawn') || entry.id !== id) continue;
    const outcome =
      entry.type === 'decision.answered'
        ? `was already answered at ${clock(entry.at)}, with "${headline(entry.choice, 60)}"`
        : `closed at ${clock(entry.at)}: it was answered in an agent's pane, or no longer applies`;
    throw new Refusal('decision-not-found', `${id} ${outcome}. Nothing was changed.`);
  }
}
