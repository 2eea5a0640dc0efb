import '../install-features.ts';
import { join } from 'node:path';
import { agentNamed } from '../../src/kernel/agents/names.ts';
import { statusOf, waitsForSlot } from '../../src/kernel/agents/status.ts';
import { decide, type RuleInput, type RuleName } from '../../src/kernel/decide.ts';
import { gatesOf } from '../../src/kernel/goals/gates.ts';
import { isStop } from '../../src/kernel/goals/points.ts';
import { awaitsProof } from '../../src/kernel/goals/proof.ts';
import { goalOf } from '../../src/kernel/goals/settings.ts';
import { withoutUnavailable } from '../../src/kernel/roles.ts';
import { openTaskOf, taskWithId } from '../../src/kernel/tasks/queries.ts';
import { needsMerge, nextStep } from '../../src/kernel/tasks/steps.ts';
import { Config } from '../../src/protocol/config.ts';
import type { Entry } from '../../src/protocol/events.ts';
import { type Proof, unproven } from '../../src/protocol/proof.ts';
import { LANGUAGE } from '../../src/protocol/routing.ts';
import { EMPTY_STATE } from '../../src/protocol/state.ts';
import { isOpen, type Origin, type Task } from '../../src/protocol/task.ts';
import { loadRoles } from '../../src/roster/roles.ts';
import { loadPlaybooks, loadRouting } from '../../src/roster/routing.ts';

export const ORIGIN: Origin = { commit: 'origin', branch: 'main', snapshot: null };
export const [BOSS, WRITER, READER] = ['cto', 'elite-engineer', 'deep-reviewer'];

/** A project with no files of its own, which gets what the package ships. */
const BARE = join(import.meta.dirname, 'no-such-project');
const ROLES = loadRoles(BARE, { HOME: BARE }).roles.map(({ name, access, source, domains }) => ({
  name,
  access,
  source,
  domains,
}));
const ROUTING = loadRouting(BARE).routing;

/** A built-in playbook, in a project of Go. */
export function playbook(alias: string) {
  const found = loadPlaybooks(BARE).playbooks.find(({ aliases }) => aliases.includes(alias));
  if (!found) throw new Error(`No playbook is called ${alias}.`);
  return {
    ...found,
    steps: found.steps.map((step) => (step.role === LANGUAGE ? { ...step, role: 'go-expert' } : step)),
  };
}

/** How a submission fares. `failing` holds commands, and `base` is the base's result. A null `proof` is left to come. */
type Run = {
  summary?: string;
  commit?: string;
  files?: string[];
  failing?: string[];
  base?: boolean;
  merge?: boolean;
  proof?: Partial<Proof> | null;
};

export function closing(summary = 'Done.', { flag = 'NONE', recommendation = 'NONE' } = {}) {
  return `${summary}\n### MEMORY HANDOFF\nNONE\n### EVOLUTION SIGNAL\nNONE\n### CROSS-AGENT FLAG\n${flag}\n### DISPATCH RECOMMENDATION\n${recommendation}`;
}

/** Adds a favourable ruling on each of a review's points that the notes leave out. */
export function withRulings(notes: string, { review }: Task) {
  const left = review?.points?.filter((point) => !notes.includes(`${point}:`)) ?? [];
  return [notes, ...left.map((point) => `${point}: ${isStop(point) ? 'not met' : 'adequate'}`)].join('\n');
}

/** The kernel, with a test in the place of its runners and engines. A `check` in the config starts out approved. */
export class Kernel {
  state = EMPTY_STATE;
  journal: Entry[] = [];
  config: Config;
  /** The clock counts entries, and the milliseconds that a test has let pass. */
  elapsed = 0;
  roles = ROLES;
  routing = ROUTING;
  /** Null is a shared folder. */
  origin: Origin | null;

  constructor({ shared = false, ...config }: Partial<Config> & { shared?: boolean } = {}) {
    this.config = Config.parse(config);
    this.origin = shared ? null : ORIGIN;
    if (config.check) this.do('approve', { text: config.check, approved: true }, 'operator');
  }

  do<Name extends RuleName>(name: Name, input: RuleInput<Name>, caller = 'nexus') {
    const { seq } = this.state;
    const at = seq + this.elapsed;
    const { events, state, value, faults } = decide(this.state, name, input, {
      at,
      caller,
      config: this.config,
      roles: this.roles,
      routing: this.routing,
    });
    if (faults[0]) throw faults[0].error;
    this.journal.push(...events.map((event, index) => ({ ...event, seq: seq + index + 1, at })));
    this.state = state;
    return value;
  }

  agent = (name: string) => agentNamed(this.state, name);
  status = (name: string) => statusOf(this.state, this.agent(name));
  waitsForSlot = (name: string) => waitsForSlot(this.state, this.agent(name));
  task = (id: string) => taskWithId(this.state, id);
  taskOf = (name: string) => this.task(this.agent(name).task ?? '');
  decision = (type: string) => this.state.decisions.find(({ subject }) => subject.type === type);
  mailTo = (name: string) => this.state.mail.filter(({ to }) => to === name).map(({ text }) => text);
  entries = <Type extends Entry['type']>(type: Type) =>
    this.journal.filter((entry): entry is Extract<Entry, { type: Type }> => entry.type === type);
  states = () => this.state.tasks.map(({ state }) => state);
  slots = () => this.state.tasks.filter(({ slot }) => slot).map(({ agent }) => agent);
  course = (id = 't1') => goalOf(this.state, id).course;
  gates = (id = 't1') =>
    gatesOf(this.state, withoutUnavailable(this.state, this), goalOf(this.state, id)).map(
      ({ name, state }) => `${name} ${state}`,
    );
  reviewers = () => this.state.tasks.filter((task) => task.review && isOpen(task)).map(({ agent }) => agent);
  verdicts = () => this.entries('task.judged').map(({ task, verdict }) => `${task} ${verdict}`);

  dispatch(name: string, input: Partial<RuleInput<'dispatch'>> = {}, caller = 'operator') {
    return this.do('dispatch', { task: `Work for ${name}`, name, origin: this.origin, ...input }, caller);
  }

  /** Dispatches, and takes the agent into its first turn. */
  begin(name: string, input: Partial<RuleInput<'dispatch'>> = {}, caller = 'operator') {
    const id = this.dispatch(name, input, caller);
    this.start(name);
    return id;
  }

  /** Gives what the agent is told as its turn begins. */
  start(name: string) {
    this.launch(name);
    return this.turn(name);
  }

  /** A gate's reviewer reads its task, gives its verdict and closes. */
  review(name: string, verdict: 'approve' | 'changes', notes = 'Notes.', builder?: string) {
    this.start(name);
    this.readDiff(name);
    this.do('review', { verdict, notes: withRulings(notes, this.taskOf(name)), builder }, name);
    this.close(name);
  }

  readDiff(agent: string) {
    this.do('diffSent', { task: this.taskOf(agent).id });
    this.do('toolsFinished', { agent });
  }

  pass(minutes: number) {
    this.elapsed += minutes * 60_000;
    this.do('tick', null);
  }

  /** Submits a goal, and has every review approve it. */
  finish(name: string, world: Run = {}) {
    const { id } = this.submit(name, world);
    for (const reviewer of this.reviewers()) {
      this.review(reviewer, 'approve');
      this.exit(reviewer);
    }
    return this.task(id);
  }

  spawn(name: string, role = WRITER, caller = 'operator') {
    this.do('spawn', { role, name }, caller);
    this.launch(name);
  }

  house(name: string) {
    if (!this.agent(name).workspace)
      this.do('workspaceAssigned', { agent: name, workspace: { path: `/${name}`, shared: !this.origin } });
    const task = openTaskOf(this.state, this.agent(name));
    if (task?.state !== 'running' || task.base !== null) return;
    const hasBranch = task.origin && (task.access === 'write' || (task.access === 'plan' && !task.parent));
    this.do('based', { task: task.id, base: 'base', branch: hasBranch ? `nexus/${task.id}` : null });
  }

  launch(name: string) {
    this.house(name);
    this.do('launched', { agent: name, process: { pid: 1, started: 'now' } });
    this.do('sessionStarted', { agent: name, session: { id: name, transcript: '' }, forgot: false });
  }

  exit = (agent: string, found: string[] = []) => this.do('exited', { agent, found });
  turn = (agent: string, typed: string | null = null) => this.do('turnStarted', { agent, typed });
  /** Ends a turn in two parts, as an engine does. Gives the text that sends the agent back. */
  says(agent: string, text: string, more: Partial<RuleInput<'turnEnded'>> = {}) {
    const end = { agent, text, tree: 'tree', background: false, ...more };
    return this.do('turnEnded', { ...end, stage: 'tentative' }) ?? this.do('turnEnded', { ...end, stage: 'final' });
  }

  send = (from: string, to: string, text: string, input: Partial<RuleInput<'send'>> = {}) =>
    this.do('send', { to, text, origin: this.origin, ...input }, from);
  kill = (agent: string, caller = 'operator') => this.do('kill', { agent }, caller);
  revive = (agent: string, caller = 'operator') => this.do('revive', { agent }, caller);
  cancel = (id: string, caller = 'operator') => this.do('cancel', { id }, caller);
  amend = (id: string, text: string) => this.do('amend', { id, text }, 'operator');
  answer = (type: string, choice: string) =>
    this.do('answer', { id: this.decision(type)?.id ?? '', choice }, 'operator');

  /** Reads a page of mail, which then turns up in the transcript. */
  read(name: string) {
    const page = this.do('inbox', { seal: 'seal' }, name);
    this.do('delivered', { found: this.state.mail.filter(({ to }) => to === name).map(({ id }) => id), lost: [] });
    return page;
  }

  /** Reads its mail, and ends its turn with a closing. */
  close(name: string, summary?: string) {
    this.read(name);
    return this.says(name, closing(summary));
  }

  report = (id: string) => ({ task: id, submission: this.task(id).submission?.id ?? 0 });

  step(id: string) {
    const task = this.task(id);
    return task.submission && nextStep(this.state, this.config, task, task.submission);
  }

  submit(name: string, run: Run = {}) {
    this.close(name, run.summary);
    return this.verify(this.taskOf(name).id, run);
  }

  prove(id: string, proof: Partial<Proof> = {}) {
    const none = unproven(this.task(id).submission?.commit ?? '', 'no-new-test');
    this.do('proved', { ...this.report(id), proof: { ...none, runners: ['vitest'], ...proof } });
  }

  /** Plays the runner until it has nothing to do. */
  verify(id: string, { files = ['a.ts'], failing = [], base = true, merge = true, commit, proof }: Run = {}) {
    for (let step = this.step(id); step; step = this.step(id)) {
      const report = this.report(id);
      if (step.type === 'commit')
        this.do('committed', { ...report, commit: commit ?? `c${report.submission}`, files, unresolved: [] });
      else if (step.type === 'check')
        this.do('checked', {
          ...report,
          result: { command: step.command, passed: !failing.includes(step.command), output: 'The output.' },
        });
      else if (step.type === 'check base')
        this.do('baseChecked', { commit: this.task(id).base ?? '', command: step.command, passed: base });
      else if (step.type === 'accepted' && merge && needsMerge(this.task(id))) {
        this.do('merging', { ...report, merge: { expected: 'base', commit: this.task(id).submission?.commit ?? '' } });
        this.do('merged', report);
      } else if (proof !== null && awaitsProof(this.task(id), step)) this.prove(id, proof);
      else break;
    }
    return this.task(id);
  }
}

/** A boss on t1, whose turn has ended, and its worker `api` in the first turn of t2. */
export function withWorker(
  options: ConstructorParameters<typeof Kernel>[0] = {},
  input: Partial<RuleInput<'dispatch'>> = {},
) {
  const kernel = new Kernel(options);
  kernel.begin('boss');
  kernel.dispatch('api', input, 'boss');
  kernel.says('boss', 'Waiting.');
  kernel.start('api');
  return kernel;
}
