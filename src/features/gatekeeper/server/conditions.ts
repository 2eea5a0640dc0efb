import { table } from '../../../protocol/table.ts';
import { headline } from '../../../protocol/text.ts';
import { whenText } from '../../../protocol/when.ts';
import type { Handlers } from '../../../supervisor/commands/handler.ts';
import type { Freeze } from '../records/conditions.ts';
import { errorBudgetLines, freezeText, healthText } from '../rules/conditions.ts';
import { itemsIn } from '../rules/scope.ts';
import { HEALTH_LANE, lookAtHealth } from './health.ts';

export const CONDITION_COMMANDS: Handlers<
  'hold' | 'holds' | 'holds lift' | 'incident' | 'incidents' | 'incidents close' | 'error-budget' | 'health'
> = {
  hold({ team }, input, { caller }) {
    const id = team.decide('freeze', { ...input, kind: 'hold' }, caller);
    const hold = team.state.docket.freezes.find((freeze) => freeze.id === id);
    const text = `In force: ${hold ? freezeText(hold) : id}. \`holds lift ${id}\` ends it.`;
    return { data: { id, until: hold?.until ?? null }, text };
  },

  holds({ team: { state } }) {
    const { freezes, health } = state.docket;
    const lines = [
      listing(freezes, 'No hold or incident is open.'),
      '',
      healthText(health),
      ...errorBudgetLines(state),
    ];
    return { data: freezes, text: lines.join('\n') };
  },

  'holds lift'({ team }, input, { caller }) {
    const id = team.decide('thaw', { ...input, kind: 'hold' }, caller);
    return { data: { id }, text: `Lifted ${id}. What waited for that is looked at again.` };
  },

  incident({ team }, input, { caller }) {
    const id = team.decide('freeze', { ...input, kind: 'incident' }, caller);
    return { data: { id }, text: `Incident ${id} is open. \`incidents close ${id}\` ends it.` };
  },

  incidents({ team }) {
    const data = team.state.docket.freezes.filter(({ kind }) => kind === 'incident');
    return { data, text: listing(data, 'No incident is open.') };
  },

  'incidents close'({ team }, input, { caller }) {
    const id = team.decide('thaw', { ...input, kind: 'incident' }, caller);
    return { data: { id }, text: `Closed ${id}. What waited for that is looked at again.` };
  },

  'error-budget'({ team }, input, { caller }) {
    team.decide('reportErrorBudget', input, caller);
    const { name, left = null } = input;
    const spent = left !== null && left <= 0 ? ' The gatekeeper approves nothing until more is reported.' : '';
    const text = left === null ? `Forgot ${name}.` : `${name} has ${left}% of its error budget left.${spent}`;
    return { data: { name, percentLeft: left }, text };
  },

  async health(runtime) {
    runtime.team.decide('reconsiderCi', null);
    await runtime.jobs.take(HEALTH_LANE, (signal) => lookAtHealth(runtime, signal));
    const { health } = runtime.team.state.docket;
    return { data: health, text: [healthText(health), health.output].filter(Boolean).join('\n') };
  },
};

function listing(freezes: Freeze[], empty: string): string {
  const rows = freezes.map((freeze) => [
    freeze.id,
    freeze.kind,
    whenText(freeze.at),
    freeze.until === null ? 'you end it' : whenText(freeze.until),
    headline(itemsIn(freeze).join(', '), 40) || 'everything',
    headline(freeze.reason, 80),
  ]);
  return table(['ID', 'KIND', 'SINCE', 'UNTIL', 'ON', 'REASON'], rows, empty);
}
