import { paragraphs, requireLandable } from '../../kernel/index.ts';
import type { Answer, Data } from '../../protocol/answers.ts';
import type { Input } from '../../protocol/commands.ts';
import { type HeldFile, heldLines } from '../../protocol/held.ts';
import type { Task } from '../../protocol/task.ts';
import { shortCommit } from '../../protocol/text.ts';
import { lookUpTask } from '../archive.ts';
import type { Caller } from '../commands/handler.ts';
import { requireValidConfig } from '../commands/project.ts';
import type { Runtime } from '../runtime.ts';
import { screenText } from '../screening/screen.ts';
import { oneAtATime } from './build.ts';
import { type Landing, moveBranchTo, recordLanding } from './move.ts';
import { planLanding, requireNoConflict, requireShown, requireSomething, seriesFor } from './plan.ts';
import { requireNoEdits } from './previews.ts';

export function landGoal(runtime: Runtime, input: Input<'land'>, caller: Caller): Promise<Answer<Data['land']>> {
  const { team } = runtime;
  const { id, method = team.settings.config.landMethod, message, unchecked = false } = input;
  return oneAtATime(runtime, caller, async (control) => {
    const goal = await landableGoal(runtime, id);
    let held: HeldFile[] = [];
    let others: string[] = [];
    const landing: Landing = {
      command: 'land',
      goal,
      unchecked,
      trusted: passedCommit(goal),
      async plan(branch, head) {
        const plan = await planLanding(team, goal, head);
        requireShown(goal, plan, input.plan);
        requireNoConflict(goal, plan, branch);
        const series = await seriesFor(team, goal, plan, method, message);
        requireSomething(goal, plan, series);
        held = plan.held;
        return { series, snapshot: plan.snapshot };
      },
      confirm: () => requireNoEdits(runtime, id),
      async record(move) {
        others = await recordLanding(team, goal, move);
      },
    };
    const { branch, head, commit, remarks } = await moveBranchTo(runtime, landing, control);
    const also = others.length > 0 ? `, and with it ${others.join(', ')},` : '';
    const outcome =
      commit === head
        ? `${branch} already has the work of ${id}, so no commit was made.`
        : `Landed ${id}${also} on ${branch} as ${shortCommit(commit)}.`;
    const isRedacted = message !== undefined && (await screenText(team, message)) !== message;
    const said = [outcome, ...remarks, ...(isRedacted ? ['A secret in your message was redacted.'] : [])];
    return { data: { id, commit }, text: paragraphs(said.join(' '), leftOutText(held)) };
  });
}

export async function landableGoal(runtime: Runtime, id: string): Promise<Task> {
  const { team } = runtime;
  requireLandable(await lookUpTask(team, id));
  requireValidConfig(team);
  await requireNoEdits(runtime, id);
  return lookUpTask(team, id);
}

/** The goal's commit, if its files need no further check. */
export function passedCommit({ commit, verification }: Task): string | null {
  return verification === 'passed' ? commit : null;
}

export function leftOutText(held: HeldFile[]): string {
  return held.length > 0 ? ['Left out:', ...heldLines(held).map((line) => `- ${line}`)].join('\n') : '';
}
