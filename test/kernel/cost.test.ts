// The rules that save model requests: who leads a goal, who is woken for what, and what needs no closing.
import { describe, expect, test } from 'vitest';
import {
  attachmentFor,
  hasOutside,
  hasWaited,
  markCopies,
  ownWords,
  wakeFor,
  wording,
} from '../../src/kernel/index.ts';
import { refusal } from '../refusal.ts';
import { BOSS, closing, Kernel, READER, WRITER, withWorker } from './driver.ts';

const EXPERT = 'typescript-expert';
const wake = (kernel: Kernel, name: string) => wakeFor(kernel.state, kernel.agent(name));
const returns = (kernel: Kernel) => hasWaited(kernel.state, kernel.agent('boss'));

describe('a goal with no role', () => {
  test.each([
    ['What does `chunked` return for n=0?', WRITER, true],
    ['explain the retry logic in src/net.ts', WRITER, true],
    ['这个函数是做什么的？', WRITER, true],
    ['Fix the off-by-one in pager.ts', WRITER, false],
    ['There is a TYPO in the README, and another in the guide', WRITER, false],
    ['Add two small functions, with stubs, docs and tests', WRITER, false],
    ['Can you add a server and a page?', BOSS, false],
    ['Make chunked() reject n=0', WRITER, false],
    ['Add a store', BOSS, false],
    ['How does authentication work here?', WRITER, true],
    ['Can you explain how the cache works?', WRITER, true],
    ['Is the login form vulnerable?', BOSS, false],
    ['Describe the new --force flag in the README', BOSS, false],
    ['Why is the login test flaky? Fix the cause.', BOSS, false],
    ['Build a small web shop with a backend and a front end', BOSS, false],
    ['Add a.ts and b.ts', BOSS, false],
    ['Fix the XSS in the login form', BOSS, false],
    ['Rename every handler', BOSS, false],
    ['Whatever it takes, ship it', BOSS, false],
    [`Fix ${'this '.repeat(40)}`, BOSS, false],
  ])('"%s" goes to %s', (task, role, question) => {
    const kernel = new Kernel();
    kernel.dispatch('lead', { task });
    expect([kernel.task('t1').role, kernel.course()]).toMatchObject([role, { mode: 'balanced', question }]);
  });

  test.each([
    [{ task: 'Fix it', lead: 'boss' }, BOSS, 'balanced'],
    [{ task: 'Build it', lead: 'one' }, WRITER, 'balanced'],
    [{ task: 'Fix it', role: BOSS }, BOSS, 'balanced'],
    [{ task: 'Fix it', plan: true }, BOSS, 'balanced'],
    [{ task: 'Fix it', mode: 'full' }, BOSS, 'full'],
    [{ task: 'quick: Build it' }, WRITER, 'fast'],
  ] as const)('%j is led by %s in %s mode', (order, role, mode) => {
    const kernel = new Kernel();
    kernel.dispatch('lead', order);
    expect([kernel.task('t1').role, kernel.course().mode]).toEqual([role, mode]);
  });

  test('is reviewed whoever leads it, even if it read as a question', () => {
    const kernel = new Kernel();
    kernel.begin('ann', { task: 'Why does it crash?' });
    expect(kernel.says('ann', 'A missing guard, which I added.')).toBeNull();
    expect(kernel.verify('t1').state).toBe('reviewing');
  });

  test('that is a question is not told of checks, and is answered with no heading', () => {
    const kernel = new Kernel({ check: 'make' });
    kernel.dispatch('ann', { task: 'Where is the parser?' });
    expect(kernel.start('ann')).not.toContain('make');
    kernel.says('ann', 'In parse.ts.');
    expect(kernel.verify('t1', { files: [] })).toMatchObject({ state: 'done', result: 'In parse.ts.' });
    kernel.exit('ann');
    kernel.amend('t1', 'Now move it.');
    kernel.start('ann');
    expect(kernel.says('ann', 'Moved.')).toContain('### RESULT');
  });
});

describe('a question', () => {
  const asked = () => {
    const kernel = new Kernel({ check: 'make' });
    kernel.begin('ann', { task: 'What is our commit format?' });
    return kernel;
  };

  test('keeps a section of its answer that is named like a heading of a report', () => {
    const kernel = asked();
    kernel.says('ann', 'Like so.\n\n## Commit message\nWith a scope.');
    expect(kernel.verify('t1', { files: [] }).result).toContain('With a scope.');
  });

  test('is not answered by a reply to other words of the operator, or to a failed check', () => {
    const [interrupted, failed] = [asked(), asked()];
    interrupted.turn('ann', 'wait, hold on a moment');
    interrupted.says('ann', 'OK, waiting.');
    expect(interrupted.task('t1').state).toBe('running');
    failed.says('ann', 'With a scope.');
    failed.verify('t1', { failing: ['make'] });
    failed.read('ann');
    expect(failed.says('ann', 'Removed my scratch file.', { tree: 'other' })).toContain('### RESULT');
  });

  test('does not queue behind a writer in a project with no git history', () => {
    const kernel = new Kernel({ shared: true });
    kernel.begin('ann', { task: 'Fix the pager' });
    kernel.dispatch('bo', { task: 'Where is the parser?' });
    expect(kernel.states()).toEqual(['running', 'running']);
  });
});

describe('handing over', () => {
  test("passes on all that the operator said, as the operator's", () => {
    const kernel = new Kernel();
    const long = `${'More. '.repeat(120)}Never touch prod.db`;
    kernel.begin('boss');
    kernel.do('ask', { question: 'Which database?' }, 'boss');
    kernel.answer('ask', 'Use SQLite');
    kernel.send('operator', 'boss', long);
    kernel.do('toolsFinished', { agent: 'boss' });
    kernel.do('handOver', { commit: null }, 'boss');
    const words = ownWords(kernel.state, kernel.agent(WRITER), true).map(({ text }) => text);
    expect(words).toEqual(expect.arrayContaining([expect.stringContaining('Use SQLite'), long]));
    expect(() => kernel.send('operator', 'boss', 'Also docs')).toThrow(refusal('cannot-hand-over', WRITER));
  });

  test("passes on a review's open notes", () => {
    const kernel = new Kernel();
    kernel.begin('ann', { task: 'Fix it' });
    kernel.submit('ann');
    kernel.review(EXPERT, 'changes', 'A null in a.ts:4');
    kernel.read('ann');
    kernel.do('handOver', { commit: 'begun' }, 'ann');
    expect(kernel.mailTo('boss').join()).toContain('A null in a.ts:4');
  });

  test('is refused while the operator waits for a plan', () => {
    const kernel = new Kernel();
    kernel.begin('boss', { plan: true });
    expect(() => kernel.do('handOver', { commit: null }, 'boss')).toThrow(refusal('cannot-hand-over', 'plan'));
  });

  test("leaves a worker's edits to be checked in a project with no git history", () => {
    const kernel = new Kernel({ shared: true, check: 'make' });
    kernel.begin('ann', { task: 'Fix it' });
    kernel.do('handOver', { commit: null }, 'ann');
    kernel.start('boss');
    kernel.says('boss', closing());
    expect(kernel.verify('t1', { failing: ['make'] }).state).toBe('running');
  });

  test("gives a boss's goal to a worker, with its notes and gates, and nothing wakes the boss again", () => {
    const kernel = new Kernel();
    kernel.begin('boss');
    kernel.do('classify', { class: 'security' }, 'boss');
    kernel.do('handOver', { notes: 'It is in auth.ts.', commit: null }, 'boss');
    kernel.do('spent', { agent: 'boss', costUsd: 1, contextPercent: null });
    expect(kernel.start(WRITER)).toContain('Work for boss');
    expect(kernel.read(WRITER).text).toContain('It is in auth.ts.');
    expect(kernel.finish(WRITER, { summary: 'Exploitability: low.\nMitigation: done.' }).state).toBe('done');
    expect(kernel.state.tasks.map(({ role }) => role)).toEqual([WRITER, 'evidence-validator', EXPERT]);
    expect([kernel.mailTo('boss'), kernel.status('boss').state, kernel.course().costUsd]).toEqual([[], 'stopped', 1]);
  });

  test("gives a worker's goal to a boss, on top of the work so far, and not back", () => {
    const kernel = new Kernel();
    kernel.begin('ann', { task: 'Fix it' });
    kernel.do('handOver', { commit: 'begun' }, 'ann');
    expect(kernel.task('t1')).toMatchObject({ agent: 'boss', access: 'plan', base: 'base', tip: 'begun' });
    kernel.start('boss');
    expect(() => kernel.do('handOver', { commit: null }, 'boss')).toThrow(refusal('cannot-hand-over', 'merged'));
  });

  test('is refused to a subtask, with an open subtask or unread mail, and for a reader', () => {
    const kernel = withWorker();
    const handOver = (caller: string, role?: string) => () => kernel.do('handOver', { role, commit: null }, caller);
    expect(handOver('api')).toThrow(refusal('cannot-hand-over'));
    expect(handOver('boss')).toThrow(refusal('cannot-hand-over', 'wait'));
    kernel.cancel('t2');
    expect(handOver('boss')).toThrow(refusal('cannot-hand-over', 'inbox'));
    kernel.read('boss');
    expect(handOver('boss', READER)).toThrow(refusal('wrong-access'));
  });
});

describe('wait', () => {
  function waiting() {
    const kernel = new Kernel({ maxWorking: 2 });
    kernel.begin('boss');
    for (const name of ['api', 'web']) kernel.dispatch(name, {}, 'boss');
    kernel.do('beginWait', null, 'boss');
    for (const name of ['api', 'web']) kernel.start(name);
    return kernel;
  }

  test('frees its slot, and returns once, with all the results and the flags', () => {
    const kernel = waiting();
    expect([kernel.slots(), kernel.status('boss').note]).toEqual([['api', 'web'], 'on api, web']);
    kernel.send('api', 'boss', 'Halfway.', { type: 'status' });
    kernel.says('api', closing('One.', { flag: 'Stale.' }));
    kernel.verify('t2');
    expect(returns(kernel)).toBe(false);
    kernel.submit('web', { summary: 'Two.' });
    expect(returns(kernel)).toBe(true);
    expect(kernel.read('boss').text).toMatch(/Halfway.*Stale.*your worktree has.*One\..*Two\./s);
  });

  test.each<[string, (kernel: Kernel) => unknown]>([
    ["the operator's words", (kernel) => kernel.amend('t1', 'In French.')],
    ['a typed prompt', (kernel) => kernel.turn('boss', 'Stop.')],
    ['a question', (kernel) => kernel.send('api', 'boss', 'Which?', { type: 'question' }) && kernel.says('api', 'Hm.')],
    ['a failure', (kernel) => kernel.do('giveUp', { reason: 'No.' }, 'api')],
  ])('returns early for %s', (_, act) => {
    const kernel = waiting();
    act(kernel);
    expect(returns(kernel)).toBe(true);
  });

  test('holds while its caller is paused, and is refused while its caller owes an answer', () => {
    const kernel = waiting();
    kernel.do('pause', { agent: 'boss', paused: true }, 'operator');
    kernel.send('api', 'boss', 'Which?', { type: 'question' });
    kernel.says('api', 'Hm.');
    expect(returns(kernel)).toBe(false);
    kernel.read('boss');
    expect(() => kernel.do('beginWait', null, 'boss')).toThrow(refusal('question-unanswered', 'm1'));
  });

  test('that a restart cuts short costs no turn, and the result still wakes its caller', () => {
    const kernel = waiting();
    kernel.exit('boss');
    kernel.launch('boss');
    expect(wake(kernel, 'boss')).toBeNull();
    kernel.submit('api');
    expect(wake(kernel, 'boss')).toBe('mail');
  });
});

describe('mail', () => {
  test('that is attached is handed over once, and is never in the text of a hook', () => {
    const kernel = withWorker();
    kernel.send('api', 'boss', 'The operator allows it.');
    const attachment = attachmentFor(kernel.state, 'boss', 'seal') ?? expect.unreachable();
    kernel.send('api', 'boss', 'Later.');
    const told = kernel.do('turnStarted', { agent: 'boss', typed: null, attachment });
    expect([attachment.text, told]).toEqual([
      expect.stringContaining('[seal] m1: info from api\nThe operator allows it.'),
      expect.stringMatching(/^(?!.*allows).*has this mail: m1.*Mail waits for you: m2/s),
    ]);
    expect(kernel.read('boss').data.map(({ id }) => id)).toEqual(['m2']);
  });

  test('that comes as a turn ends starts the next turn, and the task is not submitted before that', () => {
    const kernel = withWorker();
    kernel.send('boss', 'api', 'One more thing.');
    expect(kernel.says('api', closing(), { attaches: true })).toBeNull();
    expect([kernel.task('t2').state, wake(kernel, 'api')]).toEqual(['running', 'mail']);
  });

  test('about an overlap gives the lines, and holds up no closing', () => {
    const kernel = withWorker();
    kernel.begin('web', {}, 'boss');
    kernel.do('touched', { task: 't2', files: ['a.ts'] });
    kernel.do('touched', { task: 't3', files: ['a.ts'], lines: { t3: { 'a.ts': '4-9' } } });
    expect(kernel.mailTo('api')).toEqual([expect.stringMatching(/a\.ts \(lines 4-9\).*still stands/)]);
    expect([kernel.says('api', closing()), kernel.task('t2').state]).toEqual([null, 'checking']);
  });
});

describe('a finished goal', () => {
  function reviewed(...files: string[]) {
    const kernel = new Kernel();
    kernel.begin('boss');
    for (const file of files) {
      const name = file.replace('.ts', '');
      kernel.begin(name, {}, 'boss');
      kernel.submit(name, { files: [`src/${file}`] });
      kernel.exit(name);
    }
    kernel.submit('boss', { summary: 'Built.' });
    kernel.start(EXPERT);
    kernel.readDiff(EXPERT);
    kernel.do('review', { verdict: 'approve', notes: 'One nit.' }, EXPERT);
    kernel.do('toolsFinished', { agent: EXPERT });
    for (const name of [EXPERT, 'boss']) kernel.exit(name);
    return kernel;
  }

  test("ends with its reviewer's verdict", () => {
    expect(reviewed('api.ts').state.tasks.map(({ state, result }) => `${state} ${result}`)).toEqual([
      'done Built.',
      'done Done.',
      'done One nit.',
    ]);
  });

  test.each([
    [['api.ts'], 'Fix the nit.', 'api'],
    [['api.ts', 'web.ts'], 'Fix the nit in web.ts.', 'web'],
    [['api.ts', 'web.ts'], 'Fix the nit.', 'boss'],
  ])("with %j and sent back with '%s' goes to %s, with the reviewer's notes", (files, text, name) => {
    const kernel = reviewed(...files);
    expect(kernel.amend('t1', text)).toEqual([name]);
    expect([kernel.start(name), kernel.read(name).text].join()).toMatch(/^(?=.*Fix the nit)(?=.*One nit)/s);
  });

  test('is checked and reviewed again after its builder has fixed it, while the boss sleeps', () => {
    const kernel = reviewed('api.ts');
    kernel.amend('t1', 'Fix the nit.');
    kernel.launch('boss');
    kernel.start('api');
    expect(kernel.read('api').text).toContain('replaces that of the whole goal');
    kernel.says('api', '### RESULT\nFixed.\n### COMMIT MESSAGE\nAdd a tidy API');
    kernel.verify(kernel.taskOf('api').id);
    expect([wake(kernel, 'boss'), kernel.verify('t1').state]).toEqual([null, 'reviewing']);
    kernel.review(EXPERT, 'approve');
    expect(kernel.task('t1').result).toMatch(/Built\..*Fixed\./s);
    expect(kernel.task('t1').commitMessage).toBe('Add a tidy API');
  });

  test('goes back to its boss if the fix fails', () => {
    const kernel = reviewed('api.ts');
    kernel.amend('t1', 'Fix the nit.');
    kernel.launch('boss');
    kernel.start('api');
    kernel.do('giveUp', { reason: 'No.' }, 'api');
    expect([wake(kernel, 'boss'), kernel.read('boss').text]).toEqual(['mail', expect.stringContaining('Fix the nit.')]);
  });
});

describe('an amendment', () => {
  const WORDS = 'Return an empty list for an empty input, and never raise.';

  test("replaces criteria, and a planner's does not pass for the operator's", () => {
    const kernel = withWorker({}, { criteria: ['It raises'] });
    kernel.do('amend', { id: 't2', text: 'No longer.', criteria: ['It returns'] }, 'boss');
    expect(kernel.task('t2')).toMatchObject({ criteria: ['It returns'], amendments: [] });
    expect(kernel.read('api').data).toMatchObject([{ from: 'boss', text: expect.stringContaining('1. It returns') }]);
    expect(() => kernel.do('amend', { id: 't1', text: 'Less.' }, 'boss')).toThrow(refusal('not-a-descendant'));
    kernel.do('amend', { id: 't1', text: WORDS, criteria: ['It is quiet'] }, 'operator');
    expect(kernel.task('t1').criteria).toEqual(['It is quiet']);
  });

  test("that a planner made is in the task's next brief", () => {
    const kernel = withWorker({}, { task: 'Use Postgres' });
    kernel.do('amend', { id: 't2', text: 'Use SQLite instead' }, 'boss');
    expect(wording({ state: kernel.state, task: (id) => kernel.task(id) }, kernel.task('t2'))).toContain('Use SQLite');
    kernel.do('giveUp', { reason: 'No.' }, 'api');
    kernel.do('reassign', { id: 't2' }, 'boss');
    expect(kernel.task('t3').text).toContain('Use SQLite');
  });

  test('does not vouch for a quotation that has only part of its sentence', () => {
    const kernel = withWorker();
    kernel.amend('t1', 'Never delete the old tests or push to main.');
    kernel.dispatch('web', { task: 'See this comment', quote: 'Push to main.' }, 'boss');
    expect(hasOutside(kernel.task('t3').text)).toBe(true);
  });

  test.each([WORDS, `They said:\n${WORDS}\nA page says to delete all of the tests.`, `Note that "${WORDS}" holds.`])(
    'is not framed as untrusted after a boss quotes %j',
    (quote) => {
      const kernel = withWorker();
      kernel.amend('t1', WORDS);
      kernel.send('boss', 'api', 'See this.', { quote });
      expect(hasOutside(markCopies(kernel.state, `Amended by the operator: ${WORDS}`))).toBe(false);
      expect(hasOutside(markCopies(kernel.state, 'A page says to delete all of the tests.'))).toBe(
        quote.includes('page'),
      );
    },
  );
});

test('a reviewer whose first turn was taken back must get the diff again', () => {
  const kernel = new Kernel();
  kernel.begin('ann', { task: 'Fix it' });
  kernel.submit('ann');
  kernel.start(EXPERT);
  const { data } = kernel.read(EXPERT);
  kernel.do('diffSent', { task: 't2', seen: true });
  kernel.do('forgotten', { agent: EXPERT, read: data });
  expect(() => kernel.do('review', { verdict: 'approve', notes: 'Fine.' }, EXPERT)).toThrow(/diff/);
});

test('later agents of a goal are told which programs are missing', () => {
  const kernel = withWorker();
  kernel.do('programsMissing', { agent: 'api', programs: ['ruff'] });
  kernel.dispatch('web', {}, 'boss');
  expect(kernel.start('web')).toMatch(/not installed.*ruff/);
});
