import { readQuick, taskWithId } from '../../kernel/index.ts';
import { OPERATOR } from '../../protocol/agent.ts';
import type { Config } from '../../protocol/config.ts';
import type { DispatchOrder, FeatureServer } from '../../supervisor/feature.ts';
import { type Allows, digestOf } from '../../supervisor/loosening/allows.ts';
import { screenText } from '../../supervisor/screening/text.ts';
import type { Team } from '../../supervisor/team.ts';
import { pullText } from './records.ts';
import { PullFollower } from './server/follower.ts';
import { IssueQuestions, openIssue, readIssue, requireGitHub } from './server/issues.ts';
import { proposeGoal } from './server/pull-request.ts';

/** Attaches a GitHub issue to a new task. Opens a new issue if an option or the config asks for that. */
async function withIssue(team: Team, given: DispatchOrder, caller: string): Promise<DispatchOrder> {
  const { config } = team.settings;
  const { task, issue } = given;
  if (issue !== undefined && issue !== 'none') requireGitHub(config);
  if (issue !== undefined && /\d/.test(issue)) {
    const found = await readIssue(team.checkout(), Number(issue.replace('#', '')));
    const { text, mode = given.mode } = readQuick(task ?? '');
    return { ...given, mode, task: `${found.task}\n\n${text}`.trim(), link: found.issue, quotations: found.quotations };
  }
  if (task === undefined) return given;
  const order = { ...given, task };
  if (issue === 'none' || caller !== OPERATOR || !(issue === 'new' || config.github?.openIssues)) return order;
  // Opening an issue cannot be undone, so first check that the dispatch would not be refused.
  const { state, value: id } = team.rehearse('dispatch', order, caller);
  if (issue === undefined && taskWithId(state, id).issue) return order;
  return { ...order, link: await openIssue(team.checkout(), await screenText(team, readQuick(task).text)) };
}

function allowedGitHub(written: NonNullable<Config['github']>, allows: Allows): Config['github'] {
  const isOn = (name: 'openIssues' | 'questions', effect: string): boolean =>
    written[name] && allows({ key: `github.${name}`, value: 1, line: `github.${name} is true: ${effect}` });
  const { remote } = written;
  const openIssues = isOn('openIssues', 'each goal is published as an issue');
  const questions = isOn('questions', "agents' questions are published on their goal's issue");
  const line = `github.remote is ${remote}, not origin: \`pr\` pushes there. Until you allow it, GitHub is off`;
  // Until the operator allows this remote, turn GitHub off. Falling back to origin could publish
  // work that was meant for a private fork.
  if (remote !== 'origin' && !allows({ key: 'github.remote', value: digestOf(remote), line })) return undefined;
  return { ...written, openIssues, questions };
}

export const GITHUB_SERVER = {
  name: 'github',
  handlers: {
    pr: proposeGoal,
    pulls: ({ team: { state } }) => ({
      data: state.pulls,
      text:
        state.pulls.map((pull) => `${pull.goal}  ${pull.url}\n  ${pullText(pull)}`).join('\n') ||
        'No pull request is open.',
    }),
  },
  config: { github: (written, allows) => written && allowedGitHub(written, allows) },
  start(runtime) {
    const runners = [new IssueQuestions(runtime), new PullFollower(runtime)];
    return { run: () => Math.min(...runners.map((runner) => runner.run())) };
  },
  dispatch: { prepare: withIssue },
} satisfies FeatureServer;
