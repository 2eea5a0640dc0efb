import { findAgent, opensGoal, partsOf } from '../../kernel/index.ts';
import { OPERATOR } from '../../protocol/agent.ts';
import type { Answer, MailRow } from '../../protocol/answers.ts';
import type { Input } from '../../protocol/commands.ts';
import { type Message, Receipt } from '../../protocol/mail.ts';
import { Refusal } from '../../protocol/refusal.ts';
import { clock, table } from '../../protocol/table.ts';
import { headline, visible } from '../../protocol/text.ts';
import { newSeal } from '../attacher.ts';
import { followGoal, originFor } from '../runners/workspace.ts';
import type { Runtime } from '../runtime.ts';
import { storyOf } from '../story.ts';
import type { Team } from '../team.ts';
import { reviewMaterial } from './diff.ts';
import type { Caller, Handlers } from './handler.ts';

/** A team's whole mail can be too much to list at once without holding up every pane. */
const PAGE_MESSAGES = 500;

export const MAIL_COMMANDS: Handlers<'send' | 'inbox' | 'mail'> = {
  async send({ team }, input, { caller }) {
    const origin = opensGoal(team.state, caller, input) ? await originFor(team, findAgent(team.state, input.to)) : null;
    const { ids, bounce, goal } = team.decide('send', { ...input, origin }, caller);
    const [id = ''] = ids;
    if (bounce) throw new Refusal('mail-bounced', `${id} bounced. ${bounce}`);
    const stopped = findAgent(team.state, input.to)?.stopped;
    const remarks = [
      `Sent ${ids.join(', ')} to ${input.to}.`,
      goal && `The agent had no open task, so your message is its new goal, ${goal}.`,
      stopped && `The agent is stopped (${stopped}), and will read your message only if it is revived.`,
    ];
    return { data: { id, ids }, text: remarks.filter(Boolean).join(' ') };
  },

  inbox: readMail,

  async mail(runtime, { thread, goal, before }) {
    const { team } = runtime;
    if ([thread, goal, before].filter((option) => option !== undefined).length > 1)
      throw new Refusal('conflicting-options', 'Give only one of `thread`, `goal` and `before`.');
    if (thread === undefined) {
      const ids = goal === undefined ? pageBefore(team, before) : await mailOfGoal(team, goal);
      const all = await mailRows(runtime, (message) => ids.has(message.id), ids);
      const rows = all.map(({ id, at, from, to, type, state, text }) => [
        id,
        clock(at),
        from,
        to,
        type,
        state,
        headline(text, 60),
      ]);
      const listing = table(['ID', 'TIME', 'FROM', 'TO', 'TYPE', 'STATE', 'TEXT'], rows, 'No mail yet.');
      const first = goal === undefined && all[0]?.id;
      const more = first && first !== 'm1' ? `\n\`mail --before ${first}\` lists older mail.` : '';
      return { data: all, text: listing + more };
    }
    const ids = new Set([await rootOf(team, thread)]);
    const inThread = ({ id, replyTo }: Message): boolean => ids.has(id) || ids.has(replyTo ?? '');
    const data = await withOriginals(runtime, await mailRows(runtime, inThread, ids));
    return { data, text: data.map(inFull).join('\n\n') };
  },
};

export async function readMail(
  { team, jobs, running }: Runtime,
  input: Input<'inbox'>,
  { caller, hungUp }: Caller,
): Promise<Answer<Message[]>> {
  await running.get(caller)?.attacher?.settled();
  const material = await reviewMaterial(team, caller, hungUp);
  const agent = findAgent(team.state, caller);
  const seal = newSeal();
  const page = team.decide('inbox', { ...input, seal }, caller);
  // Bring a read-only agent's worktree up to date, since its mail may announce newly merged work.
  if (agent && agent.access !== 'write') await jobs.take(agent.key, () => followGoal(team, agent));
  if (!material) return page;
  team.decide('diffSent', { task: material.task });
  return { ...page, text: material.after(page.text, seal) };
}

function pageBefore({ state }: Team, before: string | undefined): Set<string> {
  const last = Math.min(state.counters.message, before ? Number(before.slice(1)) - 1 : Infinity);
  return new Set(Array.from({ length: Math.min(last, PAGE_MESSAGES) }, (_, back) => `m${last - back}`));
}

async function mailOfGoal(team: Team, goal: string): Promise<Set<string>> {
  const story = await storyOf(team, goal);
  return new Set(story.flatMap((entry) => (entry.type === 'mail.queued' ? entry.message.id : [])));
}

/** The first message of the thread that a message is in. */
async function rootOf({ journal }: Team, id: string): Promise<string> {
  let wanted = id;
  for await (const entry of journal.mentioning((name) => name === wanted, 'newest first')) {
    if (entry.type !== 'mail.queued' || entry.message.id !== wanted) continue;
    if (!entry.message.replyTo) return wanted;
    wanted = entry.message.replyTo;
  }
  throw new Refusal('message-not-found', `There is no message "${headline(id, 20)}". \`mail\` lists them.`);
}

/**
 * The listed messages among those with these ids and their replies. A reply is read even if it is not listed, since it
 * marks its original as answered. `ids` gains each message that is read and listed.
 */
async function mailRows(
  { team, running }: Runtime,
  isListed: (message: Message) => boolean,
  ids: Set<string>,
): Promise<MailRow[]> {
  const rows = new Map<string, MailRow>();
  const replies = new Set<string>();
  for await (const entry of team.journal.mentioning((name) => ids.has(name) || replies.has(name))) {
    const { at } = entry;
    if (entry.type === 'mail.queued') {
      const { message } = entry;
      (isListed(message) ? ids : replies).add(message.id);
      rows.set(message.id, { ...message, state: 'queued', receipts: [{ state: 'queued', at }], reason: null });
    }
    const state = entry.type === 'mail.requeued' ? 'queued' : Receipt.safeParse(entry.type.replace('mail.', '')).data;
    const row = 'id' in entry ? rows.get(entry.id) : undefined;
    if (!row || !state) continue;
    row.state = state;
    row.receipts.push({ state, at });
    if (entry.type === 'mail.bounced') row.reason = entry.reason;
  }
  for (const row of rows.values()) {
    const original = rows.get(row.replyTo ?? '');
    // Mark a message as answered when a reply to it is found. The live state forgets most delivered messages.
    if (original?.state === 'delivered' && original.to === row.from && row.state !== 'bounced') {
      original.state = 'answered';
      original.receipts.push({ state: 'answered', at: row.at });
    }
    if (row.state === 'queued' && row.from === OPERATOR && running.get(row.to)?.engine?.held) row.state = 'held';
  }
  return [...rows.values()].filter(isListed);
}

async function withOriginals({ team }: Runtime, rows: MailRow[]): Promise<MailRow[]> {
  const marks = rows.flatMap(({ text }) => partsOf(text).flatMap(({ mark }) => mark || []));
  if (marks.length === 0) return rows;
  for await (const entry of team.journal.about(...new Set(marks))) {
    if (entry.type !== 'outside.admitted' || entry.original === null) continue;
    for (const row of rows.filter(({ text }) => text.includes(entry.outside.mark)))
      row.originals = [...(row.originals ?? []), entry.original];
  }
  return rows;
}

function inFull({ id, type, from, claimed, to, replyTo, receipts, reason, text, originals = [] }: MailRow): string {
  const heading = `${id}: ${type} from ${from}${claimed ? ` (claiming "${headline(claimed, 40)}")` : ''} to ${to}${replyTo ? `, in reply to ${replyTo}` : ''}`;
  const kept = originals.map((original) => `\n\nBefore it was redacted, which only you see:\n${visible(original)}`);
  return `${heading}\n${receipts.map(({ state, at }) => `${state} ${clock(at)}`).join(' → ')}${reason ? `: ${reason}` : ''}\n\n${text}${kept.join('')}`;
}
