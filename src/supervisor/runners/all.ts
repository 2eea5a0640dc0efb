import { spawn } from 'node:child_process';
import { closeSync, copyFileSync, openSync, statSync, truncateSync, watch } from 'node:fs';
import { basename } from 'node:path';
import { openTasks, unread } from '../../kernel/index.ts';
import { OPERATOR } from '../../protocol/agent.ts';
import { messageOf } from '../../protocol/refusal.ts';
import type { Waiting } from '../../protocol/view.ts';
import { isNotable, notificationFor } from '../../protocol/view.ts';
import { maskedDescriptors } from '../../system/descriptors.ts';
import { readJsonFile } from '../../system/json-file.ts';
import { logFile } from '../../system/project.ts';
import { wantRestart } from '../../system/restart.ts';
import { watchOver } from '../../system/spawner.ts';
import { NotifyConfig, userConfigFile } from '../../system/user-config-file.ts';
import type { Runner } from '../feature.ts';
import { settlePreviews } from '../landing/try.ts';
import type { Runtime } from '../runtime.ts';
import { runShadowMind } from '../shadow-mind.ts';
import type { Team } from '../team.ts';
import { releaseSlots } from '../worktrees/release.ts';
import { runTryout } from '../worktrees/tryout.ts';
import { judgeWriteUps, lowerAgentPriority, runAgents } from './agents.ts';
import { runBus } from './bus.ts';
import { runClock, SleepWatch, StayAwake } from './clock.ts';
import { Delivery } from './delivery.ts';
import { lookForOverlap } from './overlap.ts';

/** Runs background work after each state change, without polling. Returns a stop function. */
export function startRunners(runtime: Runtime): () => void {
  const { team } = runtime;
  const delivery = new Delivery(runtime);
  const notify = notifier(runtime);
  const keepRunning = restarter(team);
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
    keepRunning();
    sleepWatch.run();
    const wait = Math.min(runClock(team), delivery.run(), ...runners.map(runFeature), lowerAgentPriority(runtime));
    if (Number.isFinite(wait)) later = setTimeout(run, wait);
    notify();
    saveCheckpoint();
  }

  function runFeature({ name, runner }: { name: string; runner: Runner }): number {
    try {
      const wait = runner.run();
      return typeof wait === 'number' ? wait : Infinity;
    } catch (error) {
      team.reportFault({ feature: name, error });
      return Infinity;
    }
  }

  /** A failed save is only logged, because the checkpoint can be rebuilt from the journal. */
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

    team.changed.add(() => {
      soon ??= setImmediate(run);
    }),
  ];
  run();
  return () => {
    for (const dispose of disposers) dispose();
    for (const runner of [...runners.map(({ runner }) => runner), sleepWatch, stayAwake]) runner.stop?.();
    clearImmediate(soon);
    clearTimeout(later);
  };
}

/** Has the supervisor restarted if it dies while work is open. */
function restarter(team: Team): () => void {
  let wasOpen: boolean | undefined;
  return () => {
    const isOpen = !team.state.down && openTasks(team.state).length > 0;
    if (isOpen !== wasOpen) wantRestart(team.project, isOpen);
    if (isOpen) watchOver({ project: team.project, env: team.env });
    wasOpen = isOpen;
  };
}

const MAX_BYTES = 1024 * 1024;

/** Rotates the log as it grows, since the supervisor may run for weeks. Returns a stop function. */
export function boundLog(state: string): () => void {
  const log = logFile(state);
  closeSync(openSync(log, 'a', 0o600));
  const watcher = watch(log, () => {
    try {
      if ((statSync(log, { throwIfNoEntry: false })?.size ?? 0) <= MAX_BYTES) return;
      // Copy and truncate, because this process keeps the log file open.
      copyFileSync(log, `${log}.1`);
      truncateSync(log);
    } catch (error) {
      // Stop watching first, or logging this error would trigger the watcher again.
      watcher.close();
      console.error(error);
    }
  });
  return () => watcher.close();
}

function notifier({ team, panes }: Runtime): () => void {
  const waiting = (): Waiting => ({
    decisions: team.state.decisions,
    notes: unread(team.state, OPERATOR).filter(isNotable),
  });
  const report = (fault: string): void => {
    console.error(fault);
    panes.notices.tell(fault);
  };
  const reportError = (error: unknown): void => report(`notifyCommand could not start: ${messageOf(error)}`);
  let known = waiting();

  return () => {
    const before = known;
    known = waiting();
    const call = notificationFor(basename(team.project.root), before, known);
    if (!call) return;
    try {
      const { notifyCommand } = readJsonFile(userConfigFile(team.env), NotifyConfig);
      if (!notifyCommand) return;
      // An agent wrote the text, so pass it in the environment and never in the shell command.
      spawn('/bin/sh', ['-c', notifyCommand], {
        cwd: team.project.root,
        env: { ...team.env, NEXUS_TITLE: call.title, NEXUS_TEXT: call.text },
        stdio: ['ignore', 'ignore', 'inherit', ...maskedDescriptors()],
        detached: true,
      })
        .once('error', reportError)
        .once('exit', (code) => code && report(`notifyCommand exited with ${code}.`))
        .unref();
    } catch (error) {
      reportError(error);
    }
  };
}
