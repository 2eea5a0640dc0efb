import type { Decision } from '../../protocol/decision.ts';
import { Refusal } from '../../protocol/refusal.ts';
import { plain } from '../../protocol/text.ts';
import { isLive, runLine } from '../../protocol/worktree.ts';
import { failureOf } from '../worktrees/ready.ts';
import { TRYOUT } from '../worktrees/tryout.ts';
import type { Handlers } from './handler.ts';
import { requireValidConfig } from './project.ts';

export const TRYOUT_COMMANDS: Handlers<'tryout'> = {
  async tryout({ team, runs }, _input, { hungUp, progress }) {
    requireValidConfig(team);
    const { setup, check } = team.settings.config;
    if (!setup && !check)
      throw new Refusal('no-check', 'There is nothing to try. Run `nexus-tui init --setup CMD --check CMD`.');
    const told = new Set(runs.all.filter((run) => !isLive(run)).map(stepOf));
    const outcomes: { passed: boolean; text: string }[] = [];
    const dispose = team.entries.add((entry) => entry.type === 'tryout.ended' && outcomes.push(entry));
    team.decide('askTryout', null);
    const outcome = await team.until(() => {
      const own = runs.all.filter((run) => run.name.endsWith(`:${TRYOUT}`));
      for (const run of own.filter((run) => !told.has(stepOf(run)))) {
        told.add(stepOf(run));
        progress?.(plain(runLine(run)));
      }
      // Whoever is to answer about a failed setup is waiting for this command to end.
      const [failure] = own.flatMap((run) => failureOf(team, run) ?? []);
      return outcomes[0] ?? (failure && { passed: false, text: failureText(failure) });
    }, hungUp);
    dispose();
    if (!outcome?.passed) throw new Refusal('tryout-failed', outcome?.text ?? 'The tryout goes on.');
    return { data: { passed: true }, text: outcome.text };
  },
};

function failureText({ id, text, detail }: Decision): string {
  const remedy = `\`nexus-tui answer ${id} retry\` runs it again, and \`nexus-tui init --setup CMD\` sets another.`;
  return [text, detail, remedy].filter(Boolean).join('\n\n');
}

function stepOf({ id, state }: { id: number; state: string }): string {
  return `${id} ${state}`;
}
