import { findAgent, opensGoal } from '../../kernel/index.ts';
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
import { reviewMaterial } from './diff.ts';
import type { Caller, Handlers } from './handler.ts';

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

  async mail(runtime, { thread }) {
    const all = await allMail(runtime);
    if (thread === undefined) {
      const rows = all.map(({ id, at, from, to, type, state, text }) => [
        id,
        clock(at),
        from,
        to,
        type,
        state,
        headline(text, 60),
      ]);
      return { data: all, text: table(['ID', 'TIME', 'FROM', 'TO', 'TYPE', 'STATE', 'TEXT'], rows, 'No mail yet.') };
    }
    const data = await withOriginals(runtime, threadOf(all, thread));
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

async function allMail({ team, running }: Runtime): Promise<MailRow[]> {
  const rows = new Map<string, MailRow>();
  for await (const entry of team.journal.ofKind('mail.')) {
    const { at } = entry;
    if (entry.type === 'mail.queued')
      rows.set(entry.message.id, {
        ...entry.message,
        state: 'queued',
        receipts: [{ state: 'queued', at }],
        reason: null,
      });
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
  return [...rows.values()];
}

function threadOf(all: MailRow[], id: string): MailRow[] {
  const roots = new Map<string, string>();
  for (const row of all) roots.set(row.id, roots.get(row.replyTo ?? '') ?? row.id);
  if (!roots.has(id))
    throw new Refusal('message-not-found', `There is no message "${headline(id, 20)}". \`mail\` lists them.`);
  return all.filter((row) => roots.get(row.id) === roots.get(id));
}

async function withOriginals({ team }: Runtime, rows: MailRow[]): Promise<MailRow[]> {
  for await (const entry of team.journal.ofKind('outside.admitted')) {
    if (entry.original === null) continue;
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
