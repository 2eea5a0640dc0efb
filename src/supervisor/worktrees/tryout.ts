import { resolveCommit } from '../../git/history.ts';
import { approvalOf } from '../../kernel/index.ts';
import { messageOf } from '../../protocol/refusal.ts';
import { shortCommit } from '../../protocol/text.ts';
import { dispatchedFrom } from '../environment/environment.ts';
import { dropRecordings } from '../proof/recording.ts';
import type { Runtime } from '../runtime.ts';
import { checkCommit } from './check.ts';
import { offerRegistries } from './confinement.ts';
import { withFreshCheckout } from './fresh.ts';
import { dropPrepared } from './prepared.ts';
import { TRYOUT } from './run.ts';

/** Tries the setup and check commands on HEAD, to find a broken one before any model is called. */
export function runTryout(runtime: Runtime): void {
  const { team, jobs } = runtime;
  if (!team.state.worktrees.tryout) return;
  jobs.start([TRYOUT], async (signal) => {
    const env = dispatchedFrom(team, { environment: team.state.worktrees.tryoutEnvironment });
    const outcome = await tryOut(runtime, signal).catch((error) => ({
      passed: false,
      text: `The setup and the check could not be tried: ${messageOf(error)}`,
    }));
    if (signal.aborted) return;
    if (team.state.autonomy === 'sandbox') offerRegistries(team, env);
    team.decide('endTryout', outcome);
  });
}

async function tryOut(runtime: Runtime, signal: AbortSignal): Promise<{ passed: boolean; text: string }> {
  const { team, runs } = runtime;
  const purpose = { name: TRYOUT, environment: team.state.worktrees.tryoutEnvironment, signal };
  const commit = await resolveCommit(team.checkout(), 'HEAD');
  if (!commit)
    return {
      passed: true,
      text: 'The project has no git commit, so agents get no worktrees, and there is nothing to try or set up.',
    };
  await dropPrepared(team.project);
  await dropRecordings(team.project);
  const configured = (): string | undefined => team.hiddenConfig.check;
  await runs.wait('check', purpose, 'for your approval', () => {
    const command = configured();
    return !command || approvalOf(team.state, command) !== undefined;
  });
  const command = configured();
  const where = `in a fresh checkout of ${shortCommit(commit)}`;
  if (!command || !approvalOf(team.state, command)) {
    const passed = await withFreshCheckout(runtime, purpose, async (checkout) => (await checkout.open(commit)).isReady);
    return {
      passed,
      text: `The setup ${passed ? 'works' : 'was not run'} ${where}. There is no approved check to try.`,
    };
  }
  const { passed, flaky, unprepared, output } = await checkCommit(runtime, { ...purpose, commit, command });
  if (!unprepared) team.decide('baseChecked', { commit, command, passed });
  const without = unprepared ? ', without the setup' : '';
  if (!passed)
    return {
      passed,
      text: `\`${command}\` fails ${where}${without}, and a goal must pass it. If it lacks an ignored file of yours, list the file in .worktreeinclude. If it lacks something that you installed or built, give the command for that to \`init --setup\`. \`nexus-tui tryout\` tries again.\n\n${output}`,
    };
  const unsteady = flaky ? `, but only at its second run. The first run printed:\n\n${output}` : '.';
  return { passed, text: `\`${command}\` passes ${where}${without}${unsteady}` };
}
