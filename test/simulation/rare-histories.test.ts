import { expect, test } from 'vitest';
import { Kernel, READER, WRITER } from '../kernel/driver.ts';
import { refusal } from '../refusal.ts';

test('a task that was cancelled before it began still knows, ten goals later, that its dependency was lost', () => {
  const kernel = new Kernel();
  const end = (name: string, input = {}) => {
    kernel.dispatch(name, { role: WRITER, ...input });
    kernel.kill(name);
  };
  kernel.dispatch('first', { role: WRITER });
  kernel.dispatch('second', { role: WRITER, dependsOn: ['t1'] });
  kernel.kill('first');
  kernel.kill('second');
  for (let number = 0; number < 9; number++) end(`other${number}`);
  expect(() => kernel.revive('second')).toThrow(refusal('dependency-lost', 't1'));
  for (const name of ['tenth', 'eleventh']) end(name);
  expect(kernel.state.tasks.map(({ id }) => id)).not.toContain('t1');
});

test('the chair of a council that ended with no review is not revived, since it could only fail', () => {
  const kernel = new Kernel();
  const members = [{ role: READER }, { role: 'deep-qa' }];
  kernel.do('council', { file: 'a', text: 'A.', members, chair: 'go-expert', origin: kernel.origin }, 'operator');
  kernel.kill('go-expert');
  expect(() => kernel.revive('go-expert')).toThrow(refusal('no-reviews'));
});

test('what a gate holds for an unapproved plan is put to the operator, though the boss has mail', () => {
  const kernel = new Kernel();
  kernel.begin('boss', { plan: true });
  kernel.submit('boss', { files: ['a.ts'] });
  const [reviewer = ''] = kernel.reviewers();
  kernel.start(reviewer);
  kernel.send(reviewer, 'boss', 'A note.');
  kernel.dispatch('helper', { role: READER }, reviewer);
  kernel.do('turnCut', { agent: reviewer, reason: 'was interrupted', detail: '' });
  expect(kernel.decision('hold')?.subject).toEqual({ type: 'hold', hold: 'plan' });
});

test("a job's finished run is not opened again by an amendment, since it would run outside the job's books", () => {
  const kernel = new Kernel();
  const { id, agent } = kernel.task(kernel.do('runJob', { name: 'security' }, 'operator'));
  kernel.start(agent);
  kernel.submit(agent, { files: [] });
  expect(() => kernel.amend(id, 'Look again.')).toThrow(refusal('is-a-duty'));
});

test('an agent that stood for another team is not revived without a task, since it would start for ever', () => {
  const kernel = new Kernel();
  kernel.do('link', { name: 'far', key: 'k', place: { host: 'box', folder: '/far' } }, 'operator');
  const id = kernel.dispatch('abroad', { team: 'far', role: READER });
  kernel.house('abroad');
  kernel.do('pushed', { agent: 'abroad', base: 'b'.repeat(40) });
  const parcel = { kind: 'result', ref: 1, done: true, text: 'Read.', commit: null, costUsd: 0 } as const;
  kernel.do('parcelArrived', { link: 'far', number: 1, parcel });
  kernel.do('fetched', { agent: 'abroad', tree: 'tree' });
  expect(kernel.verify(id, { files: [] }).state).toBe('done');
  expect(() => kernel.revive('abroad')).toThrow(refusal('no-task-to-reopen'));
});

test('a linked team hears that its mail bounced, when the stopped agent that it was for is archived', () => {
  const kernel = new Kernel();
  kernel.do('link', { name: 'far', key: 'k', place: null });
  const retire = (name: string) => {
    kernel.spawn(name);
    kernel.kill(name);
    kernel.exit(name);
  };
  retire('db');
  const parcel = { kind: 'mail', id: 'm7', from: 'api', to: 'db', ref: null, type: 'question', replyTo: null } as const;
  kernel.do('parcelArrived', { link: 'far', number: 1, parcel: { ...parcel, text: 'Which port?' } });
  for (let number = 0; number < 10; number++) retire(`other${number}`);
  expect(kernel.state.links[0].outbox).toMatchObject([
    { parcel: { kind: 'receipt', id: 'm7', bounce: expect.stringMatching(/(never|not) read/) } },
  ]);
});

test('what `unlink` itself has to tell the other team bounces, and does not wait for ever', () => {
  const kernel = new Kernel();
  kernel.do('link', { name: 'far', key: 'k', place: null });
  kernel.do('parcelArrived', {
    link: 'far',
    number: 1,
    parcel: { kind: 'task', role: READER, text: 'Read.', base: 'a' },
  });
  const parcel = { kind: 'mail', id: 'm7', from: 'api', to: READER, ref: 1, type: 'question', replyTo: null } as const;
  kernel.start(READER);
  kernel.do('parcelArrived', { link: 'far', number: 2, parcel: { ...parcel, text: 'Which port?' } });
  kernel.do('unlink', { name: 'far' }, 'operator');
  expect(kernel.entries('mail.queued').map(({ message }) => message.to)).toContain('api@far');
  expect(kernel.mailTo('api@far')).toEqual([]);
});

test('a task that waits for one whose link has ended keeps its decision, which a retry would use up', () => {
  const kernel = new Kernel();
  kernel.do('link', { name: 'far', key: 'k', place: { host: 'box', folder: '/far' } }, 'operator');
  const next = kernel.dispatch('next', { role: WRITER, dependsOn: [kernel.dispatch('abroad', { team: 'far' })] });
  kernel.do('unlink', { name: 'far' }, 'operator');
  expect(() => kernel.answer('stranded', 'retry')).toThrow(refusal('link-ended'));
  kernel.answer('stranded', 'cancel');
  expect(kernel.task(next).state).toBe('cancelled');
});

test("a validator's question to the finder bounces, since each would wait for the other", () => {
  const kernel = new Kernel();
  kernel.begin('finder', { role: READER });
  const finding = { claim: 'A race.', evidence: 'So.', file: 'a.ts', line: 1, commit: 'base', archived: [] };
  kernel.do('fileFinding', { ...finding, severity: 'high', fault: null }, 'finder');
  expect(kernel.submit('finder', { files: [] }).state).toBe('checking');
  kernel.start('evidence-validator');
  kernel.send('evidence-validator', 'finder', 'Which line?', { type: 'question' });
  expect(kernel.mailTo('evidence-validator').at(-1)).toMatch(/finder.* (handed in|submitted)/);
});

test('an agent whose process dies just as its `wait` would return is woken, and one that still waits is not', () => {
  for (const hasSubtask of [false, true]) {
    const kernel = new Kernel();
    kernel.dispatch('ann', { role: WRITER });
    kernel.start('ann');
    if (hasSubtask) kernel.dispatch('bob', { role: READER }, 'ann');
    kernel.do('beginWait', null, 'ann');
    kernel.exit('ann');
    expect(kernel.mailTo('ann')).toHaveLength(hasSubtask ? 0 : 1);
  }
});

test('an asker hears that no answer will come, if it was stopped meanwhile or the other turn was cut', () => {
  for (const isCut of [false, true]) {
    const kernel = new Kernel();
    kernel.dispatch('ann', { role: WRITER });
    kernel.start('ann');
    kernel.spawn('bob');
    const [id] = kernel.send('ann', 'bob', 'Which?', { type: 'question' }).ids;
    kernel.turn('bob');
    kernel.read('bob');
    if (isCut) kernel.do('turnCut', { agent: 'bob', reason: 'was interrupted', detail: '' });
    else {
      kernel.do('broke', { agent: 'ann', reason: 'exited', detail: '' });
      kernel.kill('bob');
    }
    expect(kernel.mailTo('ann').at(-1)).toMatch(new RegExp(`${id}.*Do not wait`));
  }
});
