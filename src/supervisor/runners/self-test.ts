import { appendFileSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as delay } from 'node:timers/promises';
import { versionOf } from '../../engines/choice.ts';
import type { Engine, SelfTest } from '../../engines/engine.ts';
import { approvalOf } from '../../kernel/index.ts';
import { OPERATOR } from '../../protocol/agent.ts';
import { messageOf } from '../../protocol/refusal.ts';
import { VERSION } from '../../protocol/version.ts';
import { ifPresent } from '../../system/files.ts';
import type { Team } from '../team.ts';

/** A launch waits for the engine's self-test only until the test has run for this long. */
const HOLD_MS = 4500;

/** `isOverdue` is set once an agent has started without waiting for the result. */
type Test = { awaited: Promise<unknown>; isOverdue: boolean; result?: SelfTest };

/** The self-tests started so far, by engine version. Null means that the test failed and must run again. */
const tests = new Map<string, Test | null>();

/**
 * Starts a self-test if this team has not used this engine version before. Returns a function that
 * says whether an agent may start. If the test failed, that function asks the operator.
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

  const report = (result: SelfTest): void => {
    const { verdict, faults, detail } = result;
    test.result = result;
    if (verdict !== 'broken') appendFileSync(record, `${fingerprint}\n`);
    if (faults.length === 0 || (verdict === 'broken' && !test.isOverdue)) return;
    const text = `${name} did not pass the self-test: ${faults.join('; ')}. ${detail} \`nexus-tui doctor\` repeats the test.`;
    team.decide('noteOnce', { to: OPERATOR, text });
  };
  const begin = (): Test => {
    const ended = engine
      .selfTest?.(program, team.project.root, env, team.project.teamId)
      .then(report)
      .catch((error) => console.error(`The self-test of ${name} failed to run: ${messageOf(error)}`));
    // If this version has failed before, wait for the result with no time limit.
    const limit = tests.has(name) ? [] : [delay(HOLD_MS, null, { ref: false })];
    return { awaited: Promise.race([ended, ...limit]), isOverdue: false };
  };
  const test = tests.get(name) ?? begin();
  tests.set(name, test);
  return async (agent) => {
    await test.awaited;
    test.isOverdue ||= !test.result;
    if (test.result?.verdict !== 'broken' || isSettled()) return true;
    // Test again at the next launch, since the operator may fix the cause.
    tests.set(name, null);
    team.decide('selfTestFailed', { agent, fingerprint, name, faults: test.result.faults });
    return false;
  };
}
