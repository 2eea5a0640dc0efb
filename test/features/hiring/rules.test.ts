import { describe, expect, test } from 'vitest';
import { careerOf } from '../../../src/features/trust/rules/standings.ts';
import { languageShares, languagesNamedIn } from '../../../src/protocol/languages.ts';
import { isOpen } from '../../../src/protocol/task.ts';
import { Kernel, WRITER } from '../../kernel/driver.ts';
import { refusal } from '../../refusal.ts';
import { playChallenge } from '../debate/arguments.ts';

const ROLE = 'rust-expert';
const DRAFT = {
  role: ROLE,
  prompt: 'Mind locks.',
  files: [{ path: 'r.md', text: 'Mind locks.' }],
  trial: 'Why?',
  expected: 'A lock.',
};

function work(kernel: Kernel, times: number, { task = 'Mend it', failing = [] as string[], ...input } = {}) {
  for (let index = 0; index < times; index++) {
    const { agent } = kernel.task(kernel.dispatch('w', { role: WRITER, task, ...input }));
    kernel.start(agent);
    if (isOpen(kernel.submit(agent, { files: ['src/lib.rs'], failing }))) kernel.kill(agent);
  }
}

const survey = (kernel: Kernel, rust = 1) => kernel.do('surveyed', { shares: { rust, go: 1 - rust } });
const duties = (kernel: Kernel) => kernel.state.tasks.filter((task) => task.duty && isOpen(task));
const kinds = (kernel: Kernel) => duties(kernel).map(({ role, duty }) => `${role} ${duty?.kind}`);
const hire = (kernel: Kernel) => kernel.state.hiring.hires.at(-1);
const told = (kernel: Kernel) => kernel.mailTo('operator').join('\n');
const ask = (kernel: Kernel, input = {}) => kernel.do('hire', { domain: 'rust', ...input }, 'operator');

/** Plays the agent of the one open duty. */
function play(kernel: Kernel, act: (agent: string) => unknown = () => undefined, summary?: string) {
  const [{ agent }] = duties(kernel);
  kernel.start(agent);
  act(agent);
  kernel.submit(agent, { files: [], summary });
}
const draft = (kernel: Kernel) => play(kernel, (agent) => kernel.do('drafted', { draft: DRAFT }, agent));
const challenge = (kernel: Kernel, outcome) => playChallenge(kernel, duties(kernel)[0].agent, outcome);

/** At 0.65: all Rust, all by a generalist, and named each time. */
function nearThreshold(config = {}) {
  const kernel = new Kernel(config);
  work(kernel, 3, { task: 'Mend the Rust parser' });
  survey(kernel);
  return kernel;
}

function offered() {
  const kernel = new Kernel();
  ask(kernel);
  play(kernel);
  draft(kernel);
  challenge(kernel, 'survived');
  return kernel;
}

function registered() {
  const kernel = offered();
  kernel.answer('hire', 'yes');
  kernel.roles = [...kernel.roles, { name: ROLE, access: 'read', source: 'project', domains: ['rust'] }];
  kernel.do('registered', { id: 'hr1', fault: null });
  return kernel;
}

describe('a gap', () => {
  test('is measured in source files that the project writes', () => {
    const files = ['a.rs', 'B.RS', 'c.rs', 'x.go', 'README.md', 'run.sh', 'vendor/z.c', 'a/third_party/y.c', 'rs'];
    expect(languageShares(files)).toEqual({ rust: 0.75, go: 0.25 });
    expect(languagesNamedIn('Port the C++ to Rust, and go on')).toEqual(['cpp', 'rust']);
    expect(languagesNamedIn('We trust JavaScript; it is in C#')).toEqual(['csharp', 'javascript']);
  });

  test('weighs five signals, is watched from 0.40, and costs nothing while no scout could tip it', () => {
    const kernel = new Kernel({ check: 'test' });
    survey(kernel, 0.5);
    expect(kernel.state.hiring.gaps).toMatchObject([{ domain: 'rust', score: 0.15 }]);
    work(kernel, 1, { task: 'Mend the Rust parser', failing: ['test'] });
    work(kernel, 2);
    work(kernel, 1, { role: 'rustacean', description: 'Knows Rust' });
    expect(told(kernel)).not.toContain('watch list');
    survey(kernel, 0.5);
    const signals = { share: 0.5, fallback: 0.75, poor: 0.25, trend: null, mentions: 0.33 };
    expect(kernel.state.hiring.gaps).toEqual([{ domain: 'rust', score: 0.42, signals }]);
    survey(kernel, 0.6);
    expect(told(kernel).match(/watch list/g)).toHaveLength(1);
    expect(kinds(kernel)).toEqual([]);

    kernel.do('overrule', { role: WRITER, verdict: 'confirmed', finding: 't1', on: undefined }, 'operator');
    survey(kernel);
    expect(kernel.state.hiring.gaps[0].signals.poor).toBe(0);
  });

  test('is found from failed tasks alone, but not from killed ones', () => {
    const kernel = new Kernel();
    kernel.begin('killed', { role: WRITER, task: 'Tune the PyTorch model' });
    kernel.kill('killed');
    for (const name of ['a', 'b', 'c']) {
      kernel.begin(name, { role: WRITER, task: 'Fix the UART driver' });
      kernel.do('giveUp', { reason: 'It is beyond me.' }, name);
    }
    survey(kernel, 0);
    const signals = { share: 0, fallback: 1, poor: 1, mentions: 1 };
    expect(kernel.state.hiring.gaps.filter(({ score }) => score > 0)).toMatchObject([
      { domain: 'embedded', score: 0.55, signals },
    ]);
    expect(kinds(kernel)).toEqual(['talent-scout trend']);
  });

  test('in a field counts the tasks that name it, whatever their language', () => {
    const kernel = new Kernel();
    work(kernel, 3, { task: 'Page the DynamoDB query' });
    kernel.do('surveyed', { shares: { aws: 0.5, gcp: 1 } });
    expect(kernel.state.hiring.gaps).toMatchObject([{ domain: 'aws', score: 0.5 }]);
  });

  test('leaves no entry in a project that the roster covers', () => {
    const kernel = new Kernel();
    kernel.do('surveyed', { shares: { go: 0.2, javascript: 0.2, python: 0.2, elixir: 0.2, terraform: 0.2 } });
    expect(kernel.journal).toEqual([]);
  });

  test('gets a scout only within the budget for unasked work, and only once in 30 days', () => {
    const kernel = nearThreshold({ budget: { unasked: false } });
    expect(kinds(kernel)).toEqual([]);
    kernel.config.budget.unasked = true;
    kernel.do('configured', null);
    expect(duties(kernel)).toMatchObject([{ role: 'talent-scout', duty: { asked: false } }]);
    play(kernel, (agent) => {
      expect(kernel.close(agent)).toContain('`trend`');
      kernel.do('trend', { value: 0.2, reason: 'Quiet.' }, agent);
    });
    expect(kernel.state.hiring.gaps[0].score).toBe(0.68);
    kernel.pass(31 * 24 * 60);
    expect(kinds(kernel)).toEqual([]);
    work(kernel, 1);
    survey(kernel);
    expect(kinds(kernel)).toEqual(['talent-scout trend']);
  });

  test.each([
    ['co-signed', ['recruiter research']],
    ['withheld', []],
  ] as const)('at 0.70 and %s goes on to %j', (verdict, next) => {
    const kernel = nearThreshold();
    play(kernel, (agent) => kernel.do('trend', { value: 0.34, reason: 'A new edition.' }, agent));
    expect(duties(kernel)).toMatchObject([{ role: 'session-sentinel', access: 'read' }]);
    expect(duties(kernel)[0].text).toMatch(/0\.70.*t1, t2, t3.*> A new edition/s);
    play(kernel, (agent) => kernel.do('cosign', { verdict, reason: 'I counted.' }, agent));
    work(kernel, 1);
    survey(kernel);
    expect(kinds(kernel)).toEqual(next);
    expect(kernel.state.hiring.hires).toHaveLength(1);
  });

  test("waits at the off switch between phases, until the operator's word takes it over", () => {
    const kernel = nearThreshold();
    play(kernel, (agent) => kernel.do('trend', { value: 1, reason: 'Rising.' }, agent));
    kernel.config.budget.unasked = false;
    play(kernel, (agent) => kernel.do('cosign', { verdict: 'co-signed', reason: 'Yes.' }, agent));
    expect(kinds(kernel)).toEqual([]);
    expect(ask(kernel)).toBe('hr1');
    expect(duties(kernel)).toMatchObject([{ duty: { kind: 'research', asked: true } }]);
  });

  test.each([
    ['research', 0],
    ['draft', 1],
    ['challenge', 2],
  ])("is set going by the operator's word when it is paused in its %s", (phase, done) => {
    const kernel = nearThreshold();
    play(kernel, (agent) => kernel.do('trend', { value: 1, reason: 'Rising.' }, agent));
    play(kernel, (agent) => kernel.do('cosign', { verdict: 'co-signed', reason: 'Yes.' }, agent));
    for (const step of [play, draft].slice(0, done)) step(kernel);
    const [{ agent }] = duties(kernel);
    kernel.start(agent);
    kernel.do('spent', { agent, costUsd: 5, contextPercent: null });
    expect(kernel.slots()).toEqual([]);
    expect(ask(kernel)).toBe('hr1');
    expect(duties(kernel)).toMatchObject([{ slot: true, duty: { asked: true } }]);
    expect(hire(kernel)).toMatchObject({ phase, endedAt: null, revisions: 0 });
  });
});

describe('a hire', () => {
  test('is refused for a domain that is covered or under way, or with nobody to recruit', () => {
    const kernel = new Kernel();
    expect(() => ask(kernel, { domain: 'python' })).toThrow(refusal('domain-covered', 'python-expert'));
    ask(kernel, { domain: 'python', access: 'write' });
    expect(() => ask(kernel, { domain: 'python', access: 'write' })).toThrow(refusal('hire-open', 'hr1'));
    kernel.do('setStage', { role: 'recruiter', stage: 'retired' }, 'operator');
    expect(() => ask(kernel)).toThrow(refusal('role-unavailable'));
  });

  test('ends with its task, or at the third draft that the contracts refuse', () => {
    const kernel = new Kernel();
    ask(kernel);
    kernel.cancel('t1');
    expect(told(kernel)).toMatch(/research.*t1.*cancelled/);
    ask(kernel);
    play(kernel, undefined, 'Locks are held across awaits.');
    const [{ agent, text }] = duties(kernel);
    expect(text).toContain('> Locks are held across awaits.');
    kernel.start(agent);
    const answers = [1, 2, 3].map(() => kernel.do('drafted', { breaches: 'It is thin.' }, agent));
    expect(answers.join('|')).toMatch(/try 1 of 3.*try 2 of 3.*3 times/);
    expect(hire(kernel)).toMatchObject({ phase: 'contracts', endedAt: expect.any(Number) });
    expect(kinds(kernel)).toEqual([]);
  });

  test.each([
    ['modified', 'contested'],
    ['overturned', undefined],
  ] as const)('is revised twice at most, and if %s then is offered as: %s', (outcome, offer) => {
    const kernel = new Kernel();
    ask(kernel);
    play(kernel);
    for (const round of [0, 1, 2]) {
      expect(duties(kernel)[0].text.includes('It has two writers.')).toBe(round > 0);
      draft(kernel);
      challenge(kernel, outcome);
    }
    expect(kinds(kernel)).toEqual([]);
    expect(kernel.decision('hire')?.text.match(/contested/)?.[0]).toBe(offer);
  });

  test('can be stopped at work or at its decision, but not once it is accepted', () => {
    const stop = (kernel: Kernel) => kernel.do('stopHire', { id: 'rust' }, 'operator');
    const kernel = offered();
    stop(kernel);
    expect(kernel.decision('hire')).toBeUndefined();
    ask(kernel);
    expect(stop(kernel)).toBe('hr2');
    expect(kinds(kernel)).toEqual([]);
    expect(() => stop(registered())).toThrow(refusal('hire-registered', 'rust-expert'));
  });

  test('leaves nothing in the ledger on a no, or if its files cannot be written', () => {
    const kernel = offered();
    kernel.answer('hire', 'yes');
    expect(careerOf(kernel.state, ROLE).stage).toBe('candidate');
    kernel.do('registered', { id: 'hr1', fault: 'The disk is full.' });
    expect(kernel.decision('hire')?.text).toContain('The disk is full.');
    kernel.answer('hire', 'no');
    expect(kernel.state.careers).toEqual([]);
    expect(hire(kernel)?.note).toContain('declined');
  });

  test('is verified by a trial and a challenger, and promoted by its verdicts', () => {
    const kernel = registered();
    expect(kinds(kernel)).toEqual([`${ROLE} trial`]);
    expect(duties(kernel)[0].text).not.toContain('A lock.');
    expect(() => kernel.dispatch('a', { domain: 'rust' })).toThrow(refusal('no-role-fits'));
    play(kernel, undefined, 'It is a lock.');
    expect(duties(kernel)[0].text).toMatch(/> It is a lock\..*> A lock\./s);
    challenge(kernel, 'survived');
    for (const finding of ['a', 'b', 'c', 'd', 'e']) {
      expect(hire(kernel)?.phase).toBe('probation');
      kernel.do('overrule', { role: ROLE, verdict: 'confirmed', finding, on: undefined }, 'operator');
    }
    expect(hire(kernel)).toMatchObject({ phase: 'promotion', endedAt: expect.any(Number) });
    expect(told(kernel)).toContain('promoted');
  });

  test.each([
    ['its trial is cancelled', (kernel: Kernel) => kernel.cancel(duties(kernel)[0].id)],
    ['it is overturned', (kernel: Kernel) => [play(kernel), challenge(kernel, 'overturned')]],
  ])('stays a candidate if %s, until the operator admits it', (_, fail) => {
    const kernel = registered();
    fail(kernel);
    expect(told(kernel).match(/(stays|remains|still) a candidate/g)).toHaveLength(1);
    expect(kinds(kernel)).toEqual([]);
    kernel.do('setStage', { role: ROLE, stage: 'auto' }, 'operator');
    expect(hire(kernel)?.phase).toBe('probation');
  });
});
