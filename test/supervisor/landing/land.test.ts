import { chmodSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { recoverLandings } from '../../../src/supervisor/landing/land.ts';
import { writeWhole } from '../../../src/system/files.ts';
import { locate } from '../../e2e/harness/dashboard.ts';
import { checkout, lines, ODD_NAMES } from '../../git/repository.ts';
import { naming, refusal } from '../../refusal.ts';
import { workshop } from './workshop.ts';

const METHODS = ['squash', 'merge', 'rebase'];

test("a landing is one commit of the operator's, with the diff that was shown, and happens once", async () => {
  const { project, goal, run, land, passed } = await workshop();
  const base = project.head();
  const { id } = await goal(
    { 'b.txt': null, ...Object.fromEntries(ODD_NAMES.map((name) => [name, name])) },
    {},
    '#1 Go',
  );
  const { diff } = (await run('landing', { id })).data;
  const [first, second] = await Promise.allSettled([land(id), land(id)]);
  expect([first.value, second.reason]).toEqual([naming(/landed/i, 't1', 'main'), refusal('already-landed', 't1')]);
  expect(project.git('log', '-1', '--format=%an %cn|%B|%P')).toBe(`Operator Operator|#1 Go\n|${base}`);
  expect(`${project.git('-c', 'core.quotePath=false', 'diff', '--stat=100', '-p', base, 'HEAD')}\n`).toBe(diff);
  expect([project.status(), project.git('rev-parse', 'ORIG_HEAD')]).toEqual(['', base]);
  expect(passed()).toEqual([project.git('rev-parse', 'HEAD^{tree}')]);
});

describe.for(METHODS)('by %s, a commit that the operator dropped stays dropped', (method) => {
  test.for([
    ['reset', (project) => project.git('reset', '-q', '--hard', 'HEAD~1')],
    [
      'amend',
      (project) => [
        project.git('rm', '-q', 'dropped'),
        project.git('commit', '-q', '--amend', '--allow-empty', '-m', 'Clean'),
      ],
    ],
    [
      'rebase',
      (project) => [project.commit({ later: '1' }), project.git('rebase', '-q', '--onto', 'HEAD~2', 'HEAD~1')],
    ],
    ['switch', (project) => project.git('switch', '-q', '-c', 'other', 'HEAD~1')],
  ])('after a %s', async ([, rewrite]) => {
    const { project, goal, run, land, touched, passed } = await workshop();
    project.commit({ dropped: 'private' });
    const { id } = await goal({ 'new.txt': 'new' });
    rewrite(project);
    const before = project.head();
    expect((await run('landing', { id })).data.diff).not.toContain('dropped');
    expect(await land(id, { method })).toMatch(/passed.*your branch/);
    expect([touched(`${before}..HEAD`), touched('HEAD').includes('dropped')]).toEqual([['new.txt'], false]);
    expect(passed()).toContain(project.git('rev-parse', 'HEAD^{tree}'));
  });
});

test('it does not come back through an amendment, or through a goal that builds on an earlier one', async () => {
  const { project, goal, run, start, land, touched } = await workshop();
  project.commit({ dropped: 'private' });
  const [first, amended] = [await goal({ one: '1' }), await goal({ other: '1' })];
  project.git('reset', '-q', '--hard', 'HEAD~1');
  const second = await goal({ two: '2' }, { dependsOn: [first.id] });
  expect([second.read('one'), second.read('dropped')]).toEqual(['1', null]);
  await run('amend', { id: amended.id, text: 'More' });
  const again = await start(amended.name);
  expect(again.read('dropped')).toBeNull();
  await again.close();
  expect(await land(second.id)).toContain(first.id);
  await land(amended.id, { method: 'merge' });
  expect([touched('HEAD').includes('dropped'), ['one', 'two', 'other'].map(project.read)]).toEqual([
    false,
    ['1', '2', '1'],
  ]);
});

test('goals that build on a squashed one bring only their own change', async () => {
  const { project, goal, land, subjects } = await workshop();
  const first = await goal({ 'a.txt': lines({ 1: 'one' }) }, {}, 'One');
  const second = await goal({ 'a.txt': lines({ 1: 'two' }) }, { dependsOn: [first.id] }, 'Two');
  await land(first.id);
  project.commit({ 'a.txt': lines({ 1: 'one', 12: 'mine' }) }, 'Mine');
  const third = await goal({ 'a.txt': lines({ 1: 'three', 12: 'mine' }) }, { dependsOn: [second.id] }, 'Three');
  await land(third.id, { method: 'rebase' });
  expect([subjects(), project.read('a.txt')]).toEqual([
    ['Three', 'Mine', 'One', 'First'],
    lines({ 1: 'three', 12: 'mine' }),
  ]);
});

test('unrelated work stays as it is, staged or not, on a branch that has moved', async () => {
  const { project, goal, land } = await workshop();
  const { id } = await goal({ 'a.txt': lines({ 1: 'goal' }), '*': 'star' });
  project.commit({ 'a.txt': lines({ 12: 'moved' }) });
  project.write({ 'b.txt': 'staged\n', 'added.txt': 'added', 'planned.txt': 'p' });
  project.git('add', 'b.txt', 'added.txt');
  project.git('add', '-N', 'planned.txt');
  project.write({ 'b.txt': 'unstaged\n', 'untracked.txt': 'u' });
  const status = project.status();
  await land(id);
  expect([project.status(), project.show('', 'b.txt'), project.read('b.txt')]).toEqual([
    status,
    'staged\n',
    'unstaged\n',
  ]);
  expect(project.read('a.txt')).toBe(lines({ 1: 'goal', 12: 'moved' }));
  expect(project.git('diff', '--name-only', 'HEAD^', 'HEAD')).toBe('*\na.txt');
});

test('a file and a folder can change places, and a sparse checkout stays sparse', async () => {
  const { project, begin, land } = await workshop({}, { file: 'f', 'in/folder/x': 'x', 'out/y': 'y' });
  const writer = await begin();
  writer.write({ file: null, 'in/folder': null });
  writer.write({ 'in/folder': 'f', 'file/z': 'z', 'out/y': 'changed' });
  await writer.close();
  project.git('sparse-checkout', 'set', 'in');
  project.hook('pre-commit', 'test -e out/y');
  await land(writer.id);
  expect([project.status(), project.read('in/folder'), project.read('out/y')]).toEqual(['', 'f', null]);
  expect(project.git('show', 'HEAD:out/y')).toBe('changed');
});

test('a goal that changed after it was shown is not landed', async () => {
  const { goal, run, start, expectRefusal } = await workshop();
  const { id, name } = await goal({ one: '1' });
  const { plan } = (await run('landing', { id })).data;
  await run('amend', { id, text: 'More' });
  const again = await start(name);
  again.write({ two: '2' });
  await again.close();
  await expectRefusal('land', { id, plan }, refusal('plan-changed'));
});

describe('a goal that began from a snapshot', () => {
  const begin = async (files) => {
    const shop = await workshop();
    shop.project.write({ 'a.txt': lines({ 1: 'mine' }), 'new.txt': lines(), 'scratch.txt': 's', 'b.txt': null });
    shop.project.git('add', 'new.txt');
    const { id } = await shop.goal(files, { snapshot: true });
    return { ...shop, id, commit: shop.kernel.task(id).commit };
  };
  const changes = { 'a.txt': lines({ 1: 'goal' }), 'new.txt': lines({ 1: 'goal' }), 'scratch.txt': null };

  test.for(METHODS)('lands that work by %s, and shows it', async (method) => {
    const { project, id, commit, run, land } = await begin(changes);
    expect((await run('landing', { id })).data).toMatchObject({
      snapshot: ['a.txt', 'b.txt', 'new.txt'],
      diff: expect.stringContaining('--- a/b.txt'),
    });
    await land(id, { method });
    expect([project.status(), project.git('diff', commit)]).toEqual(['', '']);
  });

  test('lands when that work has been committed since', async () => {
    const { project, id, commit, land } = await begin(changes);
    project.commit({});
    await land(id);
    expect([project.status(), project.git('diff', commit)]).toEqual(['', '']);
  });

  test('leaves out what the operator has stashed or discarded since, unless the goal changed it', async () => {
    const { project, id, commit, land } = await begin({ 'a.txt': lines({ 1: 'goal' }) });
    project.git('stash', '-u');
    await land(id);
    expect([project.status(), project.git('diff', '--name-only', '--no-renames', commit)]).toEqual([
      '',
      'b.txt\nnew.txt\nscratch.txt',
    ]);
  });

  test('keeps later edits, and commits no edit that has been undone since', async () => {
    const { project, id, land } = await begin({ 'other.txt': 'o' });
    project.write({ 'a.txt': lines({ 1: 'mine', 12: 'later' }), 'scratch.txt': 'rewritten' });
    await land(id);
    expect(project.status()).toBe(' M a.txt\n?? scratch.txt');
    expect([project.read('a.txt'), project.show('HEAD', 'a.txt')]).toEqual([
      lines({ 1: 'mine', 12: 'later' }),
      lines({ 1: 'mine' }),
    ]);
  });

  test('is not landed as shown once more of that work would come along', async () => {
    const { project, id, run, expectRefusal } = await begin({ 'other.txt': 'o' });
    project.git('stash', '-u');
    const { plan } = (await run('landing', { id })).data;
    project.git('stash', 'pop');
    await expectRefusal('land', { id, plan }, refusal('plan-changed'));
  });

  test.for([true, false])('comes along with a goal that builds on it only if it is kept: %s', async (isKept) => {
    const { project, id, goal, land } = await begin({ 'other.txt': 'o' });
    const next = await goal({ two: '2' }, { dependsOn: [id] });
    if (!isKept) project.git('stash', '-u');
    await land(next.id);
    expect([project.status(), project.read('a.txt'), project.read('other.txt')]).toEqual([
      '',
      lines(isKept ? { 1: 'mine' } : {}),
      'o',
    ]);
  });

  test('is refused when both have changed a file since', async () => {
    const { project, id, land, expectRefusal } = await begin(changes);
    project.write({ 'a.txt': lines({ 1: 'mine', 12: 'later' }) });
    await expectRefusal('land', { id }, refusal('uncommitted-changes', ': a.txt.'));
    project.commit({});
    await land(id);
    expect(project.read('a.txt')).toBe(lines({ 1: 'goal', 12: 'later' }));
  });

  test('lands after it was amended on a branch that has moved', async () => {
    const { project, id, kernel, run, start, land } = await begin(changes);
    project.write({ moved: 'moved' });
    project.git('add', 'moved');
    project.git('commit', '-q', '-m', 'Moved', 'moved');
    await run('amend', { id, text: 'More' });
    await (await start(kernel.task(id).agent)).close();
    await land(id);
    expect([project.status(), ...['a.txt', 'b.txt', 'moved'].map(project.read)]).toEqual([
      '',
      changes['a.txt'],
      null,
      'moved',
    ]);
  });

  test('lands when that work includes a repository inside the project', async () => {
    const { project, goal, land } = await workshop();
    project.nested('inner').commit({ 'i.txt': 'mine' });
    await land((await goal({ 'inner/i.txt': 'goal' }, { snapshot: true })).id);
    expect([project.status(), project.read('inner/i.txt')]).toEqual(['', 'goal']);
  });

  test('lands after another goal from the same work', async () => {
    const { project, id, goal, land } = await begin({ 'new.txt': lines({ 1: 'first' }) });
    const second = await goal({ 'new.txt': lines({ 12: 'second' }) }, { snapshot: true });
    await land(id);
    await land(second.id);
    expect([project.status(), project.read('new.txt')]).toEqual(['', lines({ 1: 'first', 12: 'second' })]);
  });
});

describe('a refusal changes nothing', () => {
  const stageOnly = (project) => {
    project.write({ 'a.txt': 'staged' });
    project.git('add', 'a.txt');
    project.write({ 'a.txt': lines() });
  };
  const hideEdit = (project) => {
    project.git('update-index', '--assume-unchanged', 'a.txt');
    project.write({ 'a.txt': 'local settings' });
  };
  const mergeSomething = (project) => {
    project.git('switch', '-c', 'side');
    project.commit({ 'side.txt': 's' });
    project.git('switch', 'main');
    project.git('merge', '--no-ff', '--no-commit', 'side');
  };
  const conflictWithStash = (project) => {
    project.write({ 'b.txt': 'stashed' });
    project.git('stash');
    project.commit({ 'b.txt': 'committed' });
    expect(() => project.git('stash', 'pop')).toThrow();
  };
  const breakSigning = (project) => {
    project.git('config', 'commit.gpgSign', 'true');
    project.git('config', 'gpg.program', 'false');
  };
  const uncommitted = (file) => refusal('uncommitted-changes', file);
  const ignoring = (pattern, files) => (project) => project.write({ '.git/info/exclude': `${pattern}\n`, ...files });
  test.for([
    ['an edit', (project) => project.write({ 'a.txt': lines({ 12: 'mine' }) }), uncommitted('a.txt')],
    ['an edit that is only staged', stageOnly, uncommitted('a.txt')],
    ['an edit that git was told to overlook', hideEdit, refusal('checkout-failed', 'a.txt')],
    ['an untracked file', (project) => project.write({ 'new/file': 'mine' }), uncommitted('new/file')],
    ['an ignored file', ignoring('new', { 'new/file': 'mine' }), uncommitted('new/file')],
    ['a file where a folder goes', (project) => project.write({ new: 'mine' }), uncommitted(/ new(?![/\w])/)],
    ['an ignored file where a folder goes', ignoring('new', { new: 'mine' }), uncommitted(/ new(?![/\w])/)],
    ['ignored files where a file goes', ignoring('*.log', { 'tool/x.log': 'mine' }), uncommitted('tool')],
    [
      'a conflict',
      (project) => project.commit({ 'a.txt': lines({ 1: 'mine' }) }),
      refusal('conflict', 'main', 'a.txt'),
    ],
    ['a check that fails on the two together', (project) => project.commit({ broken: '' }), refusal('check-failed')],
    ['a detached HEAD', (project) => project.git('switch', '--detach'), refusal('detached-head')],
    ['a merge in progress', mergeSomething, refusal('git-operation-in-progress', 'merge')],
    ['a conflict left by a stash', conflictWithStash, refusal('unresolved-conflicts', 'b.txt')],
    ['a locked index', (project) => project.write({ '.git/index.lock': '' }), refusal('git-locked', 'index.lock')],
    ['signing that fails', breakSigning, refusal('commit-rejected', 'failed to sign')],
  ])('%s', async ([, prepare, reason]) => {
    const { project, goal, expectRefusal } = await workshop();
    const { id } = await goal({ 'a.txt': lines({ 1: 'goal' }), 'new/file': 'goal', tool: 't' });
    prepare(project);
    await expectRefusal('land', { id }, reason);
  });
});

describe('unland', () => {
  test.for(METHODS)('undoes a %s beside later commits and edits, and the goal lands again', async (method) => {
    const { project, goal, run, land, passed, expectRefusal } = await workshop();
    const { id } = await goal({ 'a.txt': lines({ 1: 'goal' }) }, {}, 'Go');
    await land(id, { method });
    const later = project.commit({ 'a.txt': lines({ 1: 'goal', 12: 'later' }) });
    project.commit({ 'a.txt': lines({ 1: 'over it', 12: 'later' }) });
    await expectRefusal('unland', { id }, refusal('conflict', 'a.txt'));
    project.git('reset', '--hard', later);
    project.write({ 'b.txt': 'mine\n' });
    project.hook('pre-commit', 'git add -u');
    await run('unland', { id });
    expect([project.read('a.txt'), project.status(), project.git('log', '-1', '--format=%P %s')]).toEqual([
      lines({ 12: 'later' }),
      ' M b.txt',
      `${later} Revert "Go"`,
    ]);
    expect(passed()).toContain(project.git('rev-parse', 'HEAD^{tree}'));
    await land(id, { method });
    expect([project.read('a.txt'), project.status()]).toEqual([lines({ 1: 'goal', 12: 'later' }), ' M b.txt']);
  });

  test('is checked, unless it gives back just what the branch was', async () => {
    const { project, goal, run, land, expectRefusal } = await workshop({}, { broken: '' });
    const { id } = await goal({ broken: null });
    await land(id);
    await run('unland', { id });
    await land(id);
    project.commit({ later: '' });
    await expectRefusal('unland', { id }, refusal('check-failed', 'revert', 't1'));
    expect((await run('unland', { id, unchecked: true })).text).toMatch(/no check/i);
  });

  test('finds a landing that has been rebased', async () => {
    const { project, goal, run, land } = await workshop();
    await land((await goal({ one: '1' })).id);
    project.git('switch', '-q', '-c', 'upstream', 'HEAD~1');
    project.commit({ theirs: '' });
    project.git('rebase', '-q', 'upstream', 'main');
    await run('unland', { id: 't1' });
    expect(['one', 'theirs'].map(project.read)).toEqual([null, '']);
  });
});

describe('after a crash in the last step', () => {
  /** The note is written, and the commit made. */
  async function cutShort() {
    const shop = await workshop();
    const { id } = await shop.goal({ 'a.txt': 'goal', 'new.txt': 'new' });
    const { project, team, kernel } = shop;
    project.write({ 'b.txt': 'mine' });
    const note = {
      command: 'land',
      branch: 'main',
      head: project.head(),
      commit: kernel.task(id).commit,
      snapshot: null,
    };
    writeWhole(`${team.project.state}/landings/${id}`, JSON.stringify(note));
    return { ...shop, ...note, recover: () => recoverLandings(team).then(() => kernel.task(id).landed) };
  }

  test('nothing has landed if the branch had not moved', async () => {
    const { project, head, recover } = await cutShort();
    expect([await recover(), project.head(), project.status()]).toEqual([null, head, ' M b.txt']);
  });

  test('the files follow a branch that had', async () => {
    const { project, commit, recover } = await cutShort();
    project.git('update-ref', 'HEAD', commit);
    project.write({ 'a.txt': 'goal' });
    expect([await recover(), project.status(), project.read('new.txt')]).toEqual([commit, ' M b.txt', 'new']);
  });

  test('edits made since a finished one stay', async () => {
    const { project, commit, recover } = await cutShort();
    project.git('merge', '-q', '--ff-only', commit);
    project.write({ 'a.txt': 'edited' });
    expect([await recover(), project.read('a.txt')]).toEqual([commit, 'edited']);
  });
});

test('a goal that was squashed by hand, and edited since, is pruned with its tasks', async () => {
  const { project, boss, worker, goal, kernel, run } = await workshop();
  const lead = await boss();
  for (const text of ['first', 'second']) {
    const writer = await worker(lead);
    writer.write({ 'a.txt': lines({ 1: text }) });
    await writer.close();
  }
  const { branch } = await lead.close();
  const other = await goal({ 'a.txt': lines({ 1: 'other' }) });
  for (const _ of [lead, other]) kernel.answer('landing', 'no');
  project.git('merge', '-q', '--squash', branch);
  project.commit({});
  project.commit({ 'a.txt': lines({ 1: 'edited' }) });
  await run('prune');
  expect(project.git('branch', '--list', 'nexus/*', '--format=%(refname:lstrip=4)')).toBe(other.id);
});

test.for(['amend', 'unland'])(
  'work that was turned down by `%s` does not come back with a goal that built on it',
  async (how) => {
    const { project, goal, run, start, land, kernel } = await workshop();
    const first = await goal({ unwanted: '', one: '1' });
    const second = await goal({ two: '2' }, { dependsOn: [first.id] });
    if (how === 'unland') await land(first.id);
    await run(how, { id: first.id, text: 'Delete that' });
    if (how === 'amend') {
      first.write({ unwanted: null });
      const again = await start(first.name);
      again.write({ one: '2' });
      await again.close();
    }
    await land(second.id);
    expect([project.read('unwanted'), project.read('two'), kernel.task(first.id).landed]).toEqual([null, '2', null]);
  },
);

test('a goal can build on one whose landing was amended', async () => {
  const { project, goal, begin, land } = await workshop();
  await land((await goal({ one: 'typo' })).id);
  project.write({ one: 'fixed' });
  project.git('commit', '-qa', '--amend', '--no-edit');
  expect((await begin({ dependsOn: ['t1'] })).read('one')).toBe('fixed');
});

test('a file that git cannot write leaves none of the others written', async () => {
  const { project, goal, expectRefusal } = await workshop();
  const { id } = await goal({ 'a.txt': 'new', 'b.txt': null, 'm.bin': 'new', z: 'z' });
  project.write({ '.git/info/attributes': 'm.bin filter=absent\n' });
  for (const setting of [
    ['smudge', 'false'],
    ['clean', 'cat'],
    ['required', 'true'],
  ])
    project.git('config', `filter.absent.${setting[0]}`, setting[1]);
  await expectRefusal('land', { id }, refusal('checkout-failed'));
});

test('a goal that edits a file which git would convert lands', async () => {
  const { project, goal, land } = await workshop({}, { 'old.dat': 'one\r\n' });
  project.write({ '.gitattributes': '* text eol=lf\n' });
  project.git('add', '.gitattributes');
  project.git('commit', '-q', '-m', 'Set attributes');
  await land((await goal({ 'old.dat': 'two\n' })).id);
  expect([project.read('old.dat'), project.status()]).toEqual(['two\n', '']);
});

// git matches each pathspec against every file, so one pathspec for each file takes quadratic time.
test('a landing of many files makes no more git calls than one of few, and has no pathspec for each', async () => {
  const { project, team, goal, land } = await workshop();
  const home = checkout(project.env.HOME, project.env);
  const real = locate('git');
  const logged = `case "$*" in *--pathspec-from-file*) tee -a "$HOME/calls" | "${real}" "$@"; exit;; esac`;
  home.write({ 'bin/git': `#!/bin/sh\necho "git $*" >> "$HOME/calls"\n${logged}\nexec "${real}" "$@"\n` });
  chmodSync(join(home.path, 'bin/git'), 0o755);
  team.env.PATH = `${home.path}/bin:${team.env.PATH}`;
  const callsFor = async (files: number) => {
    const { id } = await goal(Object.fromEntries(Array.from({ length: files }, (_, n) => [`of${files}/${n}`, `${n}`])));
    home.write({ calls: '' });
    await land(id);
    return home.read('calls');
  };
  const [few, many] = [await callsFor(3), await callsFor(300)];
  expect(few).toContain('commit');
  expect(many.split('\n').length).toBeLessThanOrEqual(few.split('\n').length);
  expect(many).not.toContain('of300/');
});
