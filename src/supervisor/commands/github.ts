import { readQuick } from '../../kernel/goals/modes.ts';
import type { Dispatch } from '../../kernel/tasks/dispatch.ts';
import { taskWithId } from '../../kernel/tasks/queries.ts';
import { OPERATOR } from '../../protocol/agent.ts';
import { Refusal } from '../../protocol/refusal.ts';
import { openIssue, readIssue, requireGitHub } from '../github/issues.ts';
import { proposeGoal } from '../github/pull-request.ts';
import { screenText } from '../screening/screen.ts';
import type { Team } from '../team.ts';
import type { Handlers } from './handler.ts';

export const GITHUB_COMMANDS: Handlers<'pr'> = { pr: proposeGoal };

/** A dispatch with the issue that it names, or with a new one where it or the config asks for that. */
export async function withIssue(
  team: Team,
  given: Omit<Dispatch, 'task'> & { task?: string },
  caller: string,
): Promise<Dispatch> {
  const { config } = team.settings;
  const { task, issue } = given;
  if (issue !== undefined && issue !== 'none') requireGitHub(config);
  if (issue !== undefined && /\d/.test(issue)) {
    const found = await readIssue(team.checkout(), Number(issue.replace('#', '')));
    const { text, mode = given.mode } = readQuick(task ?? '');
    return { ...given, mode, task: `${found.task}\n\n${text}`.trim(), link: found.issue, quotations: found.quotations };
  }
  if (task === undefined) throw new Refusal('Give the goal as text, or the number of an issue with --issue.');
  const order = { ...given, task };
  if (issue === 'none' || caller !== OPERATOR || !(issue === 'new' || config.github?.openIssues)) return order;
  // An issue cannot be taken back, so a goal that would be refused must not open one.
  const { state, value: id } = team.rehearse('dispatch', order, caller);
  if (issue === undefined && taskWithId(state, id).issue) return order;
  return { ...order, link: await openIssue(team.checkout(), await screenText(team, readQuick(task).text)) };
}
