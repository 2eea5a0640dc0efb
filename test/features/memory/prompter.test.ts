import { expect, test } from 'vitest';
import { addEntry } from '../../../src/features/memory/server/files.ts';
import { MemoryPrompter, memoryOf, offerCorrection } from '../../../src/features/memory/server/memory.ts';
import { Secrets } from '../../../src/supervisor/secrets.ts';
import { Kernel, WRITER } from '../../kernel/driver.ts';
import { project } from '../../roster/project.ts';

/** `ann`, launched on a task and not yet told of it. */
function launched(task: string, files: Record<string, string>) {
  const { root, env, write } = project();
  const put = (name: string, text: string) => write(`.nexus/agent-memory/${name}`, text);
  for (const [name, text] of Object.entries(files)) put(name, text);
  const kernel = new Kernel();
  const team = Object.assign(kernel, {
    decide: kernel.do,
    context: (caller) => ({ caller }),
    project: { root },
    env,
    backup: { restore: () => undefined },
    secrets: new Secrets(),
  });
  kernel.dispatch('ann', { role: WRITER, task });
  memoryOf(team).reloadRules();
  const prompter = new MemoryPrompter(team as never, 'ann');
  kernel.launch('ann');
  const tools = () => prompter.along(() => kernel.do('toolsFinished', { agent: 'ann' }));
  const turn = () => prompter.choose().then(() => prompter.along(() => kernel.turn('ann')));
  return { kernel, team, prompter, put, tools, turn };
}

test('memory that a long task leaves no room for comes with the next hook, once', async () => {
  const { turn, tools } = launched('Count sheep. '.repeat(550), { 'lessons.md': `Sheep ${'hide. '.repeat(600)}` });
  expect(await turn()).not.toContain('hide');
  expect([tools(), tools()]).toEqual([expect.stringContaining('Sheep hide'), null]);
});

test('compaction in mid-turn brings back the task, the changed rules, the memory and the state note at once', async () => {
  const { kernel, prompter, put, turn, tools } = launched('Count sheep', {
    'rules.md': 'Be slow.',
    'lessons.md': 'Sheep hide.',
    'learned/errors.md': 'Sheep bite.',
  });
  await turn();
  kernel.read('ann');
  put('rules.md', 'Be quick.');
  expect([tools(), tools()]).toEqual([expect.stringContaining('Be quick.'), null]);
  kernel.do('noteState', { text: 'Found 41.' }, 'ann');
  const session = { id: 'ann', transcript: '' };
  const said = prompter.forgot(kernel.do('sessionStarted', { agent: 'ann', session, forgot: true }));
  expect(said).toMatch(/Count sheep.*Mail waits.*Be quick.*Sheep hide/s);
  expect(said).not.toMatch(/Found 41|Sheep bite/);
  expect(kernel.read('ann').text).toMatch(/Found 41.*Sheep bite/s);
});

test('what the operator had to tell one agent reaches no other until they accept it', async () => {
  const { kernel, team, turn } = launched('Count sheep', {});
  const offer = offerCorrection(team as never, 'Count sheep by legs, with token=hunter22.', 'sending t1 back');
  expect(await turn()).not.toMatch(/legs|`inbox`/);
  const [entry] = (await memoryOf(team).read()).entries;
  expect(offer).toContain(`memory accept ${entry.id}`);
  addEntry(memoryOf(team).files, { ...entry, name: null }, true);
  kernel.dispatch('bob', { role: WRITER });
  kernel.launch('bob');
  const later = new MemoryPrompter(team as never, 'bob');
  await later.choose();
  expect(later.along(() => kernel.turn('bob'))).toContain('Count sheep by legs, with token=[redacted]');
});
