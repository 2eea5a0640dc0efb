import { proposalWithId, ticketWithId } from '../../../src/features/gatekeeper/rules/queries.ts';
import { nextDue } from '../../../src/kernel/clock.ts';
import { decide, type RuleInput, type RuleName } from '../../../src/kernel/decide.ts';
import { brief, TERMS } from '../../fixtures/briefs.ts';
import { Kernel, WRITER } from '../../kernel/driver.ts';

export const MINUTE = 60_000;

/** The kernel, with a test in the place of the gatekeeper's runner, and of the clock. */
export class Docket extends Kernel {
  time = Date.parse('2030-01-07T10:00');

  context(caller = 'nexus') {
    return { at: this.time ?? 0, caller, config: this.config, roles: this.roles, routing: this.routing };
  }

  override do<Name extends RuleName>(name: Name, input: RuleInput<Name>, caller = 'nexus') {
    const context = this.context(caller);
    const { events, state, value } = decide(this.state, name, input, context);
    this.journal.push(...events.map((event, index) => ({ ...event, seq: this.state.seq + index + 1, at: context.at })));
    this.state = state;
    return value;
  }

  pass(ms: number) {
    this.time += ms;
    if (nextDue(this.state, this.context()) <= this.time) this.do('tick', null);
  }

  proposal = (id = 'p1') => proposalWithId(this.state, id);
  ticket = (id = 'k1') => ticketWithId(this.state, id);
  standings = () => this.state.docket.proposals.map(({ state }) => state);
  propose = (caller = 'operator', parts = {}) => this.do('propose', { brief: JSON.stringify(brief(parts)) }, caller);
  health = (state: 'green' | 'red') => this.do('healthSeen', { state, commit: 'origin', note: 'so', output: '' });
  look = (id = 'k1', changed: string[] = []) => this.do('ticketLooked', { id, origin: this.origin, changed });

  /** An agent with a goal of its own files a proposal. */
  author(name: string, parts = {}, role = WRITER) {
    this.begin(name, { role });
    return this.propose(name, parts);
  }

  /** Starts a gatekeeper on what waits, and gives its task. */
  batch(principles = '') {
    this.pass(MINUTE);
    this.do('startBatch', { origin: this.origin, principles });
    const task = this.gatekeeper();
    this.start(task.agent);
    return task;
  }

  gatekeeper = () => this.task(this.state.tasks.findLast(({ duty }) => duty?.kind === 'gatekeep')?.id ?? 'none');

  triage(id: string, verdict: RuleInput<'triage'>['verdict'], more = {}, caller = this.gatekeeper().agent) {
    return this.do('triage', { id, verdict, reason: 'Because.', ...TERMS, ...more }, caller);
  }
}
