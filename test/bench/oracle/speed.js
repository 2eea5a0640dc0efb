import { execFileSync } from 'node:child_process';
import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { monitorEventLoopDelay } from 'node:perf_hooks';
import { median, quantile } from '../measure.js';
import { failuresIn } from './matching.js';
import { load, question } from './product.js';

const OBSERVATIONS = 100_000;
const COMMITS = 5000;
const ROUNDS = 40;
const ROLES = ['elite-engineer', 'go-expert', 'test-engineer', 'deep-reviewer', 'api-expert', 'deep-qa', 'sre'];
const FAILURES = [...failuresIn('tuning'), ...failuresIn('held-out')];

const pathOf = (number) => `src/part${number % 60}/${['view', 'store', 'api'][number % 3]}-${number % 2400}.ts`;

/** Runs the oracle's real thread on a made-up journal and repository. The calling thread plays the one that echoes keys. */
export async function oracleSpeed(folder, defer) {
  const { Observer } = await load();
  const checkout = { path: folder, env: { PATH: process.env.PATH } };
  writeJournal(folder);
  writeCommits(checkout);
  const delay = monitorEventLoopDelay({ resolution: 1 });
  delay.enable();
  const started = performance.now();
  const observer = new Observer({ state: folder, checkout, windowBytes: Number.POSITIVE_INFINITY });
  defer(() => observer.stop());
  let reflection;
  do reflection = await observer.reflect({ roles: ROLES, waiting: [] });
  while (reflection.freshness.behindMs > 0 || reflection.commits === 0);
  const indexing = (performance.now() - started) / 1000;
  delay.disable();
  if (reflection.observations < OBSERVATIONS) throw new Error(`Only ${reflection.observations} entries were observed.`);

  const questions = (round) => [
    ['PATTERN_RETRIEVAL', FAILURES[round * 3].second],
    ['PATTERN_RETRIEVAL', 'have we seen the database pool run dry in the tests before?'],
    ['PATTERN_LOOKUP', 'What patterns are there?'],
    ['NGRAM_PREDICTION', 'What comes after go-expert?'],
    ['TEAM_PERCEPTION', 'How is the team doing?'],
    ['OUTCOME_CORRELATION', 'Who does best?'],
    ['MISSING_ANGLE', 'What else changes?', [0, 7, 14].map((offset) => pathOf(round * 31 + offset))],
  ];
  const times = questions(0).map(() => []);
  for (let round = 0; round < ROUNDS; round++) {
    for (const [index, [intent, text, files]] of questions(round).entries()) {
      const before = performance.now();
      await observer.ask({ ...question(text, files), roles: ROLES }, intent);
      times[index].push(performance.now() - before);
    }
  }
  const slowest = (measure) => Math.max(...times.map(measure));
  const size = `${OBSERVATIONS.toLocaleString('en')} observations and ${COMMITS.toLocaleString('en')} commits`;
  return [
    {
      work: `Oracle's slowest kind of answer at ${size}, median`,
      unit: 'ms',
      ours: slowest(median),
      must: 50,
      aim: 25,
    },
    { work: 'The same, 95th percentile', unit: 'ms', ours: slowest((each) => quantile(each, 0.95)), must: 50, aim: 40 },
    { work: 'Indexing them at a start', unit: 's', ours: indexing, must: 15, aim: 5 },
    {
      work: 'Period of a 1 ms timer on the main thread meanwhile, 99th percentile',
      unit: 'ms',
      ours: delay.percentile(99) / 1e6,
      must: 8,
      aim: 3,
    },
  ];
}

/** Goals of four tasks over 90 days. Two in five fail at first, half of those with an error that no other has. */
function writeJournal(folder) {
  const stored = readFileSync(new URL('../../fixtures/format-1/journal.jsonl', import.meta.url), 'utf8');
  const { record } = JSON.parse(stored.split('\n').find((line) => line.includes('"task.created"')));
  const lines = [];
  const now = Date.now();
  const write = (type, fields) => {
    const at = now - Math.round(90 * 86_400_000 * Math.max(0, 1 - lines.length / OBSERVATIONS));
    lines.push(JSON.stringify({ v: 1, seq: lines.length + 1, at, type, ...fields }));
  };
  for (let number = 0; lines.length < OBSERVATIONS; number++) {
    const [task, goal] = [`t${number}`, `t${number - (number % 4)}`];
    const role = task === goal ? 'cto' : ROLES[((number * number) % 13) % ROLES.length];
    const fails = number % 5 < 2;
    write('task.created', {
      record: { ...record, id: task, goal, role, course: task === goal ? record.course : null },
    });
    for (const passed of fails ? [false, true] : [true]) {
      const memory = `The database pool ${number % 3 ? 'ran dry' : 'was slow'} in ${pathOf(number)}; raise limit${number}.`;
      const signals = { memory, evolution: null, flag: null, recommendation: null };
      const failure =
        number % 5 ? FAILURES[number % FAILURES.length].first : `Error: database pool has no table${number}`;
      write('task.closed', {
        task,
        role,
        closing: { summary: `Mend part ${number}`, signals, tree: `${lines.length}` },
      });
      write('task.committed', { task, commit: `${lines.length}`, files: [pathOf(number), pathOf(number + 7)] });
      write('task.checked', { task, role, result: { command: 'npm test', passed, output: passed ? 'ok' : failure } });
    }
    write('task.judged', { task, role, verdict: fails ? 'refuted' : 'confirmed', reason: '' });
    write('task.ended', { task, state: 'done', result: '', commit: null, verification: 'passed' });
  }
  writeFileSync(join(folder, 'journal.jsonl'), `${lines.join('\n')}\n`);
}

function writeCommits({ path, env }) {
  const data = (text) => `data ${text.length}\n${text}\n`;
  const commits = Array.from({ length: COMMITS }, (_, number) => {
    const files = [0, 7, 14, 60, 61].map(
      (offset) => `M 100644 inline ${pathOf(number * 31 + offset)}\n${data(`${number}`)}`,
    );
    const message = `${number % 4 ? 'Extend' : 'Fix'} part ${number}`;
    return `commit refs/heads/main\ncommitter Dev <dev@example.com> ${1_700_000_000 + number} +0000\n${data(message)}${files.join('')}`;
  });
  execFileSync('git', ['init', '-q', '-b', 'main'], { cwd: path, env });
  execFileSync('git', ['fast-import', '--quiet'], { cwd: path, env, input: commits.join('\n') });
}
