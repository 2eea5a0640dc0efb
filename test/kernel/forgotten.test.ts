import { expect, test } from 'vitest';
import { withWorker } from './driver.ts';

test('the mail of a forgotten turn waits again, whole and in order, and only an open question needs an answer', () => {
  const kernel = withWorker();
  const ask = (text: string) => kernel.send('boss', 'api', text, { type: 'question' }).ids[0];
  const [answered, open] = [ask('Which port?'), ask('Which host?')];
  kernel.send('operator', 'api', 'Keep the old route.');
  kernel.do('toolsFinished', { agent: 'api' });
  kernel.read('api');
  kernel.send('api', 'boss', '80', { replyTo: answered });
  kernel.read('boss');
  const read = kernel.entries('mail.queued').map(({ message }) => message);
  kernel.send('boss', 'api', `START${'.'.repeat(20_000)}`);
  kernel.read('api');
  kernel.do('turnCut', { agent: 'api', reason: 'was interrupted', detail: '' });
  kernel.send('operator', 'api', 'No, drop it.');

  for (let times = 0; times < 2; times++) kernel.do('forgotten', { agent: 'api', read });
  expect(kernel.entries('mail.requeued')).toHaveLength(4);
  expect(kernel.mailTo('boss')).not.toContain('80');
  expect(kernel.turn('api')).toMatch(/Keep the old route.*No, drop it.*`inbox`/s);
  expect(kernel.read('api').data).toMatchObject([
    { id: answered, from: 'boss', type: 'info', text: 'Which port?' },
    { id: open, from: 'boss', type: 'question', text: 'Which host?' },
  ]);
  expect(kernel.read('api').text).toContain('START');
  kernel.read('api');
  expect(kernel.state.mail.filter(({ to }) => to === 'api')).toMatchObject([{ id: open, state: 'delivered' }]);
});
