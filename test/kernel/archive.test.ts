import { expect, test } from 'vitest';
import { Config } from '../../src/protocol/config.ts';
import { BOSS, Kernel, WRITER } from './driver.ts';

function land(kernel: Kernel, name: string, input = {}) {
  const id = kernel.begin(name, { role: WRITER, ...input });
  kernel.finish(name);
  kernel.exit(name);
  kernel.do('landed', { task: id, commit: `landed-${id}` });
  return id;
}

test("a new agent with an archived one's name does not carry on from its reverted goal", () => {
  const kernel = new Kernel();
  for (let number = 0; number < 22; number++) land(kernel, `w${number}`);
  const [{ record }] = kernel.entries('task.archived');
  const footing = { origin: kernel.origin, base: 'revert', commit: 'again', conflicts: [] };
  kernel.do('unlanded', { goal: record, within: [], footing }, 'operator');
  expect(kernel.task(kernel.dispatch('w0', { role: WRITER }))).toMatchObject({ agent: record.agent, dependsOn: [] });
});

test.each([
  { failing: [], before: 'landing', after: [{ subject: { type: 'landing' }, task: 't1', agent: null }] },
  { failing: ['make'], before: 'waiver', after: [] },
])("a member's $before when its name passes to a new agent", ({ failing, before, after }) => {
  const members = (role: string) => Config.parse({ members: { api: { role, charter: 'Keep the API.' } } }).members;
  const kernel = new Kernel({ check: 'make', members: members(WRITER) });
  kernel.do('dispatch', { task: 'Work', to: 'api', origin: kernel.origin }, 'operator');
  kernel.start('api');
  while (kernel.submit('api', { failing }).state === 'running') kernel.turn('api');
  kernel.exit('api');
  expect(kernel.decision(before)?.task).toBe('t1');
  kernel.config = { ...kernel.config, members: members(BOSS) };
  kernel.do('configured', null);
  expect(kernel.agent('api').role).toBe(BOSS);
  expect(kernel.state.decisions).toMatchObject(after);
});

test("the approval of a config's command outlasts a task that named the same", () => {
  const kernel = new Kernel({ dev: 'make dev' });
  land(kernel, 'first', { check: 'make dev' });
  land(kernel, 'second', { check: 'make once' });
  for (let number = 0; number < 10; number++) land(kernel, `w${number}`);
  expect(kernel.state.approvals).toEqual([{ text: 'make dev', approved: true }]);
});
