import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { gunzipSync } from 'node:zlib';
import { load, question } from './product.js';

const ASKED_COMMITS = 100;

/** For each history in the folder NEXUS_HISTORIES: how often the top three companions miss, beside plain counts. */
export async function coChange() {
  const folder = process.env.NEXUS_HISTORIES;
  const names = folder ? readdirSync(folder).filter((name) => /\.txt(\.gz)?$/.test(name)) : [];
  if (names.length === 0)
    return [{ skipped: 'Co-change: set NEXUS_HISTORIES to a folder of histories; see docs/oracle.md' }];
  const { Oracle } = await load();
  return names.map((name) => {
    const commits = readHistory(join(folder, name));
    const usable = commits.filter(isUsable);
    // For a short history, only the last third of the commits are used as questions.
    const asked = usable.slice(-Math.min(ASKED_COMMITS, Math.ceil(usable.length / 3)));
    const learnt = commits.slice(0, commits.indexOf(asked[0]));
    const oracle = new Oracle();
    for (const commit of learnt) oracle.commits.observe(commit);
    const ours = hitRate(asked, (path) => oracle.ask(question('What else usually changes?', [path])).files);
    const plain = hitRate(asked, plainCounts(learnt));
    const work = `Co-change misses on ${name.replace(/\.txt.*/, '')}, ${asked.length} commits, beside plain counts (hits ${ours.toFixed(3)} and ${plain.toFixed(3)})`;
    return { work, unit: '%', ours: 100 * (1 - ours), other: 100 * (1 - plain), must: 0.9, aim: 0.8 };
  });
}

/** `@ SECONDS` opens a commit, and the lines after it are git's `--name-status`. */
function readHistory(path) {
  const bytes = readFileSync(path);
  const commits = [];
  for (const line of (path.endsWith('.gz') ? gunzipSync(bytes) : bytes).toString().split(/\r?\n/)) {
    const [status, first, second] = line.split('\t');
    if (line.startsWith('@ '))
      commits.push({ id: `${commits.length}`, at: line.slice(2) * 1000, subject: '', body: '', changes: [] });
    else if (second) commits.at(-1).changes.push({ from: first, path: second });
    else if (first) commits.at(-1).changes.push({ path: first, deleted: status === 'D' });
  }
  return commits;
}

function isUsable({ changes }) {
  return changes.length >= 2 && changes.length <= 30;
}

/** A hit is another file of the commit among the first three. It is averaged within each commit, then over them. */
function hitRate(commits, suggest) {
  const rates = commits.map(({ changes }) => {
    const paths = changes.map(({ path }) => path);
    const isHit = (path) =>
      suggest(path)
        .slice(0, 3)
        .some((other) => other !== path && paths.includes(other));
    return paths.filter(isHit).length / paths.length;
  });
  return rates.reduce((sum, rate) => sum + rate, 0) / rates.length;
}

function plainCounts(commits) {
  const sets = commits.filter(isUsable).map(({ changes }) => changes.map(({ path }) => path));
  return (path) => {
    const counts = new Map();
    for (const other of sets.filter((set) => set.includes(path)).flat())
      counts.set(other, (counts.get(other) ?? 0) + 1);
    counts.delete(path);
    return [...counts].sort((a, b) => b[1] - a[1]).map(([other]) => other);
  };
}
