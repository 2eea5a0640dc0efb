import { expect, test } from 'vitest';
import { recoverLandings } from '../../../src/supervisor/landing/land.ts';
import { writeWhole } from '../../../src/system/files.ts';
import { workshop } from './workshop.ts';

/** A landing of an earlier release, which had written and staged the goal's files when it crashed. */
async function crashed(isMerge: boolean) {
  const { project, team, kernel, goal } = await workshop();
  const { id } = await goal({ 'a.txt': 'goal', 'new.txt': 'new' });
  const [head, commit] = [project.head(), kernel.task(id).commit];
  const [before, after] = [head, commit].map((each) => project.git('rev-parse', `${each}^{tree}`));
  const plan = { merged: after, staged: before, before, after, restage: ['a.txt', 'new.txt'] };
  const merge = isMerge ? { goal: commit, message: 'Go' } : null;
  project.git('update-index', '--refresh');
  project.git('read-tree', '-m', '-u', before, after);
  if (isMerge) project.write({ '.git/MERGE_HEAD': `${commit}\n`, '.git/MERGE_MODE': 'no-ff' });
  project.write({ 'b.txt': 'mine' });
  const note = { command: 'land', landing: { branch: 'main', head, merge, trees: [after], plan } };
  writeWhole(`${team.project.state}/landings/${id}`, JSON.stringify(note));
  return { project, head, recover: () => recoverLandings(team).then(() => kernel.task(id).landed) };
}

test.for([false, true])('an earlier release’s landing is undone if it made no commit (merge: %s)', async (isMerge) => {
  const { project, head, recover } = await crashed(isMerge);
  expect([await recover(), project.head(), project.status()]).toEqual([null, head, ' M b.txt']);
  expect(project.read('.git/MERGE_HEAD')).toBe(null);
});

test.for([false, true])('it is recorded if it made its commit (merge: %s)', async (isMerge) => {
  const { project, recover } = await crashed(isMerge);
  project.git('commit', '-qm', 'Go');
  expect([await recover(), project.status()]).toEqual([project.head(), ' M b.txt']);
});

test('a file that was edited after the crash is left alone', async () => {
  const { project, recover } = await crashed(false);
  project.write({ 'a.txt': 'edited' });
  expect([await recover(), project.read('a.txt'), project.read('new.txt')]).toEqual([null, 'edited', null]);
});
