import fc from 'fast-check';
import { expect, test } from 'vitest';
import { Refusal } from '../../../src/protocol/refusal.ts';
import { lines } from '../../git/repository.ts';
import { gate, workshop } from './workshop.ts';

/** `LANDING_RUNS` and `LANDING_SEED` widen the search. */
const RUNS = Number(process.env.LANDING_RUNS ?? 30);
const SEED = Number(process.env.LANDING_SEED ?? 1);

const quietly = (project, ...args) => project.git('-c', 'core.hooksPath=/dev/null', ...args);
const commit = (project, files) => {
  project.write(files);
  project.git('add', ...Object.keys(files));
  quietly(project, 'commit', '-q', '-m', 'Mine', ...Object.keys(files));
};

/** What operators do while a goal waits, or lands. Each may find nothing to do, and fail. */
const MOVES = {
  commit: (project, n) => commit(project, { [`mine-${n}`]: 'mine' }),
  commitNearby: (project, n) => commit(project, { 'a.txt': project.read('a.txt').replace(/.*\n$/, `mine ${n}\n`) }),
  commitOver: (project) => commit(project, { 'a.txt': lines({ 1: 'mine' }) }),
  breakCheck: (project) => commit(project, { broken: '' }),
  reset: (project) => project.git('reset', '-q', '--hard', 'HEAD~1'),
  softReset: (project) => project.git('reset', '-q', '--soft', 'HEAD~1'),
  amend: (project, n) => quietly(project, 'commit', '-q', '--amend', '--allow-empty', '-m', `Amended ${n}`),
  rebase: (project) => quietly(project, 'rebase', '-q', '--onto', 'HEAD~2', 'HEAD~1'),
  switch: (project, n) => project.git('switch', '-q', '-c', `side-${n}`),
  edit: (project, n) => project.write({ 'b.txt': `edited ${n}\n`, [`untracked-${n}`]: 'u' }),
  editOver: (project, n) => project.write({ 'a.txt': `edited ${n}\n` }),
  stage: (project, n) => [project.write({ 'b.txt': `staged ${n}\n` }), project.git('add', 'b.txt')],
  stash: (project, n) => [project.write({ 'b.txt': `stashed ${n}\n` }), project.git('stash', '-q', '-u')],
  clean: (project) => project.git('clean', '-q', '-fdx'),
};

const HOOKS = {
  none: null,
  stages: 'git add -A',
  stashes: 'git stash -q --keep-index -u && git stash pop -q; true',
  formats: 'if [ -e two ]; then echo formatted > two; git add two; fi',
  breaks: 'touch broken; git add broken',
  fails: 'exit 1',
};

const moves = (maxLength: number) => fc.array(fc.constantFrom(...Object.keys(MOVES)), { maxLength });
const story = fc.record({
  method: fc.constantFrom('squash', 'merge', 'rebase'),
  hook: fc.constantFrom('stages', 'formats', ...Object.keys(HOOKS)),
  before: moves(3),
  /** While a slow hook runs. */
  during: fc.option(moves(2), { freq: 2 }),
  interrupted: fc.constantFrom(false, false, false, false, true),
});

const outcomes = new Set<string>();

test.for(fc.sample(fc.noBias(story), { seed: SEED, numRuns: RUNS }))('the rule holds through %j', async (given) => {
  const { project, boss, worker, run, state, passed, touched, kernel } = await workshop();
  for (const name of ['early', 'late']) project.commit({ [name]: name });
  const lead = await boss();
  const [one, two] = [await worker(lead), await worker(lead)];
  one.write({ 'a.txt': lines({ 1: 'goal' }), junk: 'junk' });
  two.write({ two: 'two\n' });
  for (const writer of [one, two]) await writer.close();
  const three = await worker(lead);
  three.write({ junk: null });
  await three.close();
  await lead.close();

  let count = 0;
  const play = (names: string[]) => {
    for (const name of names) {
      try {
        MOVES[name](project, ++count);
      } catch (error) {
        expect(error.status).toBeGreaterThan(0);
      }
    }
  };
  const look = () => ({
    ...state(),
    head: project.head(),
    branches: project.git('branch', '--format=%(refname) %(objectname)').split('\n'),
    staged: project.git('diff', '--cached', '--', ':!a.txt'),
    unstaged: project.git('diff'),
    untracked: project.git('ls-files', '--others'),
  });
  play(given.before);
  const slow = gate(project);
  const hook = [given.during && slow.script, HOOKS[given.hook]].filter(Boolean).join('\n');
  if (hook) project.hook('pre-commit', hook);
  const { diff, conflicts } = (await run('landing', { id: lead.id, method: given.method })).data;
  let last = look();
  const caller = new AbortController();
  const landing = run('land', { id: lead.id, method: given.method }, { hungUp: caller.signal }).catch((error) => error);
  const reached = slow.reached();
  const isWaiting = await Promise.race([reached.then(() => true), landing.then(() => false)]);
  if (isWaiting) {
    expect(look()).toEqual(last);
    play(given.during);
    last = look();
    await (given.interrupted ? caller.abort() : slow.release());
  } else await Promise.all([reached, slow.abandon()]);
  const answer = await landing;

  if (answer instanceof Error) {
    expect(answer).toBeInstanceOf(Refusal);
    expect([look(), kernel.task(lead.id).landed]).toEqual([last, null]);
    outcomes.add('refused');
    return;
  }
  expect([isWaiting && given.interrupted, conflicts, answer.text]).toEqual([
    false,
    [],
    expect.stringContaining(` on ${project.branch()} `),
  ]);
  const now = look();
  const brought = `${last.head}..HEAD`;
  expect(passed()).toContain(project.git('rev-parse', 'HEAD^{tree}'));
  expect([project.git('merge-base', last.head, 'HEAD'), touched(brought)]).toEqual([last.head, ['a.txt', 'two']]);
  const changed = (patch: string) => patch.split('\n').filter((line) => /^[-+]/.test(line));
  const wanted = given.hook === 'formats' ? diff.replace('\n+two', '\n+formatted') : diff;
  expect(changed(project.git('diff', last.head, 'HEAD'))).toEqual(changed(wanted));
  for (const part of ['staged', 'unstaged', 'untracked', 'stash', 'marks']) expect(now[part]).toEqual(last[part]);
  expect(now.branches.filter((line) => !last.branches.includes(line))).toEqual([
    `refs/heads/${project.branch()} ${now.head}`,
  ]);
  outcomes.add(given.method);
});

test('those stories landed by every method, and some were refused', () => {
  expect([...outcomes].sort()).toEqual(['merge', 'rebase', 'refused', 'squash']);
});
