import { OPERATOR } from '../../protocol/agent.ts';
import { IssueQuestions } from '../github/questions.ts';
import { hiringRunner } from '../hiring/runner.ts';
import { settlePreviews } from '../landing/previews.ts';
import { signalBus } from '../memory/signal-bus.ts';
import { DocketRunner } from '../proposals/runner.ts';
import type { Runtime } from '../runtime.ts';
import { runShadowMind } from '../shadow/runner.ts';
import { releaseSlots } from '../worktrees/release.ts';
import { runTryout } from '../worktrees/tryout.ts';
import { runAgents } from './agents.ts';
import { runBus } from './bus.ts';
import { runClock } from './clock.ts';
import { lowerCrowd } from './crowd.ts';
import { Delivery } from './delivery.ts';
import { ledgerKeeper } from './ledger.ts';
import { boundLog } from './log.ts';
import { notifier } from './notify.ts';
import { lookForOverlap } from './overlap.ts';
import { SleepWatch, StayAwake } from './sleep.ts';
import { judgeWriteUps } from './specialists.ts';

/** Compares the state with the world after every change. An idle team sets no timer. Gives the function that stops it. */
export function startRunners(runtime: Runtime): () => void {
  const { team } = runtime;
  const delivery = new Delivery(runtime);
  const docket = new DocketRunner(runtime);
  const notify = notifier(runtime);
  const questions = new IssueQuestions(runtime);
  const runHiring = hiringRunner(runtime);
  const saveSignals = signalBus(team);
  const sleepWatch = new SleepWatch(team);
  const stayAwake = new StayAwake(runtime);
  let soon: NodeJS.Immediate | undefined;
  let later: NodeJS.Timeout | undefined;
  const keepLedger = ledgerKeeper(team);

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
    runHiring();
    stayAwake.run();
    sleepWatch.run();
    const wait = Math.min(
      runClock(team),
      docket.run(),
      delivery.run(),
      runtime.lines.run(),
      questions.run(),
      lowerCrowd(runtime),
    );
    if (Number.isFinite(wait)) later = setTimeout(run, wait);
    saveSignals();
    notify();
    saveCopies();
  }

  /** Both are rebuilt from the journal, so a failure to write them is logged and stops nothing. */
  function saveCopies(): void {
    try {
      team.saveCheckpoint('if due');
      keepLedger();
    } catch (error) {
      console.error(error);
    }
  }

  const disposers = [
    team.backup.start((text) => team.decide('noteOnce', { to: OPERATOR, text })),
    runBus(team),
    boundLog(team.project.state),
    runShadowMind(runtime),
    () => runtime.lines.close(),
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
