import { type Change, openTaskOf } from '../../../kernel/index.ts';
import { Refusal } from '../../../protocol/refusal.ts';
import { count, headline } from '../../../protocol/text.ts';
import type { Run } from '../records/job.ts';
import { dutiesFrom, type Tier } from '../records/tiers.ts';

/** Counts one action of the caller's run, which must be of that tier or above, and under its cap. Gives the run. */
export function act(change: Change, { tier, action }: { tier: Tier; action: string }): Run {
  const task = openTaskOf(change.state, change.agent(change.context.caller));
  const record = change.state.crontab.records.find(({ run }) => run && run.task === task?.id && !run.end);
  if (!record?.run || !dutiesFrom(tier).includes(task?.duty?.kind ?? ''))
    throw new Refusal(
      'wrong-duty',
      `That takes a running job of the ${tier} tier. Put what you would do in your result.`,
    );
  const { actions, spec } = record.run;
  if (actions.length >= spec.maxActions)
    throw new Refusal(
      'action-limit',
      `This run is at its cap of ${count(spec.maxActions, 'action')}. Put the rest in your result, and close.`,
    );
  change.emit({ type: 'job.acted', name: record.name, action: headline(action, 300) });
  return record.run;
}
