import type { Match } from '../../protocol/oracle.ts';
import { count, headline } from '../../protocol/text.ts';
import { type Commits, type Edit, type File, fileAt } from '../commits.ts';
import type { Mind } from '../reply.ts';
import { cite, confidenceOf, groupsOf, MAX_MATCHES, noData, type Question, type Reply, rolesAsked } from '../reply.ts';
import { rolesOf } from '../work.ts';

const MAX_COMPANIONS = 8;
const MAX_FIXES = 3;

/** The maximum number of files in a question, since each takes a pass over the history. */
const MAX_ASKED = 10;

const INDIRECT = {
  name: 'is named like',
  neighbours: 'changes with files in the folder of',
  folder: 'is in the same folder as',
};

/** Answers "what am I missing?" with related files, or with roles if no file is named. */
export function findMissing(mind: Mind, question: Question): Reply {
  const inText = question.text.split(/[\s,'"`?]+/).map((word) => word.replace(/^\.\/|\.$/g, ''));
  const paths = [
    ...new Set([...question.files, ...inText.filter((word) => /[./]/.test(word) && mind.commits.files.has(word))]),
  ];
  return paths.length > 0 ? missingFiles(mind.commits, paths, question.now) : missingRoles(mind, question);
}

function missingFiles(commits: Commits, paths: string[], now: number): Reply {
  const companions = companionsOf(commits, paths.slice(0, MAX_ASKED))
    .filter(({ file }) => !paths.includes(file.path))
    .slice(0, MAX_COMPANIONS);
  const known = new Set(paths.flatMap((path) => commits.files.get(path) ?? []));
  const fixes = commits.edits.filter(({ kind, files }) => kind !== 'other' && files.some((file) => known.has(file)));
  const unknown = paths.filter((path) => !commits.files.has(path));
  const caveats = [];
  if (unknown.length > 0)
    caveats.push(`No commit has touched ${headline(unknown.join(', '), 200)}. Paths are relative to the project root.`);
  if (paths.length > MAX_ASKED) caveats.push(`Only the first ${MAX_ASKED} files were looked up.`);
  const [best] = companions;
  const earlier = fixes.slice(-MAX_FIXES).reverse().map(fixMatch);
  if (!best) {
    const reply = noData('no companions known\nNo commit of 2 to 30 files changes these files with any other.');
    return { ...reply, confidence: earlier.length > 0 ? 'LOW' : reply.confidence, matches: earlier, caveats };
  }
  const cases = editsOf(commits, best.to);
  const files = companions.map(({ file }) => file.path);
  const shown = files.slice(0, 3).map((file) => headline(file, 200));
  return {
    confidence: best.why === 'own' ? confidenceOf(cases, (edit) => !edit.files.includes(best.file), now) : 'LOW',
    sampleSize: cases.length,
    answer: `${best.why === 'own' ? 'usually changes too' : 'may change too'}: ${shown.join(', ')}`,
    matches: [...companions.map((companion) => companionMatch(commits, companion)), ...earlier],
    files,
    caveats,
  };
}

function editsOf(commits: Commits, file: File): Edit[] {
  return commits.edits.filter(({ files }) => files.includes(file));
}

function companionMatch(commits: Commits, { file, to, why }: Companion): Match {
  const [path, asked] = [file, to].map((each) => headline(each.path, 200));
  const own = editsOf(commits, why === 'own' ? to : file);
  const shared = own.filter(({ files }) => files.includes(file));
  const reason = why === 'own' ? `was in ${shared.length} of ${count(own.length, 'commit')} to` : INDIRECT[why];
  return { text: `${path} ${reason} ${asked}`, evidenceIds: shared.slice(-1).map(({ id }) => id) };
}

function fixMatch({ id, kind, subject, revertedBy }: Edit): Match {
  const text = `earlier ${kind} here${revertedBy ? ', since reverted' : ''}: ${subject}`;
  return { text, evidenceIds: revertedBy ? [id, revertedBy] : [id] };
}

function missingRoles(mind: Mind, question: Question): Reply {
  const { goals } = mind.work;
  const named = rolesAsked(mind, question);
  const goal =
    named.length > 0 ? undefined : (mind.work.step(question.task)?.goal ?? goals.findLast(({ ended }) => !ended));
  const present = goal ? rolesOf(goal) : named;
  const like = goals.filter(
    (other) =>
      other.ended && (!goal || other.class === goal.class) && present.every((role) => rolesOf(other).includes(role)),
  );
  const absent = groupsOf(like, (other) => rolesOf(other).filter((role) => !present.includes(role)));
  const [best] = absent;
  if (!best || present.length === 0)
    return noData('nothing known to be missing\nName some files to see which other files usually change with them.');
  const [role, joined] = best;
  const share = (held: unknown[]): string => `${held.length} of ${count(like.length, 'goal')}`;
  const withIt = new Set(joined);
  return {
    confidence: confidenceOf(like, (other) => !withIt.has(other), question.now),
    sampleSize: like.length,
    answer: `not yet involved: ${role}, which joined ${share(joined)} with ${present.join(' and ')}`,
    matches: absent
      .slice(0, MAX_MATCHES)
      .map(([other, held]) => ({ text: `${other}: ${share(held)}`, evidenceIds: cite(held) })),
    files: [],
    caveats: ['Name some files to see which other files usually change with them.'],
  };
}

/**
 * The weight of each factor in a file's score. The weights were fitted on 1,700 commits of two projects. The
 * benchmark uses none of those commits.
 */
const WEIGHTS = { own: 1, neighbours: 0.5, busy: 0.75, name: 2.9, folder: 0.55 };

/** Added to each factor, so that a missing factor lowers a file's score without making it zero. */
const FLOOR = 0.01;

/** A commit's weight decays with the number of later commits, so idle time does not age it. */
const OWN_HALF_LIFE = 8;
const NEIGHBOURS_SPAN = 50;
const BUSY_HALF_LIFE = 200;

/** Commits further back than this count only if they touch a file in the question. */
const RECENT = 1500;

/** The minimum similarity for two file names to count as alike. Names below it share only a common word. */
const ALIKE = 0.3;

type Shares = Map<File, number>;

/** A file that may need changing too. `to` is the most closely related file in the question. */
type Companion = { file: File; score: number; to: File; why: 'own' | 'name' | 'neighbours' | 'folder' };

/** The files that are likely to change together with `paths`, best first. A path may be new to git. */
function companionsOf(commits: Commits, paths: string[]): Companion[] {
  const edits = commits.edits.filter(({ files }) => files.length > 1).reverse();
  const recent = edits.slice(0, RECENT);
  const present = [...commits.files.values()].filter((file) => file.present);
  const candidates = present.filter(({ path }) => !paths.includes(path));
  const busy = sharesOf(recent, 0, ({ files }, age) => 0.5 ** (age / BUSY_HALF_LIFE) / Math.sqrt(files.length));
  const likeness = nameLikeness(present);
  const folders = new Set([...commits.files.values()].map(({ folder }) => folder));
  const found = new Map<File, Companion & { most: number }>();
  for (const path of paths) {
    const to = commits.files.get(path) ?? fileAt(path);
    const folder = nearest(to.folder, folders);
    const own = sharesOf(
      edits.filter(({ files }) => files.includes(to)),
      0.3,
      ({ files }, age) => 0.5 ** (age / OWN_HALF_LIFE) / (files.length - 1),
    );
    const neighbours = sharesOf(recent, 0.02, ({ files }, age) => {
      let near = 0;
      for (const file of files) if (file.folder === folder && file.extension === to.extension && file !== to) near++;
      return near && near / files.length ** 1.5 / (1 + age / NEIGHBOURS_SPAN) ** 2;
    });
    const alike = likeness(to);
    const tied = candidates.flatMap((file) => {
      const name = alike.get(file) ?? 0;
      const beside = file.folder === folder;
      const why = own.has(file)
        ? 'own'
        : name >= ALIKE
          ? 'name'
          : neighbours.has(file)
            ? 'neighbours'
            : beside && 'folder';
      if (!why) return [];
      const sign = (shares: Shares): number => Math.log((shares.get(file) ?? 0) + FLOOR);
      const history = WEIGHTS.own * sign(own) + WEIGHTS.neighbours * sign(neighbours) + WEIGHTS.busy * sign(busy);
      return { file, why, odds: Math.exp(history + WEIGHTS.name * name + (beside ? WEIGHTS.folder : 0)) } as const;
    });
    const total = tied.reduce((sum, { odds }) => sum + odds, 0);
    for (const { file, why, odds } of tied) {
      const known = found.get(file) ?? { file, score: 0, most: 0, to, why };
      known.score += odds / total;
      if (odds > known.most) Object.assign(known, { most: odds, to, why });
      found.set(file, known);
    }
  }
  return [...found.values()].sort((a, b) => b.score - a.score);
}

/** Each file's weighted share of `edits`. `doubt` is added to the total, so that a lone commit does not give 100%. */
function sharesOf(edits: Edit[], doubt: number, weigh: (edit: Edit, age: number) => number): Shares {
  const shares: Shares = new Map();
  const weights = edits.map(weigh);
  const total = weights.reduce((sum, weight) => sum + weight, doubt);
  edits.forEach(({ files }, age) => {
    const weight = weights[age];
    if (weight) for (const file of files) shares.set(file, (shares.get(file) ?? 0) + weight / total);
  });
  return shares;
}

/** The cosine similarity of file names, by their words. Rarer words weigh more. */
function nameLikeness(files: File[]): (to: File) => Shares {
  const holders = new Map<string, File[]>();
  for (const file of files) {
    for (const word of file.words) if (!holders.get(word)?.push(file)) holders.set(word, [file]);
  }
  const weight = (word: string): number => Math.log((files.length + 1) / ((holders.get(word)?.length ?? 0) + 1)) ** 2;
  const length = ({ words }: File): number => Math.sqrt(words.reduce((sum, word) => sum + weight(word), 0)) || 1;
  return (to) => {
    const alike: Shares = new Map();
    for (const word of to.words) {
      const shared = weight(word) / length(to);
      for (const file of holders.get(word) ?? []) alike.set(file, (alike.get(file) ?? 0) + shared / length(file));
    }
    return alike;
  };
}

function nearest(folder: string, known: Set<string>): string {
  return folder === '' || known.has(folder) ? folder : nearest(fileAt(folder).folder, known);
}
