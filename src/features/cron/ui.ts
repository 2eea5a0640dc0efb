import type { Option, Row } from '../../ui/actions/sections.ts';
import type { Ui } from '../../ui/actions/ui.ts';
import type { FeatureUi } from '../../ui/feature.ts';
import type { Tone } from '../../ui/lines.ts';
import type { JobRow } from './records.ts';

const TONES: Record<JobRow['state'], Tone> = { off: 'dim', asking: 'warn', on: 'good', running: 'accent' };

export const CRON_UI = { sections: { gatekeeper: [{ title: 'Jobs', rows: jobRows }] } } satisfies FeatureUi;

async function jobRows(ui: Ui): Promise<Row[]> {
  const { data } = await ui.supervisor.call('jobs', {});
  return data.map(({ name, state, tier, member, schedule, source, next, note }) => {
    const option = (label: string, command: 'jobs on' | 'jobs off' | 'jobs run' | 'jobs remove'): Option => ({
      label,
      asks: [],
      run: async () => (await ui.supervisor.call(command, { name })).text,
    });
    const toggle = next === null ? option('Turn it on', 'jobs on') : option('Turn it off', 'jobs off');
    const removal = source === 'built-in' || source === 'config' ? [] : [option('Remove it', 'jobs remove')];
    return {
      id: '',
      state,
      tone: TONES[state],
      isOpen: true,
      title: name,
      note: [`${member ?? tier}, ${schedule}`, note].filter(Boolean).join('; '),
      read: async () => (await ui.supervisor.call('jobs', { name })).text,
      options: state === 'asking' ? [] : [toggle, option('Run it once now', 'jobs run'), ...removal],
      toggle,
    };
  });
}
