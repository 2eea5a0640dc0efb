import { find, remove } from '../../../kernel/index.ts';
import type { Entry } from '../../../protocol/events.ts';
import type { State } from '../../../protocol/state.ts';
import type { JobRecord } from '../records/job.ts';

export function applyToCrontab(state: State, entry: Entry): void {
  const recordOf = (name: string): JobRecord | undefined => find(state.crontab.records, (each) => each.name === name);
  switch (entry.type) {
    case 'job.added':
      state.crontab.added.push(entry.record);
      break;
    case 'job.removed':
      remove(state.crontab.added, ({ name }) => name === entry.name);
      remove(state.crontab.records, ({ name }) => name === entry.name);
      break;
    case 'job.planned': {
      const { name, text, plan } = entry;
      const record = recordOf(name);
      if (record) Object.assign(record, { text, plan });
      else state.crontab.records.push({ name, text, plan, run: null });
      break;
    }
    case 'job.started':
      Object.assign(recordOf(entry.name) ?? {}, { run: entry.run });
      break;
    case 'job.acted':
      recordOf(entry.name)?.run?.actions.push(entry.action);
      break;
    case 'job.ended':
      Object.assign(recordOf(entry.name)?.run ?? {}, { end: entry.end });
      break;
  }
}
