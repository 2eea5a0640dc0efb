import { expect, test } from 'vitest';
import { Kernel, ORIGIN, WRITER } from '../../kernel/driver.ts';

test('a goal whose pull request is merged during a fix is done, and can be reverted and landed again', () => {
  const kernel = new Kernel({ check: 'make', github: {} } as never);
  kernel.dispatch('ann', { role: WRITER, mode: 'fast' });
  kernel.start('ann');
  kernel.submit('ann', { commit: 'pushed' });
  const footing = (commit: string) => ({ origin: ORIGIN, base: 'base', commit, conflicts: [] });
  kernel.do('proposed', { goal: 't1', url: 'https://example.com/pull/7', branch: 'b', commit: 'pushed', within: [] });
  kernel.do('fixPull', { goal: 't1', faults: [{ key: 'ci', kind: 'check' }], footing: footing('pushed') });
  expect(kernel.task('t1').state).toBe('running');

  kernel.do('pullMerged', { goal: 't1', commit: 'merge' });
  const result = 'Pull request #7 was merged.';
  expect(kernel.task('t1')).toMatchObject({ state: 'done', commit: 'pushed', landed: 'merge', result });
  expect(kernel.agent('ann').stopped).not.toBeNull();

  kernel.do('unlanded', { goal: kernel.task('t1'), within: [], footing: footing('again') }, 'operator');
  expect(kernel.task('t1')).toMatchObject({ state: 'done', commit: 'again', landed: null });
});
