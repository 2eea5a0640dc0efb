import { OPERATOR } from '../../protocol/agent.ts';
import type { Runner } from '../feature.ts';
import { settlePreviews } from '../landing/previews.ts';
import type { Runtime } from '../runtime.ts';
import { runShadowMind } from '../shadow/runner.ts';
import { releaseSlots } from '../worktrees/release.ts';
import { runTryout } from '../worktrees/tryout.ts';
import { runAgents } from './agents.ts';
import { runBus } from './bus.ts';
import { runClock } from './clock.ts';
import { lowerCrowd } from './crowd.ts';
import { Delivery } from './delivery.ts';
import { boundLog } from './log.ts';
import { notifier } from './notify.ts';
import { lookForOverlap } from './overlap.ts';
import { SleepWatch, StayAwake } from './sleep.ts';
import { judgeWriteUps } from './specialists.ts';

/** Compares the state with the world after every change. An idle team sets no timer. Gives the function that stops it. */
export function startRunners(runtime: Runtime): () => void {
  const { team } = runtime;
  const delivery = new Delivery(runtime);
  const notify = notifier(runtime);
  const sleepWatch = new SleepWatch(team);
  const stayAwake = new StayAwake(runtime);
  const runners = team.features.flatMap(({ name, start }) => (start ? { name, runner: start(runtime) } : []));
  let soon: NodeJS.Immediate | undefined;
  let later: NodeJS.Timeout | undefined;

  function run(): void {
    soon = undefined;
    clearTimeout(later);
    team.backup.restore();
    releaseSlots(runtime);
    runTryout(runtime);
    runAgents(runtime);
    settlePreviews(runtime);
    lookForOverlap(runtime);
    judgeWriteUps(team);
    stayAwake.run();
    sleepWatch.run();
    const wait = Math.min(runClock(team), delivery.run(), ...runners.map(runFeature), lowerCrowd(runtime));
    if (Number.isFinite(wait)) later = setTimeout(run, wait);
    notify();
    saveCheckpoint();
  }

  function runFeature({ name, runner }: { name: string; runner: Runner }): number {
    try {
      const wait = runner.run();
      return typeof wait === 'number' ? wait : Number.POSITIVE_INFINITY;
    } catch (error) {
      team.reportFault({ feature: name, error });
      return Number.POSITIVE_INFINITY;
    }
  }

  /** It is rebuilt from the journal, so a failure to write it is logged and stops nothing. */
  function saveCheckpoint(): void {
    try {
      team.saveCheckpoint('if due');
    } catch (error) {
      console.error(error);
    }
  }

  const disposers = [
    team.backup.start((text) => team.decide('noteOnce', { to: OPERATOR, text })),
    runBus(team),
    boundLog(team.project.state),
    runShadowMind(runtime),
    ...runners.map(
      ({ runner }) =>
        () =>
          runner.stop?.(),
    ),
    () => sleepWatch.stop(),
    () => stayAwake.stop(),
    team.changed.add(() => {
      soon ??= setImmediate(run);
    }),
  ];
  run();
  return () => {
    for (const dispose of disposers) dispose();
    clearImmediate(soon);
    clearTimeout(later);
  };
}
