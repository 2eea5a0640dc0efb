import { agentNamed, openTaskOf } from '../../../kernel/index.ts';
import { Refusal } from '../../../protocol/refusal.ts';
import { shortCommit } from '../../../protocol/text.ts';
import type { Handlers } from '../../../supervisor/commands/handler.ts';
import { inCheckLine } from '../../../supervisor/worktrees/check.ts';
import { withFreshCheckout } from '../../../supervisor/worktrees/fresh.ts';
import { runCommand } from '../../../supervisor/worktrees/run.ts';

/**
 * The supervisor runs a job's command, as it runs a check. The agent chooses no part of the command line, since nobody
 * watches it and it reads the web. No result is cached, because the job wants the output and the time.
 */
export const TEST_COMMANDS: Handlers<'run-tests'> = {
  async 'run-tests'(runtime, _input, { caller, hungUp }) {
    const { team, jobs } = runtime;
    const task = openTaskOf(team.state, agentNamed(team.state, caller));
    const commit = task?.origin?.commit;
    if (!commit)
      throw new Refusal(
        'shared-folder',
        'The project has no git commit to test in a fresh checkout. Go on by reading.',
      );
    const command = team.decide('startTests', undefined, caller);
    const { passed, output, seconds, isReady } = await jobs.queue(`tests of ${task.id}`, (stopped) => {
      const purpose = { name: caller, task, signal: AbortSignal.any([stopped, hungUp]) };
      return withFreshCheckout(runtime, purpose, async (checkout) => {
        const { path, isReady } = await checkout.open(commit);
        const order = { ...purpose, kind: 'check', command, path } as const;
        return { ...(await inCheckLine(runtime, purpose, 'check', () => runCommand(runtime, order))), isReady };
      });
    });
    const outcome = `\`${command}\` ${passed ? 'passed' : 'failed'} on ${shortCommit(commit)} in ${seconds.toFixed(1)} s`;
    return {
      data: { passed, seconds },
      text: `${outcome}${isReady ? '' : ", without the project's setup"}.\n\n${team.secrets.scrub(output)}`,
    };
  },
};
