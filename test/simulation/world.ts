import { isScheduled } from '../../src/features/cron/records.ts';
import { owedCall } from '../../src/features/debate/rules/disputes.ts';
import { nextTransfer } from '../../src/features/links/rules/parcels.ts';
import { haltOf } from '../../src/kernel/agents/halt.ts';
import { isDormant } from '../../src/kernel/agents/members.ts';
import type { RuleInput, RuleName } from '../../src/kernel/decide.ts';
import { awaitsProof } from '../../src/kernel/goals/proof.ts';
import { attachmentFor, hasWaited } from '../../src/kernel/index.ts';
import { wakeFor } from '../../src/kernel/mail/notices.ts';
import { provenSpecialists } from '../../src/kernel/roles.ts';
import { syscallsOf } from '../../src/kernel/tasks/duties.ts';
import { openTaskOf } from '../../src/kernel/tasks/queries.ts';
import { isNextToMerge, needsMerge } from '../../src/kernel/tasks/steps.ts';
import type { Agent } from '../../src/protocol/agent.ts';
import type { Config } from '../../src/protocol/config.ts';
import type { Decision } from '../../src/protocol/decision.ts';
import { Refusal } from '../../src/protocol/refusal.ts';
import { Mode } from '../../src/protocol/routing.ts';
import { FindingVerdict, RoleStage } from '../../src/protocol/standing.ts';
import type { State } from '../../src/protocol/state.ts';
import { OutageCause } from '../../src/protocol/supervision.ts';
import type { Task } from '../../src/protocol/task.ts';
import { attack, caseFor } from '../features/debate/arguments.ts';
import { BOSS, closing, Kernel, playbook, READER, WRITER, withRulings } from '../kernel/driver.ts';
import { pick, type Subject } from './subjects/subject.ts';

const WEIGHTS = {
  runner: 30,
  runners: 10,
  close: 10,
  dispatch: 8,
  goal: 3,
  read: 4,
  send: 5,
  answer: 5,
  stop: 2,
  operatorSends: 2,
  kill: 2,
  revive: 3,
  spawn: 1,
  type: 1,
  ask: 1,
  prompt: 1,
  giveUp: 1,
  cut: 1,
  crash: 1,
  restart: 1,
  pause: 1,
  consult: 3,
  configure: 1,
  scale: 1,
  again: 3,
  specialist: 1,
  reload: 2,
  server: 1,
  share: 1,
  amend: 1,
  cancel: 1,
  reassign: 2,
  mode: 1,
  waive: 1,
  classify: 1,
  touch: 2,
  find: 3,
  stage: 1,
  progress: 10,
  dispute: 3,
  council: 1,
  late: 1,
  spend: 2,
  outage: 1,
};
type Move = keyof typeof WEIGHTS;

export const MOVES = Object.entries(WEIGHTS).flatMap(([move, weight]) => Array<Move>(weight).fill(move as Move));

const ROLES = [WRITER, WRITER, READER, BOSS];
const TEXTS = ['Hello.', 'Hello again.', 'A third.', 'x'.repeat(20_000)];

const FILES = [['a.ts'], ['a.ts'], ['lib/b.go'], ['main.tf', 'a.ts']];
const PLAYBOOKS = ['A', 'B', 'C', 'D', 'E'].map(playbook);
const STATED = 'exploitability,mitigation,trade-offs,rollback,timeline,blast radius,recovery,postmortem,plan'
  .split(',')
  .map((name) => `${name}: so.`)
  .join('\n');

/** A job's run is offered no syscall that reaches another agent. */
const MOVES_OF_A_RUN: Move[] = ['close', 'read', 'stop', 'giveUp', 'cut', 'spend', 'outage', 'prompt'];

/** An operator, agents and runners that do what the real ones might, as three numbers tell them to. */
const PROOFS = [
  { verdict: 'proven', cause: null },
  { cause: 'no-new-test' },
  { cause: 'notice-nothing' },
  { verdict: 'changes-behaviour', cause: null, broken: [{ name: 'adds', file: 'a.ts' }] },
];

export class World extends Kernel {
  /** `TASK COMMIT COMMAND` for each check that really passed. */
  passes = new Set<string>();

  /** Called after each command that was not refused. */
  watch?: (world: World, before: State, name: RuleName) => void;

  subjects: Subject[] = [];

  /** The team at the other end of a link. The one that made it `leads`. */
  peer?: World;
  leads = false;

  get now() {
    return this.state.seq + this.elapsed;
  }

  override do<Name extends RuleName>(name: Name, input: RuleInput<Name>, caller?: string) {
    const before = this.state;
    let value: ReturnType<typeof Kernel.prototype.do<Name>>;
    try {
      value = super.do(name, input, caller);
    } catch (error) {
      // The steps that follow every rule would refuse any command at all, and so stop the team.
      if (/at settle|at requestApprovals|at archive/.test(String(error.stack))) throw new Error(error.stack);
      throw error;
    }
    this.watch?.(this, before, name);
    return value;
  }

  /** For a runner that has nobody to pass a refusal on to. */
  mustDo<Name extends RuleName>(name: Name, input: RuleInput<Name>) {
    try {
      this.do(name, input);
    } catch (error) {
      throw error instanceof Refusal ? new Error(`${name} is refused: ${error.stack}`) : error;
    }
  }

  /** Lets anything but a refusal through. */
  attempt(move: () => unknown) {
    try {
      move();
    } catch (error) {
      if (!(error instanceof Refusal)) throw error;
    }
  }

  play(move: Move, a: number, b: number, c: number) {
    this.attempt(() => {
      this.#operatorMove(move, a, b, c);
      const busy = pick(this.#busy(), a);
      if (busy && (!isScheduled(busy) || MOVES_OF_A_RUN.includes(move))) this.#agentMove(move, busy, b, c);
    });
  }

  configure(config: Partial<Config>) {
    this.config = { ...this.config, ...config };
    this.mustDo('configured', null);
  }

  /** An agent in mid-turn that is offered that syscall. */
  callerOf(syscall: string, choice: number) {
    const able = this.#busy().filter((agent) => syscallsOf(agent, this.state).some(({ name }) => name === syscall));
    return pick(able, choice)?.name;
  }

  /** A link checks the form of a commit's id. */
  newCommit() {
    return `c${this.state.seq}`.padEnd(40, 'f');
  }

  join() {
    this.peer ??= Object.assign(new World({ maxWorking: 2 }), {
      peer: this,
      watch: this.watch,
      subjects: this.subjects,
    });
    this.leads = true;
  }

  /** Plays on until nothing happens. Agents act only when they are woken, and the operator only when asked. */
  cooperate() {
    // One whose extension was declined is not asked about again.
    for (const { scope, key, stage, usd } of this.state.meters)
      if (stage === 'reached') this.do('setCap', { of: scope === 'goal' ? key : scope, usd: 2 * usd }, 'operator');
    this.do('pause', { agent: 'all', paused: false }, 'operator');
    for (let round = 0, before = -1; before !== this.now || this.#isResting(); round++) {
      if (round > 500) throw new Error('The team never comes to rest.');
      before = this.now;
      // A gate whose role is out of service would be retried for ever.
      for (const side of this.peer ? [this, this.peer] : [this])
        for (const { role, stage, quarantined } of side.state.careers) {
          if (quarantined) side.do('releaseRole', { role }, 'operator');
          if (stage === 'retired' || stage === 'candidate') side.do('setStage', { role, stage: 'auto' }, 'operator');
        }
      if (this.#isResting()) this.pass(1);
      this.#progress(1);
      // A background job ends, which wakes its agent.
      for (const { name, background, activity, stopped } of this.state.agents)
        if (background && activity === 'idle' && stopped === null) this.turn(name);
      const [decision] = this.state.decisions;
      // A circle that runs through a dispute is broken by its deadline.
      if (decision?.subject.type === 'breaker') this.pass(31);
      if (decision && this.state.decisions.includes(decision)) this.#agree(decision);
      this.read('operator');
      if (before === this.now && this.state.debates.deadlines.length > 0) this.pass(31);
      if (before === this.now) for (const subject of this.subjects) subject.unblock?.(this);
      if (before === this.now && this.state.windows.length > 0) this.pass(21);
    }
  }

  /** Every agent that is at work finishes. With a `luck` of 1 every review approves. */
  #progress(luck: number) {
    this.#runners(1);
    for (const { name } of this.#busy()) {
      this.#giveVerdict(name, luck);
      if (this.#isAtWork(name)) this.close(name, luck % 7 ? STATED : 'Done.');
    }
  }

  #giveVerdict(name: string, luck: number) {
    for (const { id, validator } of this.state.findings)
      if (validator && validator === this.agent(name).task && this.task(validator).state === 'running')
        this.do(
          'validate',
          { finding: id, verdict: pick(FindingVerdict.options, luck) ?? 'refuted', reason: 'So.' },
          name,
        );
    if (openTaskOf(this.state, this.agent(name))?.review) {
      this.readDiff(name);
      // An earlier verdict has ended the review there.
      if (!this.#isAtWork(name)) return;
      this.do(
        'review',
        {
          verdict: luck % 2 ? 'approve' : 'changes',
          notes: withRulings('See a.ts. The test adds is outdated.', this.taskOf(name)),
        },
        name,
      );
    }
    const task = openTaskOf(this.state, this.agent(name));
    if (task?.duty && task.state === 'running') for (const subject of this.subjects) subject.duty?.(this, task, luck);
    const owed = task?.state === 'running' && owedCall(this.state, task);
    const { disputes, councils } = this.state.debates;
    if (owed === 'challenge') this.do('challenge', attack(luck % 2 ? 'survived' : 'overturned'), name);
    if (owed === 'vote') this.do('vote', { verdict: 'approved', review: 'Sound.' }, name);
    if (councils.some(({ id, heard, seats }) => owed && id === task.id && heard && seats.some(({ vote }) => vote)))
      this.do('synthesis', { verdict: 'approved' }, name);
    for (const { id, stage, sides, arbiter } of disputes) {
      if (stage === 'stating' && sides[1].agent === name && luck % 3) this.#dispute(name, sides[0].agent);
      if (stage === 'ruling' && arbiter?.agent === name && luck % 5) this.do('rule', { id, reason: 'Both.' }, name);
    }
  }

  #dispute(name: string, agent: string) {
    this.do('dispute', { agent, case: caseFor('Mine.'), found: ['a.ts:1'] }, name);
  }

  /** Takes the first option that is not refused. */
  #agree({ id, options, text }: Decision) {
    // In a team that is full of idle agents, a gate would be retried for ever.
    if (text.includes('the team is full') && options.includes('waive')) return this.#answer(id, 'waive');
    for (const choice of options.length > 0 ? options : ['Yes.']) {
      try {
        return this.#answer(id, choice);
      } catch (error) {
        if (!(error instanceof Refusal)) throw error;
      }
    }
    throw new Error(`No answer is taken to: ${text}`);
  }

  #steer(move: Move, { id }: Task, b: number, c: number) {
    const caller = (c % 2 && pick(this.#busy(), b)?.name) || 'operator';
    const lost = pick(
      this.state.tasks.filter(({ state }) => state === 'failed' || state === 'cancelled'),
      b,
    );
    if (move === 'amend') this.amend(id, 'In French.');
    if (move === 'cancel') this.cancel(id, caller);
    if (move === 'reassign') this.do('reassign', { id: lost?.id ?? id }, caller);
    if (move === 'mode') this.do('setMode', { id, mode: pick(Mode.options, b) ?? 'fast' }, 'operator');
    if (move === 'waive')
      this.do('waive', { id, gate: pick(this.gates(id), b)?.replace(/ \w+$/, '') ?? '' }, 'operator');
    if (move === 'touch') this.do('touched', { task: id, files: pick(FILES, b) ?? [] });
  }

  #isAtWork(name: string) {
    return this.#busy().some((agent) => agent.name === name);
  }

  #isResting() {
    return this.state.vitals.some(({ rest }) => rest?.until);
  }

  #busy() {
    return this.state.agents.filter(
      ({ activity, stopped, paused, argv }) => activity === 'working' && stopped === null && !paused && !argv,
    );
  }

  #operatorMove(move: Move, a: number, b: number, c: number) {
    const agent = pick(this.state.agents, a);
    const decision = pick(this.state.decisions, a);
    if (move === 'goal') this.#dispatch('operator', null, pick([BOSS, BOSS, BOSS, ...ROLES], a), b, c);
    const task = pick(this.state.tasks, a);
    if (task) this.#steer(move, task, b, c);
    if (move === 'progress') for (let round = 0; round < 4; round++) this.#progress(b);
    if (move === 'runners') for (let round = 0; round < 3; round++) this.#runners(b + round * c);
    if (move === 'answer' && decision)
      this.#answer(decision.id, pick([...decision.options, 'yes', 'Smaller, please.'], b) ?? '');
    if (move === 'restart') for (const { name, process } of this.state.agents) if (process) this.#exit(name, b);
    if (move === 'late') this.pass(31);
    if (move === 'council') {
      const members = [{ role: READER }, { role: 'deep-qa' }];
      this.do('council', { file: 'a', text: 'A.', members, chair: 'go-expert', origin: this.origin }, 'operator');
    }
    if (move === 'stage') {
      const role = pick([READER, 'evidence-validator', 'typescript-expert'], a) ?? '';
      this.do('setStage', { role, stage: pick([...RoleStage.options, 'auto'] as const, b) ?? 'auto' }, 'operator');
    }
    if (move === 'configure') {
      this.config = { ...this.config, check: pick(['make', 'make all', undefined], a) };
      this.do('commandsSet', { check: this.config.check }, 'operator');
    }
    if (!agent) return;
    const { name } = agent;
    const caller = (b % 2 && this.#busy().find((other) => other.name === agent.parent)?.name) || 'operator';
    if (move === 'runner') this.#run(name, b);
    if (move === 'kill') this.kill(name, caller);
    if (move === 'reload' && c % 2)
      this.do('reload', { agent: name, handoff: pick([undefined, 'So far.'], a) }, caller);
    if (move === 'again') {
      const to =
        pick(
          this.state.agents.filter((other) => !openTaskOf(this.state, other)),
          b,
        )?.name ?? name;
      const skills = c % 3 ? [] : ['debugging'];
      this.do(
        'dispatch',
        { task: 'More.', to, skills, origin: this.origin },
        (c % 4 && pick(this.#busy(), c)?.name) || 'operator',
      );
    }
    if (move === 'revive')
      this.revive(
        pick(
          this.state.agents.filter(({ stopped }) => stopped),
          a,
        )?.name ?? name,
      );
    if (move === 'pause') this.do('pause', { agent: name, paused: b % 2 === 0 }, 'operator');
    if (move === 'crash' && !agent.link)
      this.do('broke', {
        agent: name,
        reason: 'exited with code 1',
        detail: '',
        crashed: b % 2 === 0 && agent.process !== null,
      });
    if (move === 'operatorSends')
      this.send('operator', name, pick(TEXTS, b) ?? '', { type: pick([undefined, 'question'] as const, c) });
    if (move === 'type' && agent.activity === 'idle' && agent.stopped === null && !agent.link && !agent.argv) {
      this.do('working', { agent: name });
      this.do('address', { agent: name, text: 'Typed.', origin: this.origin }, 'operator');
      this.house(name);
      this.turn(name, 'Typed.');
    }
  }

  #agentMove(move: Move, { name, task, access }: Agent, b: number, c: number) {
    const tree = `tree ${b % 2}`;
    if (['classify', 'giveUp', 'share', 'spawn'].includes(move) && c % 2 && task && this.task(task).course) {
      this.read(name);
      return void this.do('handOver', { notes: 'So far.', commit: b % 2 ? null : this.newCommit() }, name);
    }
    if (move === 'dispatch') this.#dispatch(name, task, access === 'plan' ? pick(ROLES, b + c) : READER, b, c);
    if (move === 'spawn') this.do('spawn', { role: pick(ROLES, b) ?? '' }, c % 2 ? name : 'operator');
    if (move === 'scale')
      this.do('scale', { role: pick(ROLES, b) ?? '', shares: Array(2 + (c % 3)).fill('A share.'), origin: null }, name);
    if (move === 'specialist') this.dispatch('agent', { role: 'tuner', description: 'Tunes.' }, name);
    if (move === 'reload' && c % 2 === 0) this.do('reload', { handoff: 'So far.' }, name);
    if (move === 'server') this.do('requestServer', { name: 'docs', reason: 'To read.', command: ['serve'] }, name);
    if (move === 'share') {
      this.do('post', { title: 'Plan', text: 'First this.' }, name);
      this.do('persist', { key: `${b % 2}`, value: c % 3 ? 'kept' : null }, name);
      this.do('writeUp', { prompt: 'Tune.', domains: ['queues'] }, name);
    }
    if (move === 'dispute') this.#dispute(name, pick(this.state.agents, b)?.name ?? '');
    if (move === 'read') this.do('inbox', { seal: 'seal' }, name);
    if (move === 'classify') this.do('classify', { class: pick(Object.keys(this.routing.classes), b) ?? '' }, name);
    if (move === 'close' && b % 5) this.#giveVerdict(name, c);
    if (move === 'close' && c % 4) this.read(name);
    if (move === 'close')
      this.says(name, closing('Done.', { flag: pick(['NONE', 'Look.'], c) }), { tree, background: c % 11 === 0 });
    if (move === 'stop' && b % 3 === 0) this.do('beginWait', null, name);
    else if (move === 'stop' && b % 3 === 1 && c % 2) this.do('toolsFinished', { agent: name });
    else if (move === 'stop') this.says(name, 'Hm.', { tree, background: c % 5 === 0, attaches: c % 3 > 0 });
    if (move === 'find') {
      const finding = { claim: `Fault ${b % 3}`, evidence: 'So.', file: 'a.ts', line: 1, commit: 'base', archived: [] };
      this.do('fileFinding', { ...finding, severity: c % 2 ? 'high' : 'low', fault: c % 5 ? null : 'No file.' }, name);
    }
    if (move === 'spend') this.do('spent', { agent: name, costUsd: b % 30, tokens: c, contextPercent: null });
    if (move === 'outage')
      this.do('outage', { agent: name, cause: pick(OutageCause.options, b) ?? 'login', detail: '', resetsAt: null });
    if (move === 'ask') this.do('ask', { question: 'Which?' }, name);
    if (move === 'prompt')
      this.do('permissionAsked', { agent: name, rule: { tool: 'Bash', subject: `${b % 2}` }, text: '', detail: '' });
    if (move === 'giveUp') this.do('giveUp', { reason: 'Too hard.' }, name);
    if (move === 'cut') this.do('turnCut', { agent: name, reason: 'was interrupted', detail: '' });
    if (move === 'consult') {
      const dependent = this.state.tasks.find(({ dependsOn }) => dependsOn.includes(task ?? ''));
      this.read(name);
      this.send(name, dependent?.agent ?? pick(this.state.agents, b)?.name ?? '', 'Which?', { type: 'question' });
      this.says(name, 'Waiting.', { tree });
    }
    if (move === 'send') {
      const to = pick([...this.state.agents.map((agent) => agent.name), 'all', 'operator', 'nobody'], b) ?? '';
      this.send(name, to, pick(TEXTS, c) ?? '', { type: pick(['info', 'question', 'answer'] as const, c) });
    }
  }

  #dispatch(caller: string, parent: string | null, role: string | undefined, b: number, c: number) {
    const sibling = pick(
      this.state.tasks.filter((task) => task.parent === parent),
      b,
    );
    const dependsOn = sibling && c % 3 === 0 ? [sibling.id] : [];
    const files = role === WRITER ? pick([[], ['a.ts'], ['lib'], ['**/*.go']], b >> 2) : [];
    const course = !parent && {
      mode: pick([undefined, undefined, ...Mode.options], b >> 4),
      plan: pick([undefined, undefined, undefined, true], c >> 2),
      playbook: role === BOSS && c % 7 < 2 ? pick(PLAYBOOKS, b) : undefined,
    };
    const check = c % 5 < 2 ? 'make own' : undefined;
    this.dispatch('agent', { role, dependsOn, check, files, priority: b % 2, ...course }, caller);
  }

  #answer(id: string, choice: string) {
    const { subject, task } = this.state.decisions.find((decision) => decision.id === id) ?? {};
    if (subject?.type === 'landing' && task && choice === 'yes') this.do('landed', { task, commit: 'landing' });
    else this.do('answer', { id, choice }, 'operator');
  }

  #runners(luck: number) {
    for (const subject of this.subjects) subject.run?.(this, luck);
    for (const { name } of provenSpecialists(this.state)) this.do('writeUpJudged', { agent: name, text: 'A role.' });
    for (const { name } of this.state.agents)
      if (this.state.agents.some((agent) => agent.name === name)) this.#run(name, luck);
  }

  /** The next thing that is outstanding for an agent, in the supervisor's order. With a `luck` of 1 all goes well. */
  #run(name: string, luck: number) {
    const agent = this.agent(name);
    const task = openTaskOf(this.state, agent);
    const handed = this.#handed(name);
    const restarts = agent.restart && agent.activity !== 'working';
    if (agent.process && (agent.stopped !== null || restarts)) this.#exit(name, luck);
    else if (task?.submission) this.#verify(task, luck);
    else if (agent.stopped !== null || isDormant(this.state, agent)) return;
    else if (task ? task.state === 'running' && (task.base === null || !agent.workspace) : !agent.workspace)
      this.#house(name, task);
    else if (agent.link) this.#transfer(agent);
    else if (!agent.process && (haltOf(this.state, agent) || this.#awaitsSettings(name))) return;
    else if (agent.argv) agent.process || this.do('launched', { agent: name, process: { pid: 1, started: 'now' } });
    else if (!agent.process && !agent.paused && (!task || (task.state === 'running' && (task.briefed || task.slot))))
      this.launch(name);
    else if (handed.length > 0)
      this.do('delivered', luck % 4 ? { found: handed, lost: [] } : { found: [], lost: handed });
    else if (agent.waiting) hasWaited(this.state, agent) && this.do('working', { agent: name });
    else if (wakeFor(this.state, agent)) {
      const woken = wakeFor(this.state, agent) === 'mail' && luck % 2 === 0;
      if (task && !task.briefed) this.do('mailBrief', { task: task.id });
      const attachment = (!woken && attachmentFor(this.state, name, 'seal')) || undefined;
      this.do('turnStarted', { agent: name, typed: null, woken, attachment });
    }
  }

  #house(name: string, task: Task | undefined) {
    if (task?.duty && !task.parent && !task.origin && this.origin)
      this.do('originated', { task: task.id, origin: this.origin });
    this.house(name);
  }

  #awaitsSettings(name: string) {
    return this.state.decisions.some(({ agent, subject }) => agent === name && subject.type === 'settings');
  }

  #transfer(agent: Agent) {
    const next = nextTransfer(this.state, agent);
    if (next === 'push') this.mustDo('pushed', { agent: agent.name, base: this.newCommit() });
    if (next === 'fetch') this.mustDo('fetched', { agent: agent.name, tree: 'tree' });
  }

  #handed(name: string) {
    return this.state.mail.filter(({ to, state }) => to === name && state === 'handed').map(({ id }) => id);
  }

  #exit(name: string, luck: number) {
    this.exit(name, this.#handed(name).slice(0, luck % 3));
  }

  #verify(task: Task, luck: number) {
    const { id, goal, submission, base, conflicts } = task;
    const report = this.report(id);
    const step = this.step(id);
    const passed = luck % 3 !== 0;
    const commit = this.newCommit();
    const files = task.text.includes('Rust') ? ['src/lib.rs'] : pick(FILES, luck + this.state.counters.agent);
    if (step?.type === 'check' && luck % 4 === 0) {
      // A pass that comes late, and speaks for an earlier submission.
      const result = { command: step.command, passed: true, output: '' };
      this.do('checked', { task: id, submission: report.submission - 1, result });
    } else if (luck % 37 === 0) this.do('faulted', { ...report, reason: 'The disk is full.' });
    else if (submission?.merge) passed ? this.do('merged', report) : this.do('merging', { ...report, merge: null });
    else if (step?.type === 'accepted') {
      if (awaitsProof(task, step)) this.prove(id, pick(PROOFS, luck + this.state.seq));
      else if (needsMerge(task) && isNextToMerge(this.state, task))
        this.#merge(task, this.task(goal).tip ?? '', passed && (task.returns > 0 || this.state.seq % 2 === 0));
    } else if (step?.type === 'check base')
      this.do('baseChecked', { commit: base ?? '', command: step.command, passed });
    else if (step?.type === 'commit' || (submission?.results.length && luck % 3 === 2))
      this.do('committed', {
        ...report,
        commit,
        files: luck % 5 && task.access !== 'read' ? files : [],
        unresolved: passed ? [] : conflicts,
      });
    else if (step?.type === 'check') {
      const result = { command: step.command, passed, output: '' };
      if (passed) this.passes.add(`${id} ${submission?.commit} ${step.command}`);
      this.do('checked', { ...report, result });
    }
  }

  #merge({ id, base, submission }: Task, tip: string, clean: boolean) {
    const report = this.report(id);
    if (base === tip)
      return this.do('merging', { ...report, merge: { expected: tip, commit: submission?.commit ?? '' } });
    this.do('synced', { task: id, base: tip, conflicts: clean ? [] : ['a.ts'] });
    return clean ? this.do('combined', report) : this.do('conflicted', { ...report, files: ['a.ts'] });
  }
}
