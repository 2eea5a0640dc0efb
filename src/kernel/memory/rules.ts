import type { Change } from '../change.ts';
import { drain } from './drain.ts';
import { editProposed, editReverted } from './edits.ts';
import { lesson, remember } from './learning.ts';
import { handBack, noteState } from './notebook.ts';
import { signalsStored } from './signals.ts';

export const MEMORY_RULES = {
  drain,
  editProposed,
  editReverted,
  handBack,
  lesson,
  noteState,
  remember,
  rulesTold,
  signalsStored,
};

function rulesTold(change: Change, input: { agent: string }): void {
  change.emit({ type: 'rules.told', ...input });
}
