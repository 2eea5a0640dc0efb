import { resolveCommit } from '../../../git/history.ts';
import { approvalOf } from '../../../kernel/index.ts';
import type { Origin } from '../../../protocol/task.ts';
import { headline } from '../../../protocol/text.ts';
import { originFor } from '../../../supervisor/runners/workspace.ts';
import type { Runtime } from '../../../supervisor/runtime.ts';
import type { Team } from '../../../supervisor/team.ts';
import { checkCommit } from '../../../supervisor/worktrees/check.ts';
import { askCi } from '../../../supervisor/worktrees/run.ts';
import type { Health } from '../records/conditions.ts';

/** The lane of whatever looks at the health, so that an older look never reports after a newer. */
export const HEALTH_LANE = 'health of main';

/** Enough to tell whether a proposal would mend the failure. */
const OUTPUT_LENGTH = 1500;

export function healthCommand(team: Team): string | undefined {
  const { gatekeeper, check } = team.hiddenConfig;
  return gatekeeper.ci ?? check;
}

/** Finds how the operator's branch fares and tells the kernel. Gives where the operator stood. */
export async function lookAtHealth(runtime: Runtime, signal: AbortSignal): Promise<Origin | null> {
  const { team } = runtime;
  const origin = await originFor(team);
  team.decide('healthSeen', await healthAt(runtime, origin?.commit ?? null, signal));
  return origin;
}

/** A failure is not cached, so a red check is run again only once the commit or the command is another. */
export async function lookForRecovery(runtime: Runtime, signal: AbortSignal): Promise<void> {
  const { team } = runtime;
  team.reloadConfig();
  const { commit, note } = team.state.docket.health;
  const isSameCheck = !team.settings.config.gatekeeper.ci && note.startsWith(nameOf(healthCommand(team) ?? ''));
  if (!isSameCheck || commit !== (await resolveCommit(team.checkout(), 'HEAD'))) await lookAtHealth(runtime, signal);
}

function nameOf(command: string): string {
  return `\`${headline(command, 200)}\``;
}

async function healthAt(runtime: Runtime, commit: string | null, signal: AbortSignal): Promise<Health> {
  const { team } = runtime;
  const { gatekeeper } = team.settings.config;
  const command = healthCommand(team);
  const unknown = (note: string): Health => ({ state: 'unknown', commit, note, output: '' });
  if (!command) return unknown('the config has neither a check nor gatekeeper.ci');
  const named = nameOf(command);
  if (!approvalOf(team.state, command)) return unknown(`${named} is not approved`);
  const result = gatekeeper.ci
    ? await askCi(team, gatekeeper.ci, signal)
    : commit && (await checkCommit(runtime, { commit, command, name: 'main', signal }));
  if (!result) return unknown('there is no commit to check');
  if (result.passed) return { state: 'green', commit, note: `${named} passes`, output: '' };
  if ('unprepared' in result) return unknown('the setup failed, so the check says nothing');
  const output = result.output.trim().slice(-OUTPUT_LENGTH);
  return { state: 'red', commit, note: `${named} fails`, output };
}
