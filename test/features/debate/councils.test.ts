import { expect, test } from 'vitest';
import type { CouncilVerdict } from '../../../src/features/debate/records.ts';
import { usualChair } from '../../../src/features/debate/rules/councils.ts';
import { syscallsOf } from '../../../src/kernel/tasks/duties.ts';
import { Kernel, READER, WRITER } from '../../kernel/driver.ts';
import { refusal } from '../../refusal.ts';

const ROLES = [READER, 'deep-qa', 'api-expert'];
const CHAIR = 'evidence-validator';
const [YES, IF, NO] = ['approved', 'approved-with-conditions', 'rejected'] as const;

function sitting(roles = ROLES) {
  const kernel = new Kernel();
  const members = roles.map((role) => ({ role }));
  kernel.do(
    'council',
    { file: 'plan.md', text: 'Shard it.', members, chair: CHAIR, origin: kernel.origin },
    'operator',
  );
  kernel.house(CHAIR);
  return kernel;
}

function vote(kernel: Kernel, name: string, verdict: CouncilVerdict) {
  kernel.start(name);
  kernel.do('vote', { verdict, review: `The view of ${name}.`, conditions: verdict === IF ? ['Back up.'] : [] }, name);
  kernel.close(name);
}

function conclude(kernel: Kernel, verdict: CouncilVerdict) {
  kernel.start(CHAIR);
  kernel.do('synthesis', { verdict, conditions: verdict === IF ? ['Back up.'] : [], conflicts: ['Cost.'] }, CHAIR);
  return kernel.submit(CHAIR, { summary: 'All approve!', files: [] }).result;
}

test('members work at once, with no syscall to confer by, and the chair starts only when all have ended', () => {
  const kernel = sitting();
  expect(kernel.slots()).toEqual(ROLES);
  const offered = syscallsOf(kernel.agent(READER), kernel.state).map(({ name }) => name);
  expect(offered.sort()).toEqual(['give-up', 'inbox', 'vote']);
  vote(kernel, READER, YES);
  vote(kernel, 'deep-qa', YES);
  expect(JSON.stringify(kernel.state.mail)).not.toContain('The view of');
  expect(kernel.slots()).toEqual(['api-expert']);
  vote(kernel, 'api-expert', YES);
  expect([
    kernel.slots(),
    kernel
      .mailTo(CHAIR)
      .join()
      .match(/The view of/g)?.length,
  ]).toEqual([[CHAIR], 3]);
});

test.each([
  [[YES, YES, YES], YES, 'approved, unanimous'],
  [[IF, IF, NO], IF, 'approved with conditions, majority'],
  [[YES, YES, NO], NO, 'rejected, split'],
  [[YES, NO], IF, 'approved with conditions, split'],
] as const)('the votes %j and the verdict %s are "%s", whatever the chair says in closing', (votes, verdict, line) => {
  const kernel = sitting(ROLES.slice(0, votes.length));
  for (const [index, each] of votes.entries()) vote(kernel, ROLES[index], each);
  expect(conclude(kernel, verdict)?.split('\n')[0]).toBe(`Council t1 on plan.md: ${line}.`);
});

test('the chair cannot go beyond the votes, or leave out conditions and conflicts', () => {
  const kernel = sitting();
  for (const name of ROLES) vote(kernel, name, name === READER ? NO : IF);
  kernel.start(CHAIR);
  expect(() => kernel.do('synthesis', { verdict: YES }, CHAIR)).toThrow(refusal('verdict-out-of-range', IF, NO));
  expect(() => kernel.do('synthesis', { verdict: IF }, CHAIR)).toThrow(refusal('conditions-needed'));
  expect(() => kernel.do('synthesis', { verdict: NO }, CHAIR)).toThrow(refusal('conflicts-needed'));
  expect(kernel.close(CHAIR)).toContain('`synthesis`');
});

test.each([
  ['gives up', (kernel: Kernel) => kernel.do('giveUp', { reason: 'No.' }, READER)],
  ['is killed', (kernel: Kernel) => kernel.kill(READER)],
  ['cannot start', (kernel: Kernel) => kernel.do('broke', { agent: READER, reason: 'could not start', detail: '' })],
  ['never answers', (kernel: Kernel) => kernel.pass(31)],
])('a member that %s makes it partial', (_, lose) => {
  const kernel = sitting();
  kernel.start(READER);
  for (const name of ROLES.slice(1)) vote(kernel, name, YES);
  lose(kernel);
  expect(conclude(kernel, YES)).toMatch(/unanimous.*partial.*2 of 3.*deep-reviewer \(t2\).*missing/s);
  expect(kernel.state.decisions).toEqual([]);
});

test('with no review at all it ends, and no chair is paid for', () => {
  const kernel = sitting();
  for (const name of ROLES) kernel.kill(name);
  expect(kernel.task('t1')).toMatchObject({ state: 'cancelled', briefed: false });
  expect(kernel.mailTo('operator').join()).toMatch(/no member/i);
});

test('a chair that never answers is reported, and can be revived', () => {
  const kernel = sitting();
  for (const name of ROLES) vote(kernel, name, YES);
  kernel.start(CHAIR);
  kernel.pass(31);
  expect(kernel.mailTo('operator').join()).toContain('`debates t1`');
  kernel.exit(CHAIR);
  kernel.revive(CHAIR);
  expect(conclude(kernel, YES)).toContain('approved, unanimous');
});

test.each([
  [[READER], refusal('council-size', '2', '9')],
  [[READER, READER], refusal('repeated-seat', READER)],
  [[READER, WRITER], refusal('wrong-access', WRITER)],
])('the members %j are refused', (roles, why) => expect(() => sitting(roles)).toThrow(why));

test('the usual chair is neither a member nor out of service', () => {
  const { roles } = new Kernel();
  expect(usualChair({ roles }, [{ role: READER }])).toBe(CHAIR);
  expect(usualChair({ roles }, [{ role: CHAIR }])).toBe('challenger');
  expect(usualChair({ roles: roles.filter(({ name }) => name !== CHAIR) }, [{ role: 'challenger' }])).toBe(READER);
});
