import { paragraphs } from '../../kernel/prose.ts';
import { requireLandable } from '../../kernel/tasks/ending.ts';
import type { Answer, Data } from '../../protocol/answers.ts';
import type { Input } from '../../protocol/commands.ts';
import { type HeldFile, heldLines } from '../../protocol/held.ts';
import { Refusal } from '../../protocol/refusal.ts';
import type { Task } from '../../protocol/task.ts';
import { shortCommit } from '../../protocol/text.ts';
import { lookUpTask } from '../archive.ts';
import type { Caller } from '../commands/handler.ts';
import { requireValidConfig } from '../commands/project.ts';
import type { Runtime } from '../runtime.ts';
import { screenText } from '../screening/screen.ts';
import { oneAtATime } from './build.ts';
import { type Landing, moveBranchTo, recordLanding } from './move.ts';
import { planLanding, requireNoConflict, requireSomething, seriesFor } from './plan.ts';
import { requireNoEdits } from './previews.ts';

export function landGoal(runtime: Runtime, input: Input<'land'>, caller: Caller): Promise<Answer<Data['land']>> {
  const { team } = runtime;
  const { id, method = team.settings.config.landMethod, message, unchecked = false } = input;
  return oneAtATime(runtime, caller, async (control) => {
    const goal = await goalAsShown(runtime, input);
    let held: HeldFile[] = [];
    let others: string[] = [];
    const landing: Landing = {
      command: 'land',
      goal,
      unchecked,
      trusted: passedCommit(goal),
      async plan(branch, head) {
        const plan = await planLanding(team, goal, head);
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

/** A goal that can be landed, and that is still at the commit that the operator was shown, if they name one. */
export async function goalAsShown(runtime: Runtime, { id, commit }: { id: string; commit?: string }): Promise<Task> {
  const { team } = runtime;
  requireLandable(await lookUpTask(team, id));
  requireValidConfig(team);
  await requireNoEdits(runtime, id);
  const goal = await lookUpTask(team, id);
  if (!requireLandable(goal).commit.startsWith(commit ?? ''))
    throw new Refusal(`${id} has changed since ${shortCommit(commit ?? '')}. Look at it again with \`landing ${id}\`.`);
  return goal;
}

/** The goal's commit, if its files need no further check. */
export function passedCommit({ commit, verification }: Task): string | null {
  return verification === 'passed' ? commit : null;
}

export function leftOutText(held: HeldFile[]): string {
  return held.length > 0 ? ['Left out:', ...heldLines(held).map((line) => `- ${line}`)].join('\n') : '';
}
