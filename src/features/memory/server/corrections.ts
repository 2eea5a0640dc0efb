import { OPERATOR } from '../../../protocol/agent.ts';
import { messageOf } from '../../../protocol/refusal.ts';
import { byteLength } from '../../../protocol/text.ts';
import type { Team } from '../../../supervisor/team.ts';
import { ENTRY_KILOBYTES } from '../records.ts';
import { keepable } from '../rules/learning.ts';
import { memoryOf } from './memory.ts';
import { addEntry } from './writes.ts';

/**
 * Keeps what the operator had to tell one agent among the learned entries, and gives the sentence that offers it. Much
 * of that holds only for the one task, so no agent is given it until it is accepted.
 */
export function offerCorrection(team: Team, said: string, occasion: string): string {
  if (byteLength(said) > ENTRY_KILOBYTES * 1024) return '';
  try {
    const text = keepable({ state: team.state, context: team.context(OPERATOR) }, team.secrets.hide(said));
    const source = `you, ${occasion}`;
    const { id } = addEntry(memoryOf(team).files, { kind: 'correction', name: null, text, source }, false);
    // Short, or the dashboard would show the answer in a dialog that has to be closed.
    return ` \`memory accept ${id}\` tells all agents.`;
  } catch (error) {
    memoryOf(team).report([`What you said cannot be offered as a correction. ${messageOf(error)}`]);
    return '';
  }
}
