import { expect, test } from 'vitest';
import { clone, config, expectWaitsForYes } from '../../supervisor/cloned-project.ts';

test.for([
  ['github.openIssues', { openIssues: true }],
  ['github.questions', { questions: true }],
  ['github.remote is public', { remote: 'public' }],
])('"%s" is not obeyed until the operator says yes', ([shown, github]) => expectWaitsForYes(shown, config({ github })));

test('the defaults need no yes', async () => {
  const { team, asked } = await clone(config({ github: {} }));
  expect([asked(), team.settings.config.github]).toEqual(['', expect.objectContaining({ openIssues: false })]);
});
