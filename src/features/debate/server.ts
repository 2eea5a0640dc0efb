import { readFileSync, statSync } from 'node:fs';
import { relative, resolve } from 'node:path';
import { agentNamed, paragraphs } from '../../kernel/index.ts';
import { OPERATOR } from '../../protocol/agent.ts';
import type { Answer } from '../../protocol/answers.ts';
import type { Entry } from '../../protocol/events.ts';
import { MAX_TEXT_BYTES } from '../../protocol/limits.ts';
import { Refusal } from '../../protocol/refusal.ts';
import { table } from '../../protocol/table.ts';
import { headline, visible } from '../../protocol/text.ts';
import type { Handlers } from '../../supervisor/commands/handler.ts';
import { requireStartable } from '../../supervisor/commands/start.ts';
import type { FeatureServer } from '../../supervisor/feature.ts';
import { originFor } from '../../supervisor/runners/workspace.ts';
import type { Team } from '../../supervisor/team.ts';
import { hasCode, ifPresent, insideProject, isWithin, readText, resolveLinks } from '../../system/files.ts';
import { type Challenge, CLOSE, type Debate, type DebateData, memberName, parseMember } from './records.ts';
import { disputeLine, disputeText, placesIn } from './rules/cases.ts';
import { bothSides } from './rules/challenges.ts';
import { councilLine, councilText, reviewsText, usualChair } from './rules/councils.ts';

/** Evidence may cite files up to this size. Reading a larger file would block the supervisor. */
const MAX_CITED_BYTES = 8 * 1024 * 1024;

const DEBATE_COMMANDS: Handlers<keyof DebateData> = {
  challenge({ team }, input, { caller }) {
    const id = team.decide('challenge', input, caller);
    return { data: { id }, text: `The outcome is "${input.outcome}". ${CLOSE}` };
  },

  dispute({ team }, input, { caller }) {
    const folder = agentNamed(team.state, caller).workspace?.path ?? team.project.root;
    const found = placesIn(input.case ?? '').filter(({ file, line }) => hasLine(folder, file, line));
    const id = team.decide('dispute', { ...input, found: found.map(({ place }) => place) }, caller);
    return {
      data: { id },
      text: `Your case in ${id} is recorded. Call \`wait\` for the outcome.`,
    };
  },

  rule({ team }, input, { caller }) {
    const id = team.decide('rule', input, caller);
    if (caller === OPERATOR) return { data: { id }, text: `${id} is settled, and both agents have been told.` };
    const then = agentNamed(team.state, caller).duty ? CLOSE : 'You and both parties will be mailed the outcome.';
    return { data: { id }, text: `Your ruling on ${id} is recorded. ${then}` };
  },

  async council({ team }, { path, roles, question, chair: chairs }, { caller }) {
    const { root } = team.project;
    const full = resolve(root, path);
    const text = readReviewed(isWithin(full, root) ? insideProject(root, full) : full);
    const members = roles
      .flatMap((names) => names.split(/[,\s]+/))
      .filter(Boolean)
      .map(parseMember);
    const chair = parseMember(chairs ?? usualChair(team.rules, members));
    for (const seat of [chair, ...members]) await requireStartable(team, seat.role, [], seat);
    const file = visible(isWithin(full, root) ? relative(root, full) : full).replace(/\s/g, ' ');
    const id = team.decide(
      'council',
      { file, text, question, members, chair: chair.role, chairRunsOn: chair, origin: await originFor(team) },
      caller,
    );
    return {
      data: { id },
      text: `Council ${id} is reviewing ${file}, with ${members.map(memberName).join(', ')}. \`wait ${id}\` gives its verdict, and \`debates ${id}\` shows each review.`,
    };
  },

  vote({ team }, input, { caller }) {
    const id = team.decide('vote', input, caller);
    return { data: { id }, text: `Your verdict is "${input.verdict}". ${CLOSE}` };
  },

  synthesis({ team }, input, { caller }) {
    const id = team.decide('synthesis', input, caller);
    return { data: { id }, text: `The council's verdict is "${input.verdict}". ${CLOSE}` };
  },

  debates: ({ team }, { id }) => showDebates(team, id),
};

function readReviewed(path: string): string {
  const stats = ifPresent(() => statSync(path));
  if (!stats) throw new Refusal('file-not-found', `There is no file ${path}.`);
  if (!stats.isFile())
    throw new Refusal('not-a-file', `${path} is not a plain file. Give the council a regular file to review.`);
  if (stats.size > MAX_TEXT_BYTES)
    throw new Refusal(
      'too-large',
      `${path} is above the limit of 256 KB. Give the council a shorter file that refers to this one.`,
    );
  const text = readText(path);
  if (text.includes('\0')) throw new Refusal('not-utf8', `${path} is not UTF-8 text. Save it as UTF-8.`);
  if (text.trim() === '') throw new Refusal('empty-file', `${path} is empty, so there is nothing to review.`);
  return text;
}

/** Whether a cited line exists. Returns false outside the agent's folder, so that agents cannot probe other files. */
function hasLine(folder: string, file: string, line: number): boolean {
  try {
    const path = resolveLinks(resolve(folder, file));
    if (line < 1 || !isWithin(path, resolveLinks(folder))) return false;
    const stats = statSync(path);
    if (!stats.isFile() || stats.size > MAX_CITED_BYTES) return false;
    return readFileSync(path, 'latin1').replace(/\n$/, '').split('\n').length >= line;
  } catch (error) {
    if (hasCode(error, 'ENOENT', 'ENOTDIR', 'ENAMETOOLONG', 'ELOOP', 'EACCES')) return false;
    throw error;
  }
}

export const DEBATE_SERVER = {
  name: 'debate',
  handlers: DEBATE_COMMANDS,
  sentence: debateSentence,
} satisfies FeatureServer;

async function showDebates(team: Team, id: string | undefined): Promise<Answer<Debate[]>> {
  const all = await debatesIn(team);
  if (id === undefined) {
    const rows = all.map((debate) => [debate.id, debate.type, ...summaryOf(debate).map((cell) => headline(cell, 70))]);
    const none = 'No debate yet. One starts when a result gives advice, agents disagree, or you run `council FILE`.';
    return { data: all, text: table(['ID', 'KIND', 'ABOUT', 'STATE'], rows, none) };
  }
  const data = all.filter((debate) => [debate.id, ownerOf(debate)].includes(id.toLowerCase()));
  if (data.length === 0)
    throw new Refusal('debate-not-found', `There is no debate on "${headline(id, 20)}". \`debates\` lists them.`);
  return { data, text: paragraphs(...data.map(inFull)) };
}

function debateSentence(entry: Entry): string | null {
  switch (entry.type) {
    case 'challenge.ended':
      return `the challenge of ${summaryOf({ type: 'challenge', ...entry.challenge }).join(' ends: ')}`;
    case 'dispute.opened':
    case 'dispute.moved':
    case 'dispute.ended':
      return `${entry.dispute.id} ${disputeLine(entry.dispute)}`;
    case 'council.voted':
      return `${entry.task} votes ${entry.vote.verdict}: ${entry.vote.review}`;
    case 'council.concluded':
      return `the council's verdict is ${councilLine(entry.council)}`;
    default:
      return null;
  }
}

async function debatesIn(team: Team): Promise<Debate[]> {
  const debates = new Map<string, Debate>();
  const keep = (debate: Debate): unknown => debates.set(debate.id, debate);
  for await (const entry of team.journal.ofKind('challenge.', 'dispute.', 'council.')) {
    if ('challenge' in entry) keep({ type: 'challenge', ...entry.challenge });
    else if ('dispute' in entry) keep({ type: 'dispute', ...entry.dispute });
    else if ('council' in entry) keep({ type: 'council', ...entry.council });
  }
  for (const council of team.state.debates.councils) keep({ type: 'council', ...council });
  return [...debates.values()];
}

/** A second id by which `debates ID` finds a debate, usually the id of the debate's goal. */
function ownerOf(debate: Debate): string {
  if (debate.type === 'dispute') return debate.goal;
  return debate.type === 'challenge' && debate.what !== 'ruling' ? debate.ref : debate.id;
}

function summaryOf(debate: Debate): [about: string, state: string] {
  if (debate.type === 'council') return [debate.file, councilLine(debate)];
  if (debate.type === 'challenge') return [`the ${debate.what} of ${debate.ref}`, outcomeOf(debate)];
  return [debate.sides.map(({ agent }) => agent).join(' and '), disputeLine(debate).replace(/^is /, '')];
}

function outcomeOf({ attack, ended }: Challenge): string {
  return attack?.outcome ?? (ended ? 'no outcome' : 'under way');
}

function inFull(debate: Debate): string {
  if (debate.type === 'council') return paragraphs(councilText(debate), reviewsText(debate));
  if (debate.type === 'dispute') return disputeText(debate);
  const { id, what, ref, author, attack, claim } = debate;
  const sides = attack ? bothSides(attack, author ?? 'its author', claim) : `${outcomeOf(debate)}.`;
  return `${id}, on the ${what} of ${ref}: ${sides}`;
}
