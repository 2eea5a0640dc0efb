import { type Change, findTask, mayOverlap, openDecision, titleOf } from '../../../kernel/index.ts';
import { type Agent, OPERATOR } from '../../../protocol/agent.ts';
import { Refusal } from '../../../protocol/refusal.ts';
import type { State } from '../../../protocol/state.ts';
import { isOpen } from '../../../protocol/task.ts';
import { headline } from '../../../protocol/text.ts';
import {
  type Brief,
  isUndecided,
  isUnstarted,
  type Overlap,
  type Precedent,
  type Proposal,
  type RulingVerdict,
  type Scope,
  type Ticket,
} from '../records.ts';

export function proposalWithId({ docket }: State, id: string): Proposal {
  const proposal = docket.proposals.find((each) => each.id === id.toLowerCase());
  if (proposal) return proposal;
  throw new Refusal(
    'proposal-not-found',
    `There is no open or recent proposal "${headline(id, 20)}". \`proposals\` lists them; an id looks like p2.`,
  );
}

export function ticketWithId({ docket }: State, id: string): Ticket {
  const ticket = docket.tickets.find((each) => each.id === id.toLowerCase());
  if (ticket) return ticket;
  throw new Refusal(
    'ticket-not-found',
    `There is no open or recent ticket "${headline(id, 20)}". \`tickets\` lists them; an id looks like k1.`,
  );
}

export function authorOf({ agents }: State, { author }: Proposal): Agent | undefined {
  return agents.find(({ key }) => key === author.key);
}

export function timesRuled({ rulings }: Proposal, verdict: RulingVerdict): number {
  return rulings.filter((ruling) => ruling.verdict === verdict).length;
}

/** Whether the task is still open or waits to land, so that its changes may yet reach the operator's branch. */
export function isUnlanded(state: State, id: string | null): boolean {
  const task = findTask(state, id);
  if (!task) return false;
  return isOpen(task) || state.decisions.some(({ subject, task }) => subject.type === 'landing' && task === id);
}

export function isLive(state: State, ticket: Ticket): boolean {
  return isUnstarted(ticket) || isUnlanded(state, ticket.goal);
}

const METHOD = /^(get|head|post|put|patch|delete|options)\s+/;

/** Matches a route parameter in the syntax of the common web routers. */
const PARAMETER = /^(:.+|\{.+\}|\[.+\]|<.+>|\*)$/;

/** The files, routes and components that both scopes touch, spelled as in the second scope. */
export function shared(one: Scope, two: Scope): string[] {
  return [
    ...two.files.filter((file) => one.files.some((own) => mayOverlap(own, file))),
    ...two.routes.filter((route) => one.routes.some((own) => routesOverlap(own, route))),
    ...two.components.filter((name) => one.components.some((own) => componentOf(own) === componentOf(name))),
  ];
}

export function union(scopes: Scope[]): Scope {
  const all = (part: keyof Scope): string[] => [...new Set(scopes.flatMap((scope) => scope[part]))];
  return { files: all('files'), routes: all('routes'), components: all('components') };
}

export function itemsIn({ files, routes, components }: Scope): string[] {
  return [...files, ...routes, ...components];
}

/** Normalizes a component's name, so that `LoginForm`, `login-form` and `<Login form>` are equal. */
function componentOf(name: string): string {
  return name.toLowerCase().replace(/[^\p{L}\p{N}]/gu, '') || name;
}

function routesOverlap(one: string, two: string): boolean {
  const [a, b] = [routeOf(one), routeOf(two)];
  if (a.method && b.method && a.method !== b.method) return false;
  const [short, long] = a.steps.length <= b.steps.length ? [a, b] : [b, a];
  if (short.steps.length < long.steps.length && !short.isPrefix) return false;
  return short.steps.every((step, index) => {
    const other = long.steps[index] ?? '';
    return step === other || PARAMETER.test(step) || PARAMETER.test(other);
  });
}

function routeOf(text: string): { method: string | undefined; steps: string[]; isPrefix: boolean } {
  const route = text.toLowerCase();
  const steps = route.replace(METHOD, '').replace(/\?.*/, '').split('/').filter(Boolean);
  const isPrefix = /^\*+$/.test(steps.at(-1) ?? '');
  return { method: METHOD.exec(route)?.[1], steps: isPrefix ? steps.slice(0, -1) : steps, isPrefix };
}

const COMMON = new Set(
  `the and for with that this from are was were has have not but its can will should would into than then when which
  our all any out does add use make fix`.split(/\s+/),
);

/** Two proposals count as similar if their wording scores at least this, on a scale of 0 to 1. */
const SIMILAR = 0.4;

/** The share of significant words that two texts have in common, from 0 to 1. */
function similarity(one: string, two: string): number {
  const [a, b] = [wordsOf(one), wordsOf(two)];
  return (2 * [...a].filter((word) => b.has(word)).length) / (a.size + b.size || 1);
}

function wordsOf(text: string): Set<string> {
  const words = text.toLowerCase().match(/[\p{L}\p{N}]{3,}/gu) ?? [];
  return new Set(
    words.filter((word) => !COMMON.has(word)).map((word) => word.replace(/(?<=.{3})(?:ing|ed|es|e|s)$/, '')),
  );
}

export function overlapsOf(state: State, { id, brief, ticket }: Proposal): Overlap[] {
  const others = state.docket.proposals.filter((other) => other.id !== id && isUndecided(other));
  const rowOf = (other: Proposal): Overlap => ({
    id: other.id,
    kind: 'proposal',
    title: other.brief.title,
    shared: shared(brief, other.brief),
  });
  const alike = others.filter((other) => similarity(summaryOf(brief), summaryOf(other.brief)) >= SIMILAR);
  return [
    ...others.map(rowOf).filter((row) => row.shared.length > 0),
    ...workOn(state, brief, ticket),
    ...alike.map(rowOf).filter((row) => row.shared.length === 0),
  ];
}

/** The tickets and tasks that overlap a scope. Leaves out the ticket with the id `own`, and its tasks. */
export function workOn(state: State, scope: Scope, own: string | null): Overlap[] {
  const { tickets } = state.docket;
  const ownGoal = tickets.find(({ id }) => id === own)?.goal;
  const found: Overlap[] = [
    ...tickets
      .filter((ticket) => ticket.id !== own && isLive(state, ticket))
      .map((ticket) => ({
        id: ticket.id,
        kind: 'ticket' as const,
        title: ticket.title,
        shared: shared(scope, ticket),
      })),
    ...state.tasks
      .filter((task) => task.goal !== ownGoal && task.access === 'write' && isUnlanded(state, task.goal))
      .filter((task) => task.state !== 'failed' && task.state !== 'cancelled')
      .map((task) => ({
        id: task.id,
        kind: 'task' as const,
        title: titleOf(task, 100),
        shared: shared(scope, { files: [...new Set([...task.touched, ...task.files])], routes: [], components: [] }),
      })),
  ];
  return found.filter((overlap) => overlap.shared.length > 0);
}

export function overlapText({ id, kind, title, shared: both }: Overlap): string {
  const what = both.length > 0 ? `also touches ${headline(both.join(', '), 300)}` : 'only has similar wording';
  return `${kind} ${id} "${title}" ${what}`;
}

function summaryOf({ title, problem }: Pick<Brief, 'title' | 'problem'>): string {
  return `${title} ${problem.slice(0, 300)}`;
}

const CITED = 3;

/** After this many similar proposals are rejected, suggest a standing rule against such work. */
const KILLS_FOR_A_PRINCIPLE = 3;

/** The earlier rulings most similar to a proposal. The operator's come first, since they outrank the gatekeeper's. */
export function precedentsFor({ docket }: State, { id, brief }: Proposal): Precedent[] {
  return docket.precedents
    .filter(({ proposal, ruling }) => proposal !== id && ruling.verdict !== 'escalate')
    .toReversed()
    .map((precedent) => ({
      precedent,
      score: similarity(summaryOf(brief), summaryOf(precedent)) + (shared(brief, precedent).length > 0 ? SIMILAR : 0),
    }))
    .filter(({ score }) => score >= SIMILAR)
    .map(({ precedent, score }) => ({ precedent, score: score + (precedent.ruling.by === OPERATOR ? 1 : 0) }))
    .sort((a, b) => b.score - a.score)
    .slice(0, CITED)
    .map(({ precedent }) => precedent);
}

export function precedentText({ proposal, title, ruling, overrode }: Precedent): string {
  const who = ruling.by === OPERATOR ? 'the operator' : 'the gatekeeper';
  return `${proposal} "${title}": ${ruling.verdict} by ${who}${overrode ? `, overruling ${overrode}` : ''}. ${ruling.reason}`;
}

/** Suggests a standing rule after several similar proposals are rejected. One shared file is not similar enough. */
export function suggestPrinciple(change: Change, id: string): void {
  const kills = change.state.docket.precedents.filter(
    ({ ruling, suggested }) => ruling.verdict === 'kill' && !suggested,
  );
  const last = kills.find(({ proposal }) => proposal === id);
  if (!last) return;
  const alike = kills.filter((other) => {
    const work = similarity(summaryOf(last), summaryOf(other)) + (shared(last, other).length > 0 ? SIMILAR / 2 : 0);
    return (
      other === last ||
      work >= SIMILAR ||
      (work >= SIMILAR / 2 && similarity(last.ruling.reason, other.ruling.reason) >= SIMILAR)
    );
  });
  if (alike.length < KILLS_FOR_A_PRINCIPLE) return;
  const proposals = alike.map(({ proposal }) => proposal);
  const examples = alike.slice(-KILLS_FOR_A_PRINCIPLE).map(({ title }) => `"${headline(title, 60)}"`);
  const principle = `Decline work such as ${examples.join(', ')}. ${last.ruling.reason}`;
  change.emit({ type: 'principle.suggested', proposals });
  openDecision(change, {
    subject: { type: 'principle', principle },
    agent: null,
    text: `${proposals.join(', ')} were similar, and all were killed. Adopt this as a principle? ${principle}`,
    detail: `${alike.map(precedentText).join('\n')}\n\n"yes" adds the principle to .nexus/agent-memory/principles.md, where you can reword it.`,
  });
}
