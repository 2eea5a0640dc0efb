import { owedInHiring, toRegister } from '../../../src/features/hiring/rules/hires.ts';
import { careerOf } from '../../../src/features/trust/rules/standings.ts';
import { findAgent } from '../../../src/kernel/agents/names.ts';
import { FindingVerdict } from '../../../src/protocol/standing.ts';
import { READER, WRITER } from '../../kernel/driver.ts';
import { must, pick, type Subject } from '../../simulation/subjects/subject.ts';

const DOMAINS = ['rust', 'rust', 'swift'];
const ROLES = ['rust-expert', READER, WRITER];

export const HIRING: Subject = {
  moves: {
    hire: [3, (world, a) => world.do('hire', { domain: pick(DOMAINS, a) }, 'operator')],
    stop: [1, (world, a) => world.do('stopHire', { id: pick(DOMAINS, a) }, 'operator')],
    // Work in a language that nobody covers, which names it.
    gap: [5, (world) => world.dispatch('agent', { role: WRITER, task: 'Mend the Rust parser.', mode: 'fast' })],
    survey: [3, (world, a) => world.do('surveyed', { shares: a % 4 ? { rust: 1 } : { rust: 0.5, go: 0.5 } })],
    trial: [1, (world) => world.do('startTrial', { role: 'rust-expert', text: 'Why?', origin: world.origin })],
    vet: [1, (world) => world.do('startVetting', { role: 'rust-expert', prompt: 'Mind locks.', breaches: [] })],
    route: [2, (world, a) => world.dispatch('agent', { domain: pick(['rust', 'go'], a) })],
    judge: [
      3,
      (world, a, b) => {
        const verdict = { role: pick(ROLES, a), verdict: pick(FindingVerdict.options, b), on: undefined };
        world.do('overrule', { ...verdict, finding: `claim-${world.state.seq}` }, 'operator');
      },
    ],
    specialist: [
      1,
      (world) => {
        const name = world.callerOf('write-up', 0);
        if (name) world.do('writeUp', { prompt: 'Tune.', domains: ['queues'] }, name);
        else world.dispatch('tuner', { role: 'tuner', description: 'Tunes.', access: 'write' });
      },
    ],
    // Enough in a row for a quarantine, and then for a proposal to deprecate the role.
    fail: [
      1,
      (world, a) => {
        const role = pick(['rust-expert', 'deep-planner', 'elixir-engineer'], a);
        for (let times = 0; times < 3; times++) {
          const task = world.dispatch('agent', { role, mode: 'fast' });
          const { agent, slot } = world.task(task);
          if (!slot) return;
          world.start(agent);
          world.do('giveUp', { reason: 'Too hard.' }, agent);
          for (const finding of [`${task}-a`, `${task}-b`, `${task}-c`, `${task}-d`])
            world.do('overrule', { role, verdict: 'refuted', finding, on: undefined }, 'operator');
        }
      },
    ],
    release: [1, (world, a) => world.do('releaseRole', { role: pick(ROLES, a) }, 'operator')],
  },

  run(world, luck) {
    for (const { id, domain, draft } of toRegister(world.state)) {
      const role = { name: draft.role, access: 'read', source: 'project', domains: [domain] } as const;
      if (luck % 5) world.roles = [...world.roles.filter(({ name }) => name !== role.name), role];
      world.mustDo('registered', { id, fault: luck % 5 ? null : 'It cannot be written.' });
    }
  },

  duty(world, task, luck) {
    const { agent } = task;
    const owed = owedInHiring(world.state, task);
    const role = `${world.state.hiring.hires.find((hire) => hire.task === task.id)?.domain}-expert`;
    const draft = { role, prompt: 'Mind locks.', files: [{ path: 'r.md', text: 'Mind locks.' }], trial: 'Why?' };
    if (owed === 'trend') world.do('trend', { value: 1, reason: 'It grows.' }, agent);
    else if (owed === 'cosign')
      world.do('cosign', { verdict: luck % 4 ? 'co-signed' : 'withheld', reason: 'So.' }, agent);
    else if (owed)
      world.do('drafted', luck % 5 ? { draft: { ...draft, expected: 'A lock.' } } : { breaches: 'Too long.' }, agent);
  },

  afterEachCommand({ state }, before, entries) {
    for (const entry of entries) {
      // What the operator says to an agent that had the role before cannot be refused.
      if (entry.type !== 'task.created' || findAgent(before, entry.record.agent)) continue;
      if (careerOf(before, entry.record.role).stage !== 'candidate') continue;
      const isStill = careerOf(state, entry.record.role).stage === 'candidate';
      must(!isStill || entry.record.duty?.kind === 'trial', `${entry.record.id} is real work for a candidate`);
    }
  },

  atRest({ state }) {
    for (const { id, phase, endedAt } of state.hiring.hires)
      must(endedAt !== null || phase === 'probation', `${id} stays in its ${phase} for ever`);
  },
};
