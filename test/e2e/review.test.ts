import { execFileSync } from 'node:child_process';
import { readFileSync, writeFileSync } from 'node:fs';
import { expect, test } from 'vitest';
import { openDashboard } from './harness/dashboard.ts';
import { createTeam } from './harness/team.ts';
import { finish, readUntil, UNREVIEWED } from './harness/work.ts';

const LINES = Array.from({ length: 20 }, (_, index) => `line ${index + 1}\n`).join('');
const WORKER = ['--role', 'elite-engineer', '--name', 'ann', '--mode', 'fast'];

test('the operator reviews through the keys, sends two comments, and lands after the second round', async () => {
  const team = await createTeam({ files: { 'a.txt': LINES }, check: 'true' });
  await team.cli('dispatch', 'Add tax', ...WORKER);
  const ann = team.model.agent('ann');
  await finish(
    ann,
    "sed -i 's/^line 10$/rate 20/' a.txt; printf 'one\\ntwo\\nthree\\n' > 'b c.txt'",
    'Added the **tax**.',
  );
  await team.task('t1', 'done');
  let terminal = await openDashboard(team, { columns: 80, rows: 24 });
  terminal.press('L');
  await terminal.waitFor(/Added the tax.*Lands/s);
  terminal.type(']jcIt is 21');
  await terminal.waitFor(/\+ rate 20.*Comment on a\.txt:10.*It is 21/s);
  terminal.type('\r jvjcUse digits\r');
  await terminal.waitFor(/c2 · not sent yet · lines 2-3/);

  terminal.close();
  await team.cli('down');
  await team.cli('up');
  team.write({ 'mine.txt': 'mine\n' });
  team.git('add', 'mine.txt');
  team.git('commit', '-qm', 'Mine');
  terminal = await openDashboard(team, { env: { EDITOR: 'sed -i s/one/uno/' } });
  terminal.press('L');
  await terminal.waitFor(/1 of 2 viewed.*It is 21.*Use digits/s);
  terminal.press('E');
  await terminal.waitFor('with 2 comments');
  terminal.press('enter');
  expect(await readUntil(ann, 'reply to each comment')).toMatch(
    /c1, a\.txt:10\n> rate 20\n\nc2, b c\.txt:2-3\n> two\n> three/,
  );
  expect(JSON.stringify(ann.requests.at(-1))).toContain('c1, on a.txt:10: It is 21');
  await finish(
    ann,
    "sed -i 's/rate 20/rate 21/' a.txt; sed -i '1i zero' 'b c.txt'",
    'Fixed.\n- **c1**: It is now.\nc2 (b c.txt): Words read better.',
  );
  await team.task('t1', 'done');
  expect((await team.cli('diff', 't1', '--since-review')).diff.match(/^[+-]\w.*/gm)).toEqual([
    '-rate 20',
    '+rate 21',
    '+zero',
  ]);

  await terminal.waitFor('1 needs you');
  terminal.press('L');
  await terminal.waitFor(
    /2 files changed since your review.*a\.txt:10 .*lines changed since.*↳ It is now.*c\.txt:3-4 .*moved.*↳ Words read/s,
  );
  terminal.type(']]e');
  await terminal.waitFor('+ uno');
  await team.task('t1', 'done');
  await terminal.waitFor('L land');
  terminal.press('L');
  await terminal.waitFor('the commit message');
  terminal.press('enter');
  await terminal.waitFor('Landed t1');
  expect([team.read('b c.txt'), team.read('a.txt')]).toEqual([
    'zero\nuno\ntwo\nthree\n',
    LINES.replace('line 10', 'rate 21'),
  ]);
});

test('each comment goes to whoever built its lines, and the boss is not woken', async () => {
  const team = await createTeam({ files: { 'a.txt': LINES }, check: 'true' });
  await team.cli('dispatch', 'Both ends', ...UNREVIEWED, '--name', 'boss');
  const [boss, ann, bo] = ['boss', 'ann', 'bo'].map((name) => team.model.agent(name));
  for (const name of ['ann', 'bo'])
    await boss.syscalls('dispatch', { task: `Be ${name}`, role: 'elite-engineer', name });
  await finish(ann, "sed -i '1s/.*/top/' a.txt");
  await team.task('t2', 'done');
  await finish(bo, "sed -i '$s/.*/end/' a.txt");
  await team.task('t3', 'done');
  await readUntil(boss, 't3 (bo)');
  await boss.closes('Both done.');
  await team.task('t1', 'done');

  await team.refuses(['comment', 't1', 'a.txt:21', 'x'], 'line-not-found', 'lines 1-20');
  await team.refuses(['comment', 't1', 'b.txt:1', 'x'], 'file-not-found');
  await team.refuses(['amend', 't1'], 'text-needed');
  await team.refuses(['diff', 't1', '--since-review'], 'not-sent-back');
  for (const [place, text] of [
    ['a.txt:1', 'Shout'],
    ['./a.txt:20', 'Whisper'],
    ['a.txt:5', 'Never mind'],
  ])
    await team.cli('comment', 't1', place, text);
  await team.cli('uncomment', 't1', 'c3');
  expect((await team.cli('amend', 't1')).told).toEqual(['ann', 'bo']);
  expect(await readUntil(ann, 'Your part')).toMatch(/Your part of it is c1\..*> top/s);
  expect(await readUntil(bo, 'Your part')).toMatch(/Your part of it is c2\..*> end/s);
  await finish(ann, "sed -i '1s/.*/TOP/' a.txt", 'c1: Done.');
  await finish(bo, 'true', 'c2: It is quiet enough.');
  await team.task('t1', 'done');
  expect((await team.cli('changes', 't1')).notes).toMatchObject([
    { line: 1, fate: 'changed', comment: { reply: 'Done.' } },
    { line: 20, fate: 'unchanged', comment: { reply: 'It is quiet enough.' } },
  ]);
});

test("a reviewer's note stands at its line, and a dropped hunk or file or an edit is checked again", async () => {
  const crlf = LINES.replaceAll('\n', '\r\n');
  const team = await createTeam({ files: { 'src/a.txt': crlf, 'old.txt': LINES }, check: 'echo >> "$HOME/runs"' });
  await team.cli('dispatch', 'Change', '--role', 'elite-engineer', '--name', 'ann', '--mode', 'balanced');
  const script =
    "sed -i -e 's/line 2\\r/two\\r/' -e '/line 9/d' -e 's/line 15/fifteen/' src/a.txt; mv old.txt new.txt; printf '\\0' > a.bin; echo > yarn.lock";
  await finish(team.model.agent('ann'), script);
  const { agent } = await team.until(({ tasks }) => tasks.find(({ id }) => id === 't2'));
  const reviewer = team.model.agent(agent);
  await readUntil(reviewer, 'fifteen');
  void reviewer
    .syscalls('review', { verdict: 'approve', notes: 'Sound.\n- a.txt:14 could be a digit.\n- It took 3:20.' })
    .catch(() => undefined);
  await team.task('t1', 'done');
  const { files, notes } = await team.cli('changes', 't1');
  expect(files).toMatchObject([
    { folded: 'binary' },
    { oldPath: 'old.txt' },
    { added: 2, removed: 3 },
    { folded: 'lock' },
  ]);
  expect(notes).toMatchObject([{ kind: 'review', file: 'src/a.txt', line: 14, text: 'a.txt:14 could be a digit.' }]);

  await team.refuses(['drop', 't1', 'src/a.txt:5'], 'line-not-found');
  const { path } = await team.cli('edit', 't1', 'src/a.txt');
  writeFileSync(path, readFileSync(path, 'utf8').replace('line 20', 'twenty'));
  for (const place of ['src/a.txt:8', 'new.txt', 'a.bin']) await team.cli('drop', 't1', place);
  await team.cli('edit', 't1', 'src/a.txt', '--save');
  await team.task('t1', 'reviewing');
  const now = await team.cli('changes', 't1');
  expect(now.files.map((file) => file.path)).toEqual(['src/a.txt', 'yarn.lock']);
  expect(now.notes).toMatchObject([{ line: 15, fate: 'moved' }]);
  expect(
    execFileSync('git', ['cat-file', 'blob', now.files[0].after], { cwd: team.project().root, encoding: 'utf8' }),
  ).toBe(crlf.replace('line 2', 'two').replace('line 15', 'fifteen').replace('line 20', 'twenty'));
  expect(team.journal().findLast(({ type }) => type === 'task.checked').seq).toBeGreaterThan(
    team.journal().findLast(({ type }) => type === 'goal.moved').seq,
  );
});

test('a drop removes only what was named, and a comment follows its line', async () => {
  const files = { 'a.txt': LINES, 'gen.sql': LINES, cfg: 'x\n', '.gitattributes': '*.sql -diff\n' };
  const team = await createTeam({ files, check: 'true' });
  await team.cli('dispatch', 'Add tax', ...WORKER);
  const ann = team.model.agent('ann');
  const others = 'rm cfg; mkdir cfg; echo É > cfg/keep; echo y > log:12; echo z > new; ln -s a.txt link';
  await finish(ann, `sed -i -e '2a more' -e 's/^line 12$/rate/' a.txt gen.sql; ${others}`);
  await team.task('t1', 'done');
  for (const [args, message] of [
    [['drop', 't1', 'new:999'], 'no change at line 999'],
    [['drop', 't1', 'cfg'], 'cfg/keep too'],
    [['edit', 't1', 'link'], 'symbolic link'],
  ])
    expect((await team.tryCli(args)).stderr).toContain(message);
  expect((await team.cli('changes', 't1', '--search', 'é')).files).toMatchObject([{ path: 'cfg/keep' }]);
  await team.cli('comment', 't1', 'a.txt:13', 'Which rate?');
  for (const place of ['gen.sql:3', 'a.txt:3', 'log:12']) {
    await team.cli('drop', 't1', place);
    await team.task('t1', 'done');
  }
  const { commit } = await team.task('t1', 'done');
  expect(team.git('show', `${commit}:gen.sql`)).toBe(LINES.replace('line 12', 'rate').trim());
  expect(team.git('ls-tree', '--name-only', commit)).not.toContain('log:12');
  await team.cli('amend', 't1');
  expect((await ann.hears()).said).toContain('c1, on a.txt:12: Which rate?');
  await finish(ann, 'echo 20 >> a.txt', '1. c1: The new one.');
  await team.task('t1', 'done');
  expect((await team.tryCli(['changes', 't1'])).stdout).toMatch(/Which rate\?.*The new one/s);
});
