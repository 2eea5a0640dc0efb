import { readFileSync, statSync } from 'node:fs';
import { relative, resolve } from 'node:path';
import { agentNamed } from '../../kernel/index.ts';
import { OPERATOR } from '../../protocol/agent.ts';
import { MAX_TEXT_BYTES } from '../../protocol/limits.ts';
import { Refusal } from '../../protocol/refusal.ts';
import { visible } from '../../protocol/text.ts';
import type { Handlers } from '../../supervisor/commands/handler.ts';
import { requireStartable } from '../../supervisor/commands/startable.ts';
import type { FeatureServer } from '../../supervisor/feature.ts';
import { originFor } from '../../supervisor/runners/workspace.ts';
import { hasCode, ifPresent, isWithin, readText, resolveLinks } from '../../system/files.ts';
import { insideProject } from '../../system/inside.ts';
import { memberName, parseMember } from './records/council.ts';
import { placesIn } from './rules/cases.ts';
import { usualChair } from './rules/councils.ts';
import { debateSentence, showDebates } from './server/history.ts';

/** No source file is larger, and the supervisor does nothing else while it reads one. */
const MAX_CITED_BYTES = 8 * 1024 * 1024;

const CLOSE = 'Now end your turn with your closing.';

const DEBATE_COMMANDS: Handlers<'challenge' | 'dispute' | 'rule' | 'council' | 'vote' | 'synthesis' | 'debates'> = {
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
      text: `Your case in ${id} is recorded. The outcome will come as mail: to wait for it, end your turn.`,
    };
  },

  rule({ team }, input, { caller }) {
    const id = team.decide('rule', input, caller);
    if (caller === OPERATOR) return { data: { id }, text: `${id} is settled, and both are told.` };
    const then = agentNamed(team.state, caller).duty ? CLOSE : 'You and both parties will be told how it ends.';
    return { data: { id }, text: `Your ruling on ${id} is recorded. ${then}` };
  },

  async council({ team }, { path, roles, question, chair: chairs }, { caller }) {
    const { root } = team.project;
    const full = resolve(root, path);
    const text = readMatter(isWithin(full, root) ? insideProject(root, full) : full);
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
      text: `Council ${id} sits on ${file}, with ${members.map(memberName).join(', ')}. \`wait ${id}\` gives its verdict, and \`debates ${id}\` each review.`,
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

function readMatter(path: string): string {
  const stats = ifPresent(() => statSync(path));
  if (!stats) throw new Refusal('file-not-found', `There is no file ${path}.`);
  if (!stats.isFile())
    throw new Refusal('not-a-file', `${path} is not a plain file. Save what is to be reviewed as one.`);
  if (stats.size > MAX_TEXT_BYTES)
    throw new Refusal(
      'too-large',
      `${path} is above the limit of 256 KB. Give the council a shorter file that points to it.`,
    );
  const text = readText(path);
  if (text.includes('\0')) throw new Refusal('not-utf8', `${path} is not UTF-8 text. Save it as UTF-8.`);
  if (text.trim() === '') throw new Refusal('empty-file', `${path} is empty, so there is nothing to review.`);
  return text;
}

/** Only within the agent's own folder, so that the answer tells it nothing about any other. */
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
