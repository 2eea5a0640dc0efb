import { OPERATOR } from '../../protocol/agent.ts';
import type { OpenMessage } from '../../protocol/mail.ts';
import { splitAddress } from '../../protocol/mail.ts';
import type { State } from '../../protocol/state.ts';
import { findAgent } from '../agents/names.ts';
import { hasOutside } from '../outside/frame.ts';
import { findTeam } from '../teams.ts';

/** Past 10,000 characters Claude Code swaps a hook's text for a file path. This leaves room for our own lines. */
export const HOOK_TEXT_LIMIT = 7_500;

export function unread(state: State, name: string): OpenMessage[] {
  return state.mail.filter((message) => message.to === name && message.state === 'queued');
}

/** The operator's words go by hook, which carries their authority, unless they are too long for one or quote outside text. */
export function goesByHook(message: OpenMessage): boolean {
  return message.from === OPERATOR && message.text.length <= HOOK_TEXT_LIMIT && !hasOutside(message.text);
}

/** A question whose sender is there to hear the answer. */
export function isWaitedOn(state: State, message: OpenMessage): boolean {
  const { type, from } = message;
  if (type !== 'question') return false;
  const team = splitAddress(from)?.team;
  return team ? findTeam(state, team) !== undefined : from === OPERATOR || findAgent(state, from)?.stopped === null;
}
