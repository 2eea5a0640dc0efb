import { appendFileSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as delay } from 'node:timers/promises';
import type { Engine, SelfTest } from '../../engines/engine.ts';
import { versionOf } from '../../engines/install.ts';
import { approvalOf } from '../../kernel/decisions/open.ts';
import { OPERATOR } from '../../protocol/agent.ts';
import { messageOf } from '../../protocol/refusal.ts';
import { VERSION } from '../../protocol/version.ts';
import { ifPresent } from '../../system/files.ts';
import type { Team } from '../team.ts';

/** No launch waits longer than this, counted from the start of the test. */
const HOLD_MS = 4500;

/** Those that this supervisor has begun, by version. `ended` has the result once there is one. */
const tests = new Map<string, { overdue: Promise<unknown>; ended?: SelfTest }>();

/**
 * Tests a version of an engine that is new to this team, while the agent's worktree is made ready. The function that it
 * returns says whether the agent may start, and asks the operator if not.
 */
export function beginSelfTest(
  team: Team,
  engine: Engine,
  program: string,
  env: Record<string, string>,
): (agent: string) => Promise<boolean> {
  const name = `${engine.title} ${versionOf(engine, program)}`;
  const fingerprint = `${name} with nexus-tui ${VERSION}`;
  const record = join(team.project.state, 'self-tested');
  const isSettled = (): boolean =>
    approvalOf(team.state, fingerprint) === true ||
    (ifPresent(() => readFileSync(record, 'utf8')) ?? '').split('\n').includes(fingerprint);
  if (!engine.selfTest || team.env.NEXUS_SELF_TEST === 'off' || isSettled()) return async () => true;

  if (!tests.has(name)) {
    const ended = engine.selfTest(program, team.project.root, env, team.project.teamId).then((result) => {
      test.ended = result;
      const { verdict, faults, detail } = result;
      if (verdict === 'broken' && Date.now() < deadline) return;
      if (verdict !== 'broken') appendFileSync(record, `${fingerprint}\n`);
      if (faults.length === 0) return;
      const text = `${name} did not pass the self-test: ${faults.join('; ')}. ${detail} \`nexus-tui doctor\` repeats the test.`;
      team.decide('noteOnce', { to: OPERATOR, text });
    });
    const logged = ended.catch((error) => console.error(`The self-test of ${name} failed to run: ${messageOf(error)}`));
    const deadline = Date.now() + HOLD_MS;
    const test: { overdue: Promise<unknown>; ended?: SelfTest } = {
      overdue: Promise.race([logged, delay(HOLD_MS, null, { ref: false })]),
    };
    tests.set(name, test);
  }
  const test = tests.get(name);
  return async (agent) => {
    await test?.overdue;
    if (test?.ended?.verdict !== 'broken' || isSettled()) return true;
    // The operator may mend the cause, so the next launch tests again.
    tests.delete(name);
    team.decide('selfTestFailed', { agent, fingerprint, name, faults: test.ended.faults });
    return false;
  };
}
