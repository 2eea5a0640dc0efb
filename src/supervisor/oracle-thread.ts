import { existsSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout } from 'node:timers/promises';
import { parentPort, workerData } from 'node:worker_threads';
import { headFileIsAt } from '../git/git-folder.ts';
import { isAncestor, listFiles, readCommits, resolveCommit } from '../git/history.ts';
import { Commits } from '../oracle/commits.ts';
import { OBSERVED } from '../oracle/observed.ts';
import { Oracle } from '../oracle/oracle.ts';
import type { Entry } from '../protocol/events.ts';
import { redact, redactFields } from '../protocol/redact.ts';
import { messageOf } from '../protocol/refusal.ts';
import { headline } from '../protocol/text.ts';
import { Journal } from '../store/journal.ts';
import type { Request, Response, Sources } from '../store/observer.ts';

const TIMEOUT_MS = 15_000;

/** The journal entry types that the oracle may quote. Redact them before truncating, or a secret could be missed. */
const QUOTED: Entry['type'][] = ['task.checked', 'task.closed', 'task.ended'];

const { state, checkout, windowBytes }: Sources = workerData;
const oracle = new Oracle();
let lastSeq = 0;
let meanwhile: Entry[] | null = [];
let head: string | null = null;
let gitCaveat: string | null = null;
let following = Promise.resolve();
const caughtUp = readJournal();

parentPort?.on('message', async (message: { entry: Entry } | { id: number; request: Request }) => {
  if ('entry' in message) return meanwhile ? meanwhile.push(message.entry) : observe(message.entry);
  parentPort?.postMessage({ id: message.id, value: await answer(message.request) } satisfies Response);
});

async function answer(request: Request): Promise<unknown> {
  const done = new AbortController();
  const reads = Promise.all([caughtUp, request.type === 'hints' ? null : followGit()]);
  const late = await Promise.race([reads.then(() => false), setTimeout(TIMEOUT_MS, true, { signal: done.signal })]);
  done.abort();
  if (request.type === 'hints') return oracle.hints(redact(request.output), request.task, request.files, Date.now());
  if (request.type === 'reflect') return oracle.reflect(request.surroundings, Date.now());
  const intuition = oracle.ask({ ...request.question, now: Date.now() }, request.intent);
  const caveat = late ? "The team's history is still being read, so this answer may be incomplete." : gitCaveat;
  return caveat ? { ...intuition, caveats: [...intuition.caveats, caveat] } : intuition;
}

function observe(entry: Entry): void {
  if (entry.seq <= lastSeq || !OBSERVED.includes(entry.type)) return;
  lastSeq = entry.seq;
  oracle.observe(QUOTED.includes(entry.type) ? redactFields(entry) : entry);
}

async function readJournal(): Promise<void> {
  if (state) {
    const journal = new Journal(state);
    oracle.unreadUntil = statSync(journal.path).mtimeMs;
    const hints = OBSERVED.map((type) => `"type":"${type}"`);
    for await (const entry of journal.read(hints, windowBytes)) observe(entry);
  }
  meanwhile?.forEach(observe);
  meanwhile = null;
  oracle.unreadUntil = null;
}

/** Reads new commits. If that fails, answers rely on the journal alone and carry a warning. */
function followGit(): Promise<void> {
  following = following.then(readNewCommits).then(
    () => {
      gitCaveat = null;
    },
    (error) => {
      head = null;
      gitCaveat = `Git's history could not be read: ${headline(messageOf(error), 200)}`;
    },
  );
  return following;
}

async function readNewCommits(): Promise<void> {
  if (!checkout || !existsSync(join(checkout.path, '.git'))) return;
  if (head !== null && (await headFileIsAt(checkout, head))) return;
  const now = await resolveCommit(checkout, 'HEAD');
  if (now === head || now === null) return;
  const onward = head !== null && (await isAncestor(checkout, head, now));
  const [commits, files] = await Promise.all([
    readCommits(checkout, onward ? `${head}..${now}` : now),
    listFiles(checkout, now),
  ]);
  if (!onward) oracle.commits = new Commits();
  for (const commit of commits) oracle.commits.observe(commit);
  oracle.commits.settle(new Set(files));
  head = now;
}
