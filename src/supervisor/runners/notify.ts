import { spawn } from 'node:child_process';
import { basename } from 'node:path';
import { unread } from '../../kernel/index.ts';
import { OPERATOR } from '../../protocol/agent.ts';
import { messageOf } from '../../protocol/refusal.ts';
import type { Waiting } from '../../protocol/view.ts';
import { callFor } from '../../protocol/view.ts';
import { maskedDescriptors } from '../../system/descriptors.ts';
import { readJsonFile } from '../../system/json-file.ts';
import { NotifyConfig, userConfigFile } from '../../system/user-config-file.ts';
import type { Runtime } from '../runtime.ts';

/** Gives the function that runs the user's `notifyCommand` if something has come to need them since its last call. */
export function notifier({ team, panes }: Runtime): () => void {
  const waiting = (): Waiting => ({ decisions: team.state.decisions, notes: unread(team.state, OPERATOR) });
  const report = (fault: string): void => {
    console.error(fault);
    panes.notices.tell(fault);
  };
  const reportError = (error: unknown): void => report(`notifyCommand could not start: ${messageOf(error)}`);
  let known = waiting();

  return () => {
    const before = known;
    known = waiting();
    const call = callFor(basename(team.project.root), before, known);
    if (!call) return;
    try {
      const { notifyCommand } = readJsonFile(userConfigFile(team.env), NotifyConfig);
      if (!notifyCommand) return;
      // An agent wrote the text, so it travels in the environment and is never part of the command.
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
