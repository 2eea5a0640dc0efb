import { expect, test } from 'vitest';
import { type Kernel, withWorker } from '../../kernel/driver.ts';

const compact = (kernel: Kernel) =>
  kernel.do('sessionStarted', { agent: 'api', session: { id: 'api', transcript: '' }, forgot: true });

function reset(kernel: Kernel) {
  kernel.exit('api');
  kernel.do('conversationChecked', { agent: 'api', gone: true, hasTask: false });
}

test.each([compact, reset])('an agent that loses its history gets its state note back: $name', (lose) => {
  const kernel = withWorker();
  kernel.do('noteState', { text: 'Half way.' }, 'api');
  lose(kernel);
  kernel.do('handBack', { agent: 'api', lost: true });
  expect(kernel.mailTo('api').join()).toContain('Half way.');
});
