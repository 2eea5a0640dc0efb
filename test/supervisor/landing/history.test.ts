import { expect, test } from 'vitest';
import { lines } from '../../git/repository.ts';
import { workshop } from './workshop.ts';

/** Two workers side by side, of which one adds things that a third takes out again. */
async function threeTasks() {
  const shop = await workshop();
  const lead = await shop.boss({ task: 'Do three things' });
  const [one, two] = [await shop.worker(lead), await shop.worker(lead, { title: 'Edit the end' })];
  one.commit({ 'a.txt': lines({ 1: 'one' }), junk: 'junk', 'b.txt': lines({ 5: 'debug', 9: 'kept' }) }, 'wip');
  two.write({ 'a.txt': lines({ 12: 'two' }) });
  await one.close('feat: edit the start\n\nIt was wrong.');
  await two.close();
  const three = await shop.worker(lead, { task: 'Tidy up. Then add a file.' });
  three.write({ junk: null, 'b.txt': lines({ 9: 'kept' }), 'c.txt': 'c' });
  await three.close();
  await lead.close('feat: do three things');
  return { ...shop, id: lead.id, base: shop.project.commit({ moved: '' }, 'Moved') };
}

const TASKS = ['Tidy up', 'Edit the end', 'feat: edit the start'];

test.for([
  ['squash', ['feat: do three things']],
  ['rebase', TASKS],
  ['merge', ['feat: do three things', ...TASKS]],
])('a %s makes %j, with nothing that was removed again', async ([method, wanted]) => {
  const { project, id, base, run, land, subjects } = await threeTasks();
  expect((await run('landing', { id, method })).data.subjects).toEqual(wanted.toReversed());
  await land(id, { method });
  expect(subjects(`${base}..HEAD`)).toEqual(wanted);
  expect(project.git('log', '-p', `${base}..HEAD`)).not.toMatch(/junk|debug|wip|\bt\d|elite|cto/);
  expect(project.git('rev-list', '--merges', '--count', 'HEAD')).toBe(method === 'merge' ? '1' : '0');
  expect(project.read('a.txt')).toBe(lines({ 1: 'one', 12: 'two' }));
});

test("each commit holds its own task's lines, and what a hook changed in one stays", async () => {
  const { project, id, land } = await threeTasks();
  project.hook('pre-commit', 'echo x >> stamps; git add stamps');
  await land(id, { method: 'rebase', message: 'Last' });
  expect(project.git('log', '-3', '--format=%s', '--numstat').split(/\n+/)).toEqual([
    ...['Last', '1\t0\tc.txt', '1\t0\tstamps'],
    ...['Edit the end', '1\t1\ta.txt', '1\t0\tstamps'],
    ...['feat: edit the start', '1\t1\ta.txt', '1\t1\tb.txt', '1\t0\tstamps'],
  ]);
});

test('a task that only mends an earlier one is folded into it', async () => {
  const { boss, worker, land, subjects, project } = await workshop();
  const lead = await boss();
  for (const text of ['wrong', 'right']) {
    const writer = await worker(lead);
    writer.write({ 'new.txt': text });
    await writer.close(`Say ${text}`);
  }
  await lead.close('Add the file');
  await land(lead.id, { method: 'rebase' });
  expect([subjects(), project.read('new.txt')]).toEqual([['Add the file', 'First'], 'right']);
});

test("a writer is shown the project's recent subjects, but no bot's", async () => {
  const { project, begin } = await workshop();
  project.commit({ one: '' }, 'fix(api): mend "it"');
  project.git('commit', '-q', '--allow-empty', '--author=renovate[bot] <bot@example.com>', '-m', 'Bump x');
  expect((await begin()).brief).toMatch(/COMMIT MESSAGE: "fix\(api\): mend \\"it\\"", "First"\./);
});
