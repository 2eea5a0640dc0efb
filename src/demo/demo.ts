import { mkdtempSync, realpathSync, rmSync } from 'node:fs';
import { constants, tmpdir } from 'node:os';
import { join } from 'node:path';
import { down } from '../client/down.ts';
import { ENGINES } from '../engines/all.ts';
import { findProgram } from '../engines/choice.ts';
import { startModel } from '../engines/scripted/model.ts';
import type { Environment, Project } from '../system/project.ts';
import { openDashboard } from '../ui/dashboard.tsx';
import { guideViewer } from './guide.ts';
import { perform } from './parts.ts';
import { carriedOver, prepareSample } from './sample.ts';
import { type Pace, Story } from './story.ts';

/** A pace slow enough to read along. The demo then lasts about two minutes. */
const WATCHABLE: Pace = { wordMs: 30, beatMs: 900, graceMs: 9000 };
const FAST: Pace = { wordMs: 0, beatMs: 0, graceMs: 0 };

const SIGNALS = ['SIGINT', 'SIGTERM', 'SIGHUP', 'SIGQUIT'] as const;

/** Plays the demo in a temporary folder until the viewer quits, then deletes everything that it made. */
export async function playDemo({ env: own, fast }: { env: Environment; fast: boolean }): Promise<void> {
  await findProgram(ENGINES.claude, carriedOver(own));
  const story = new Story(fast ? FAST : WATCHABLE);
  const model = await startModel({
    wordMs: story.pace.wordMs,
    onStranger: (puppet) => story.run(perform(puppet, story)),
  });
  const release = holdExit(() => story.end());
  let top: string | undefined;
  let project: Project | null = null;
  try {
    top = realpathSync(mkdtempSync(join(tmpdir(), 'nexus-demo-')));
    const sample = await prepareSample(top, model.url, own);
    project = sample.project;
    if (!story.ended.aborted) await openDashboard({ ...sample, guide: (ui) => guideViewer(ui, story) });
  } finally {
    story.end();
    await Promise.all([down(project, {}), model.close()]);
    if (top) rmSync(top, { recursive: true, force: true, maxRetries: 3 });
    release();
  }
  story.throwIfBroken();
}

/** Makes signals call `leave` instead of killing the process before clean-up. Returns a function that undoes this. */
function holdExit(leave: () => void): () => void {
  const onSignal = (signal: (typeof SIGNALS)[number]): void => {
    process.exitCode = 128 + constants.signals[signal];
    leave();
  };
  for (const signal of SIGNALS) process.on(signal, onSignal);
  // Leave the demo on a write error, which means that the terminal has hung up.
  process.stdout.on('error', leave);
  return () => {
    for (const signal of SIGNALS) process.off(signal, onSignal);
  };
}
