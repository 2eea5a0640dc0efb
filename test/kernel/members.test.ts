import { expect, test } from 'vitest';
import { Config } from '../../src/protocol/config.ts';
import { naming, refusal } from '../refusal.ts';
import { BOSS, Kernel, WRITER } from './driver.ts';

const MEMBERS = {
  chief: { role: BOSS, charter: 'Lead.' },
  api: { role: WRITER, charter: 'Keep the API.', folder: '../api', check: 'make api' },
  web: { role: WRITER, charter: 'Keep the site.', folder: '../web' },
};

function mustered() {
  const kernel = new Kernel({ check: 'make', members: MEMBERS } as never);
  const give = (to: string, caller = 'chief') =>
    kernel.do('dispatch', { task: 'Work', to, origin: kernel.origin }, caller);
  give('chief', 'operator');
  return { kernel, give, brief: kernel.start('chief') };
}

test('members wait with no process, outside broadcasts, and a planner is told of them', () => {
  const { kernel, brief } = mustered();
  expect(kernel.status('api')).toEqual({ state: 'idle', note: naming('process') });
  expect(brief).toMatch(/api.*elite-engineer.*\.\.\/api.*Keep the API\./);
  expect(kernel.send('chief', 'all', 'Hello').bounce).toMatch(/no other agent/i);
  kernel.send('chief', 'web', 'Hello');
  expect(kernel.status('web').state).toBe('starting');
});

test("members in their own folders work at once, each held to its own check and not the project's", () => {
  const { kernel, give } = mustered();
  const [api, web] = [give('api'), give('web')];
  expect(kernel.states()).toEqual(['running', 'running', 'running']);
  expect(kernel.decision('command')?.text).toContain('make api');
  kernel.answer('command', 'yes');
  for (const name of ['api', 'web']) kernel.start(name);
  expect(kernel.submit('api', { failing: ['make api'] })).toMatchObject({ id: api, state: 'running', origin: null });
  expect(kernel.submit('web', { failing: ['make'] })).toMatchObject({
    id: web,
    state: 'done',
    verification: 'unverified',
  });
  expect(kernel.agent('web')).toMatchObject({ stopped: null, parent: null, restart: { fresh: false } });
});

test('a cancelled task ends its turn at once, and it is not told to carry on', () => {
  const { kernel, give } = mustered();
  const id = give('web');
  kernel.start('web');
  kernel.send('chief', 'web', 'How far?', { type: 'question' });
  kernel.read('web');
  kernel.do('note', { to: 'web', text: 'Carry on.' });
  kernel.cancel(id, 'chief');
  expect(kernel.agent('web').restart?.now).toBe(true);
  expect(kernel.mailTo('chief').join()).toMatch(/not wait/);
  kernel.exit('web');
  expect([kernel.status('web').state, kernel.agent('web').restart]).toEqual(['idle', null]);
});

test("a failed task in a member's folder is tried again by that member, and never in the operator's checkout", () => {
  const { kernel, give } = mustered();
  const id = give('web');
  kernel.start('web');
  kernel.do('giveUp', { reason: 'Stuck' }, 'web');
  expect(kernel.mailTo('chief').join()).toContain(`\`reassign ${id}\``);
  expect(() => kernel.do('reassign', { id, role: 'go-expert' }, 'chief')).toThrow(refusal('conflicting-options'));
  const again = kernel.do('reassign', { id }, 'operator');
  expect([kernel.task(again), kernel.agent('web')]).toMatchObject([
    { agent: 'web', site: '../web' },
    { parent: 'chief' },
  ]);
});

test('a killed member stays stopped until the team next comes up', () => {
  const { kernel } = mustered();
  kernel.kill('web');
  kernel.do('setDown', { down: false });
  expect(kernel.status('web').state).toBe('stopped');
  for (const down of [true, false]) kernel.do('setDown', { down });
  expect(kernel.status('web').state).toBe('idle');
});

test('a member whose entry changes finishes its task first, and is then made afresh', () => {
  const { kernel, give } = mustered();
  give('web');
  kernel.start('web');
  kernel.config = Config.parse({ members: { chief: MEMBERS.chief, web: { ...MEMBERS.web, folder: '../site' } } });
  kernel.do('configured', null);
  expect([kernel.status('api').state, kernel.agent('web').member]).toEqual(['stopped', { folder: '../web' }]);
  kernel.submit('web');
  kernel.exit('web');
  expect(kernel.agent('web')).toMatchObject({ member: { folder: '../site' }, stopped: null, session: null });
});

test.each([
  [{ all: MEMBERS.web }, /"message": ".*name/],
  [{ '../x': MEMBERS.web }, /"message": ".*name/],
  [{ web: { role: WRITER, charter: 'x', check: 'make' } }, /"message": ".*folder/],
  [{ api: MEMBERS.api, web: { ...MEMBERS.web, folder: '../api/' } }, /folder.*api|api.*folder/],
  [{ web: { ...MEMBERS.web, charter: 'x'.repeat(3000) } }, '2 KB'],
])('the config %j is refused', (members, reason) => {
  expect(Config.safeParse({ members }).error?.message).toMatch(reason);
});
