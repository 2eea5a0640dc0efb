// @module-tag real
import { spawn } from 'node:child_process';
import { join } from 'node:path';
import { expect, onTestFinished, test } from 'vitest';
import { identify } from '../../src/system/processes.ts';
import { inOrder } from './harness/facts.ts';
import { dispatch } from './harness/operator.ts';
import { createTeam } from './harness/team.ts';
import { finish, shell } from './harness/work.ts';

test("a worker's shell leaves the operator's branch, settings and program alone, and they hear of their memory", async () => {
  const team = await createTeam();
  team.git('branch', 'feature');
  const theirs = () => [team.git('rev-parse', 'feature'), team.read('.gitconfig', team.home)];
  const before = theirs();
  const server = spawn('sleep', ['600'], { cwd: team.root, env: team.env });
  onTestFinished(() => void server.kill());
  const memory = join(team.home, '.claude/projects', team.root.replace(/[^a-z0-9]/gi, '-'), 'memory');
  team.write({ 'MEMORY.md': 'Mine.\n' }, memory);

  const ann = await dispatch(team, 'ann', 'Tidy up');
  expect(await shell(ann, 'git branch -D feature')).toMatch(/refs\/heads\/feature.*operator/);
  expect(await shell(ann, `kill ${server.pid}`)).toContain('was left alone');
  expect(await shell(ann, 'sleep 600 & kill $!; wait $!; echo "ended $?"')).toContain('ended 143');
  expect(await shell(ann, 'git config --global a.b mine && git config a.b')).toBe('mine');
  await shell(ann, `node -e "fs.appendFileSync('${memory}/MEMORY.md', 'More.')"`);
  await finish(ann, 'echo 1 > work.txt && git add -A && git commit -qm Work');
  await team.task('t1', 'done');
  expect([theirs(), identify(server.pid)?.pid]).toEqual([before, server.pid]);
  expect(JSON.stringify(await team.cli('inbox'))).toMatch(inOrder('auto-memory', 'ann'));
});
