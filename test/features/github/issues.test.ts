import { expect, test } from 'vitest';
import { openIssue, readIssue } from '../../../src/features/github/server/issues.ts';
import { fakeGitHub } from '../../e2e/harness/github.ts';
import { naming, refusal } from '../../refusal.ts';

function setUp() {
  const github = fakeGitHub();
  return { github, checkout: { path: github.folder, env: github.env } };
}

test('an issue is read with its latest comments, across pages, and none of its words are in the task', async () => {
  const { github, checkout } = setUp();
  github.issue('Prices are wrong', null);
  for (let index = 1; index <= 105; index++) github.comment('reader', `Comment ${index}`);
  const { task, quotations } = await readIssue(checkout, 1);
  expect(task).toMatch(/^Resolve issue #1\n\n.* 85 comments.*$/);
  expect(quotations[0]).toEqual({ source: 'issue #1', text: 'Prices are wrong' });
  expect(quotations.at(-1)).toEqual({ source: naming('comment', 'reader', '#1'), text: 'Comment 105' });
});

test('a goal becomes an issue without being an argument', async () => {
  const { github, checkout } = setUp();
  const goal = '--web $(touch x) {owner}\n@notes.txt';
  expect(await openIssue(checkout, goal)).toMatchObject({ number: 1, title: '--web $(touch x) {owner}' });
  expect(github.all('issues')[0].body).toBe(goal);
  expect(github.all('calls').join()).not.toContain('touch');
});

test('each refusal gives its cause and remedy', async () => {
  const { github, checkout } = setUp();
  github.issue('Done', '', { state: 'closed' });
  github.issue('A patch', '', { pull_request: { url: '' } });
  await expect(readIssue(checkout, 1)).rejects.toThrow(refusal('issue-closed'));
  await expect(readIssue(checkout, 2)).rejects.toThrow(refusal('not-an-issue'));
  await expect(readIssue(checkout, 3)).rejects.toThrow(refusal('issue-not-found', '#3'));
  github.logOut();
  await expect(readIssue(checkout, 1)).rejects.toThrow(refusal('github-login'));
  await expect(readIssue({ ...checkout, env: { PATH: `${github.folder}/none` } }, 1)).rejects.toThrow(
    refusal('program-not-found'),
  );
});
