import { expect, test } from 'vitest';
import { GitHubConfig } from '../../../src/features/github/protocol.ts';
import { IssueQuestions } from '../../../src/features/github/server/issues.ts';
import { Secrets } from '../../../src/supervisor/secrets.ts';
import { fakeGitHub } from '../../e2e/harness/github.ts';
import { Kernel, WRITER } from '../../kernel/driver.ts';
import { naming } from '../../refusal.ts';

const ISSUE = { number: 1, title: 'Tax', url: 'https://github.invalid/acme/shop/issues/1' };

/** An agent on issue 1 has asked. `look` is one round of a runner, by default of one that has just been restarted. */
function asked(config = { questions: true }) {
  const github = fakeGitHub();
  const kernel = new Kernel({ github: GitHubConfig.parse(config) });
  kernel.config.github.pollSeconds = 0;
  kernel.begin('ann', { role: WRITER, link: ISSUE });
  kernel.do('ask', { question: 'Round up?', options: ['up', 'down'] }, 'ann');
  const started = [];
  const runtime = {
    jobs: { start: (_, work) => started.push(work(new AbortController().signal)) },
    team: {
      get state() {
        return kernel.state;
      },
      env: {},
      secrets: new Secrets(),
      settings: { config: kernel.config },
      checkout: () => ({ path: github.folder, env: github.env }),
      decide: (name, input) => kernel.do(name, input),
    },
  };
  async function look(runner = new IssueQuestions(runtime)) {
    runner.run();
    await Promise.all(started);
  }
  return { github, kernel, look, runner: new IssueQuestions(runtime) };
}

test('only the first later comment by a person with write access answers', async () => {
  const { github, kernel, look } = asked();
  github.comment('writer', 'Before the question.');
  await look();
  expect(github.all('comments')[1].body).toMatch(/Round up\?\n\n- up\n- down/);
  github.comment('reader', 'From a reader.');
  github.comment('stranger', 'From a stranger.');
  github.comment('writer', 'From a bot.', 'Bot');
  github.comment('owner', "<!-- nexus-tui d9 1 -->\nAnother team's question.");
  await look();
  expect(kernel.decision('ask')).toBeDefined();
  github.comment('writer', 'Round down.');
  github.comment('owner', 'Too late.');
  await look();
  expect(kernel.decision('ask')).toBeUndefined();
  expect(kernel.state.mail).toMatchObject([
    { from: 'nexus', to: 'ann', text: expect.stringMatching(/\[outside .*\nRound down\.\n\[end/) },
  ]);
});

test('a crash between posting and journalling does not post twice', async () => {
  const { github, kernel, look } = asked();
  const before = kernel.state;
  await look();
  kernel.state = before;
  await look();
  expect(github.all('comments')).toHaveLength(1);
  expect(kernel.decision('ask').comment).toBe(1);
});

test('questions take turns, the operator can answer first, and then nothing is polled', async () => {
  const { github, kernel, look, runner } = asked();
  kernel.do('ask', { question: 'Which currency?' }, 'ann');
  await look();
  expect(github.all('comments')).toHaveLength(1);
  kernel.answer('ask', 'up');
  await look();
  expect(github.all('comments')[1].body).toContain('Which currency?');
  github.comment('writer', 'Dollars.');
  const underWay = look();
  kernel.answer('ask', 'Euros.');
  await underWay;
  expect(kernel.mailTo('ann').join()).not.toContain('Dollars');
  const calls = github.all('calls');
  await look();
  expect([runner.run(), github.all('calls')]).toEqual([Number.POSITIVE_INFINITY, calls]);
});

test('nothing is posted unless configured, and a failure is told once', async () => {
  const off = asked({ questions: false });
  await off.look();
  expect(off.github.all('calls')).toEqual([]);
  const { github, kernel, look, runner } = asked();
  github.logOut();
  await look(runner);
  await look(runner);
  expect(github.all('calls')).toHaveLength(2);
  expect(kernel.mailTo('operator')).toEqual([naming('gh auth login', 'answer')]);
});
