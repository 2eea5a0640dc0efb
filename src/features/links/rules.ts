import {
  awaited,
  type Change,
  type Context,
  type FeatureRules,
  find,
  findAgent,
  isWatched,
  ORDINARY_WORK,
  recordFrames,
  remove,
  reportUnanswered,
  silenceMinutes,
  type Timer,
  tell,
} from '../../kernel/index.ts';
import type { Entry } from '../../protocol/events.ts';
import { type OpenMessage, splitAddress } from '../../protocol/mail.ts';
import { Refusal } from '../../protocol/refusal.ts';
import type { State } from '../../protocol/state.ts';
import type { Vitals } from '../../protocol/supervision.ts';
import { count } from '../../protocol/text.ts';
import { LINKED, type Link, type Numbered } from './records.ts';
import {
  blocked,
  bounceUnlinked,
  cancelRemoteTasks,
  cancelTaken,
  failUnlinked,
  fetched,
  findLink,
  forwardMail,
  linkNamed,
  mailArrived,
  pushed,
  receiptArrived,
  reportTaken,
  resultArrived,
  sendReceipt,
  take,
} from './rules/parcels.ts';

/** We keep the other team's ids for this many messages. Replies to older ones go as plain mail. */
const RECENT_MESSAGES = 200;

function applyToLinks(state: State, entry: Entry): void {
  if (entry.type === 'link.made') {
    const { name, key, place } = entry;
    state.links.push({
      name,
      key,
      place,
      sent: 0,
      received: 0,
      outbox: [],
      letters: [],
      given: [],
      taken: [],
      recalled: [],
    });
  }
  const link = 'link' in entry ? find(state.links, ({ name }) => name === entry.link) : undefined;
  if (link) applyToLink(state, link, entry);
}

function applyToLink(state: State, link: Link, entry: Entry): void {
  switch (entry.type) {
    case 'link.removed':
      remove(state.links, ({ name }) => name === entry.link);
      break;
    case 'link.posted':
      link.sent += 1;
      link.outbox.push({ number: link.sent, parcel: entry.parcel });
      break;
    case 'link.acknowledged':
      link.outbox = link.outbox.filter(({ number }) => number > entry.number);
      break;
    case 'link.received':
      link.received = entry.number;
      break;
    case 'link.lettered':
      link.letters.push({ ours: entry.ours, theirs: entry.theirs });
      if (link.letters.length > RECENT_MESSAGES)
        remove(link.letters, ({ ours }) => !state.mail.some(({ id }) => id === ours));
      break;
    case 'link.given':
      link.given = [...link.given.filter(({ task }) => task !== entry.given.task), entry.given];
      break;
    case 'link.recalled':
      link.recalled.push({ task: entry.task, ref: entry.ref });
      break;
    case 'link.charged':
      remove(link.recalled, ({ ref }) => ref === entry.ref);
      break;
    case 'link.taken':
      link.taken = [...link.taken.filter(({ task }) => task !== entry.taken.task), entry.taken];
      break;
    case 'link.settled':
      remove(link.given, ({ task }) => task === entry.task);
      remove(link.taken, ({ task }) => task === entry.task);
      break;
  }
}

function link(change: Change, input: Pick<Link, 'name' | 'key' | 'place'>): void {
  if (findLink(change.state, input.name))
    throw new Refusal(
      'name-taken',
      `A team named ${input.name} is linked already. Choose another name, or \`unlink\` that team.`,
    );
  change.emit({ type: 'link.made', ...input });
}

function unlink(change: Change, input: { name: string }): void {
  const link = linkNamed(change.state, input.name);
  for (const { ref } of link.taken) cancelTaken(change, link, ref);
  change.emit({ type: 'link.removed', link: link.name });
}

/** Handles a linked team's message once only: its number is journalled together with its effect. */
function parcelArrived(change: Change, { link: name, number, parcel }: Numbered & { link: string }): void {
  const link = linkNamed(change.state, name);
  if (number <= link.received) return;
  change.emit({ type: 'link.received', link: name, number });
  if ('text' in parcel) recordFrames(change, { source: `a text that the team ${name} quotes`, text: parcel.text });
  if (parcel.kind === 'mail') mailArrived(change, link, parcel);
  else if (parcel.kind === 'receipt') receiptArrived(change, link, parcel);
  else if (parcel.kind === 'task') take(change, link, number, parcel);
  else if (parcel.kind === 'cancel') cancelTaken(change, link, parcel.ref);
  else if (parcel.kind === 'blocked') blocked(change, link, parcel);
  else resultArrived(change, link, parcel);
}

function acknowledged(change: Change, input: { link: string; number: number }): void {
  const arrived = linkNamed(change.state, input.link).outbox.filter(({ number }) => number <= input.number);
  if (arrived.length > 0) change.emit({ type: 'link.acknowledged', ...input });
  for (const { parcel } of arrived) {
    if (parcel.kind === 'mail' && change.state.mail.some(({ id, state }) => id === parcel.id && state === 'queued'))
      change.emit({ type: 'mail.handed', id: parcel.id, proof: '' });
  }
}

function packParcels(change: Change): void {
  for (const { name } of change.state.links)
    for (const step of [forwardMail, cancelRemoteTasks, reportTaken]) step(change, linkNamed(change.state, name));
}

/** Detects long waits for a linked team's answer. That is the only visible sign of a deadlock that spans two teams. */
const REMOTE_WAIT_TIMER: Timer = {
  isTimeLimit: true,
  due: (state, context) => Math.min(...state.vitals.map((vitals) => overdueAt(state, context, vitals))),
  fire(change) {
    const { state, context } = change;
    const wait = count(silenceMinutes(context.config), 'minute');
    for (const { agent } of state.vitals.filter((vitals) => overdueAt(state, context, vitals) <= context.at)) {
      const questions = remoteQuestions(state, agent);
      const list = questions.map(({ id, to }) => `${id} to ${to}`).join(', ');
      if (questions.some(({ reminders }) => reminders > 0)) {
        reportUnanswered(change, agent, questions, {
          text: `${agent} still waits for an answer to ${list}. Let the agent go on without an answer, let it wait, or tell it what to do.`,
          detail:
            'The linked team’s agent may be stopped, or waiting on ours. `links` shows whether the connection is up.',
        });
        continue;
      }
      for (const { id } of questions) change.emit({ type: 'mail.reminded', id });
      const advice =
        'The agent that you asked may be waiting on you. Answer any questions put to you, then go on if you can.';
      tell(change, agent, `You have waited ${wait} for an answer to ${list}. ${advice}`);
    }
  },
};

function overdueAt(state: State, { config }: Context, { agent, heardAt }: Vitals): number {
  const waits = state.links.length > 0 && remoteQuestions(state, agent).length > 0;
  return waits ? heardAt + silenceMinutes(config) * 60_000 : Infinity;
}

/** The agent's unanswered questions to linked teams, if the agent is idle. */
function remoteQuestions(state: State, name: string): OpenMessage[] {
  const agent = findAgent(state, name);
  if (agent?.activity !== 'idle' || !isWatched(state, agent)) return [];
  return awaited(state, agent).questions.filter(({ to }) => splitAddress(to));
}

export const LINKS_RULES = {
  name: 'links',
  rules: { acknowledged, fetched, link, parcelArrived, pushed, unlink },
  apply: applyToLinks,
  after: sendReceipt,
  steps: { afterConcluding: [failUnlinked, bounceUnlinked], afterScheduling: [packParcels] },
  timers: [REMOTE_WAIT_TIMER],
  duties: { [LINKED]: ORDINARY_WORK },
  teams: ({ links }) => links.map(({ name, place }) => ({ name, takesTasks: place !== null })),
} satisfies FeatureRules;
