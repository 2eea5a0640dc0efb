import type { Change } from '../change.ts';
import { openDecision } from './open.ts';

/** An agent changed engine settings in the worktree where `agent` is to start. */
export function settingsChanged(
  change: Change,
  input: { agent: string; fingerprint: string; files: string[]; diff: string },
): void {
  openDecision(change, {
    subject: { type: 'settings', fingerprint: input.fingerprint },
    agent: input.agent,
    text: `Start ${input.agent} although an agent has changed ${input.files.join(', ')} in its worktree? Such files can run commands and grant permissions unasked.`,
    detail: input.diff,
  });
}

/** A role's file sets hooks, MCP servers or a permission mode, or with no `file` the config gives a member its folders. */
export function powersClaimed(
  change: Change,
  input: { agent: string; fingerprint: string; file: string | null; powers: string },
): void {
  openDecision(change, {
    subject: { type: 'settings', fingerprint: input.fingerprint },
    agent: input.agent,
    text: input.file
      ? `Start ${input.agent} with the settings in ${input.file}? They can run commands and grant permissions unasked. You are asked again if they change.`
      : `Let ${input.agent} work in the folders that .nexus/config.json gives it? It edits them in place, with no worktree and no landing. You are asked again if they change.`,
    detail: input.powers,
  });
}

/** `name` is an engine with its version. */
export function selfTestFailed(
  change: Change,
  input: { agent: string; fingerprint: string; name: string; faults: string[] },
): void {
  if (change.agent(input.agent).stopped !== null) return;
  openDecision(change, {
    subject: { type: 'settings', fingerprint: input.fingerprint },
    agent: input.agent,
    text: `${input.name} did not pass the self-test: ${input.faults.join('; ')}. Start ${input.agent} anyway?`,
    detail:
      'The test called no real model. Update nexus-tui, go back to the version that you had, or undo a recent change of settings or policy. `nexus-tui doctor` repeats the test. "yes" holds for every agent on this version.',
  });
}
