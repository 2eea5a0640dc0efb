import { readdirSync } from 'node:fs';
import { join } from 'node:path';
import { product, until } from '../recovery/rig.js';
import { roleFile } from './team.js';
import { sentence } from './words.js';

/** These take over the terminal, or are timed as the team starts and stops. */
export const NOT_TIMED = ['demo', 'attach', 'relay', 'up', 'down'];

/**
 * The calls to time, in an order in which each finds what it needs: `[command, input, note]`. An input is made from the
 * team's names, and from `last`, the latest answer of each command. A command that is not listed is called with no input.
 */
export const OPERATOR = [
  ['log', ({ old }) => ({ seq: old.seq }), '--seq'],
  ['log', ({ old }) => ({ goal: old.goal }), '--goal'],
  ['log', () => ({})],
  ['trace', ({ old }) => ({ id: old.goal })],
  ['cost', ({ old }) => ({ goal: old.goal }), '--goal'],
  ['cost', () => ({})],
  ['mail', ({ old }) => ({ goal: old.goal }), '--goal'],
  ['mail', ({ old }) => ({ thread: old.message }), '--thread'],
  ['mail', () => ({})],
  ['notebook', ({ old }) => ({ agent: old.agent })],
  ['wait', ({ old }) => ({ id: old.goal })],
  ['completion', () => ['bash']],
  ['uninstall', () => ['--dry-run']],
  ['intuit', () => ({ question: sentence() })],
  ['recall', () => ({ query: sentence(3) })],
  ['remember', () => ({ text: sentence() })],
  ['memory', () => ({})],
  ['memory accept', ({ last }) => ({ ids: [last.memory.entries.find(({ accepted }) => !accepted).id] })],
  ['memory forget', ({ last }) => ({ ids: [last.memory.entries.findLast(({ accepted }) => accepted).id] })],
  ['post', () => ({ title: sentence(3), text: sentence(300) })],
  ['persist', () => ({ key: 'key', value: sentence() })],
  ['send', () => ({ to: 'away', type: 'info', text: sentence() })],
  ['peek', () => ({ agent: 'reader' })],
  ['budget', () => ({ of: 'day', usd: 100_000 })],
  ['roles new', () => ({ name: 'fresh-role', access: 'read' })],
  ['roles import', ({ team }) => ({ path: imported(team) })],
  ['trust verdict', () => ({ role: 'go-expert', verdict: 'confirmed', finding: 'claim' })],
  ['trust stage', () => ({ role: 'go-expert', stage: 'active' })],
  ['trust release', () => ({ role: 'go-expert' })],
  ['hold', () => ({ reason: sentence() })],
  ['holds lift', () => ({ id: 'h1' })],
  ['incident', () => ({ reason: sentence() })],
  ['incidents close', () => ({ id: 'i1' })],
  ['error-budget', () => ({ name: 'api', left: 50 })],
  ['propose', ({ file }) => ({ brief: brief(file) })],
  ['triage', () => approval()],
  ['tickets start', () => ({ id: 'k1' })],
  ['tickets drop', () => ({ id: 'k1', reason: sentence() })],
  ['cron', () => ({ schedule: '12h', task: sentence(), name: 'job' })],
  ...['off', 'on', 'remove'].map((verb) => [`jobs ${verb}`, () => ({ name: 'job' })]),
  [
    'cron',
    () => ({ schedule: '12h', task: sentence(), name: 'tidier', role: 'role-1', tier: 'develop' }),
    'with a tier',
  ],
  ['jobs run', () => ({ name: 'tidier' })],
  [
    'cron',
    () => ({ schedule: '12h', task: sentence(), name: 'tester', role: 'role-2', command: 'true' }),
    'with tests',
  ],
  ['jobs run', () => ({ name: 'tester' }), 'with tests'],
  [
    'answer',
    ({ last }) => ({ id: last.decisions.find(({ subject }) => subject.type === 'ask').id, choice: sentence() }),
  ],
  ...['diff', 'changes', 'landing', 'proof'].map((name) => [name, ({ goal }) => ({ id: goal })]),
  ['comment', ({ goal }) => ({ id: goal, lines: 'many/0/0.txt:1', text: sentence() })],
  ['uncomment', ({ goal }) => ({ id: goal, comment: 'c1' })],
  ['edit', ({ goal }) => ({ id: goal, file: 'many/0/0.txt' })],
  ['let-in', ({ goal }) => ({ id: goal, file: 'many/0/0.txt' })],
  ['pr', ({ goal }) => ({ id: goal })],
  ['land', ({ goal }) => ({ id: goal })],
  ['unland', ({ goal }) => ({ id: goal })],
  ['try', ({ goal }) => ({ id: goal })],
  ['drop', ({ goal }) => ({ id: goal, lines: 'many/1/1.txt' })],
  ['mode', ({ open }) => ({ id: open, mode: 'balanced' })],
  ['waive', ({ open }) => ({ id: open, gate: 'check' })],
  ['amend', ({ open }) => ({ id: open, text: sentence() })],
  ['dispatch', () => ({ task: '<stay>', lead: 'one', name: 'doomed' })],
  ['cancel', ({ last }) => ({ id: last.dispatch.id })],
  ['reassign', ({ last }) => ({ id: last.dispatch.id })],
  ['dispatch', () => ({ task: '<write reviewed>', lead: 'one', name: 'reviewed', mode: 'balanced' }), 'with a review'],
  ['dispatch', () => ({ task: '<stay>', role: 'tuner', description: sentence(), access: 'read' }), 'a specialist'],
  ['scale', () => ({ role: 'role-2', shares: [sentence(), sentence()] })],
  ['spawn', () => ({ role: 'elite-engineer', name: 'extra' })],
  ['run', () => ({ cmd: ['sleep', '600'], name: 'sleeper' })],
  ...['interrupt', 'pause', 'resume', 'reload', 'kill', 'revive', 'eject'].map((name) => [
    name,
    () => ({ agent: 'extra' }),
  ]),
  ['adopt', () => ({ id: '0123abcd' })],
  ['council', ({ file }) => ({ path: file, roles: ['go-expert', 'role-3'] })],
  ['rule', () => ({ id: 'dp1', reason: sentence() })],
  ['trust stage', () => ({ role: 'role-0', stage: 'candidate' }), 'candidate'],
  ['trust vet', () => ({ role: 'role-0' })],
  ['trust stage', () => ({ role: 'role-4', stage: 'candidate' }), 'again'],
  ['trust trial', () => ({ role: 'role-4', task: sentence() })],
  ['hire', () => ({ domain: 'payments' })],
  ['hiring stop', () => ({ id: 'payments' })],
  ['grants revoke', () => ({ id: 'g1' })],
  ['edits revert', () => ({ id: 'pe1' })],
  ['link', ({ team }) => ({ name: 'other', place: team.neighbour.project.root })],
  ['bridge', () => ({ team: 'other', to: 'operator', text: sentence() })],
  ['unlink', () => ({ name: 'other' })],
  ['shadow off', () => ({})],
  ['shadow on', () => ({})],
  ['prune', () => ({})],
];

/** The calls of an agent that leads an open goal. */
export const AGENT = [
  ['trace', ({ old }) => ({ id: old.goal })],
  ['diff', ({ goal }) => ({ id: goal })],
  ['intuit', () => ({ question: sentence() })],
  ['recall', () => ({ query: sentence(3) })],
  ['remember', () => ({ text: sentence() })],
  ['send', () => ({ to: 'away', text: sentence() })],
  ['post', () => ({ title: sentence(3), text: sentence(300) })],
  ['classify', () => ({ class: 'code-change' })],
  [
    'finding',
    ({ file }) => ({
      claim: sentence(),
      evidence: sentence(),
      file,
      line: 1,
      quote: 'export const v0',
      severity: 'low',
    }),
  ],
  ['ask', () => ({ question: sentence() })],
  ['mcp', () => ({ name: 'tool', reason: sentence(), command: ['true'] })],
  ['spawn', () => ({ role: 'elite-engineer', name: 'spawned' })],
  ['peek', () => ({ agent: 'spawned' })],
  ['dispatch', () => ({ task: '<stay>', role: 'elite-engineer', name: 'helper' })],
  ['dispute', () => ({ agent: 'helper', case: sideOfDispute() })],
  ['amend', ({ last }) => ({ id: last.dispatch.id, text: sentence() })],
  ['cancel', ({ last }) => ({ id: last.dispatch.id })],
  ...['kill', 'revive'].map((name) => [name, () => ({ agent: 'spawned' })]),
];

const ATTACK = ['reason', 'alternative', 'assumptions', 'evidence', 'missedCases', 'downstream'];

/** Calls that only some agents can make, with a pattern for the agent's name. The calls above start those agents. */
export const ON_DUTY = [
  ['review', () => ({ verdict: 'approve', notes: sentence() }), /^deep-reviewer/],
  ['write-up', () => ({ prompt: roleFile('tuner'), domains: ['queues'] }), /^tuner/],
  ['vote', () => ({ verdict: 'approved', review: sentence() }), /^go-expert/],
  [
    'challenge',
    () => ({ outcome: 'survived', ...Object.fromEntries(ATTACK.map((part) => [part, sentence()])) }),
    /^challenger/,
  ],
  ['run-tests', () => ({}), /^role-2$/],
  ['chores', () => ({}), /^role-1/],
  ['tidy', () => ({ chore: 'prune', reason: sentence() }), /^role-1/],
  ['start-ticket', () => ({ id: 'k1' }), /^role-1/],
];

/** An agent's calls that end its task or its process, and so come last. */
export const AGENT_LAST = [
  ['reload', () => ({ handoff: sentence() })],
  ['hand-over', () => ({ notes: sentence() })],
  ['give-up', () => ({ reason: sentence() })],
];

/** What shows only live state, and so should hardly grow with the team's history and files. */
export const LIVE =
  /^(syscall )?(status|graph|decisions|peek|grants|holds|jobs)$|^view: (first frame|graph|keys|palette)$/;

/** Each view of the dashboard: the keys that open it, and what the screen then shows. */
export const VIEWS = {
  graph: ['T', /[┏╭] Goals/],
  mail: ['M', /[┏╭] Mail/],
  board: ['b', /[┏╭] Board/],
  gatekeeper: ['K', /[┏╭] .*(atekeeper|roposals)/],
  hiring: ['H', /[┏╭] Hir/],
  permissions: ['R', /[┏╭] .*ermissions/],
  autonomy: ['Y', /[┏╭] .*(utonomy|gents)/],
  away: ['W', /[┏╭] .*away/i],
  teams: ['S', /[┏╭] .*[tT]eams/],
  keys: ['?', /[┏╭] Keys/],
  palette: [':', /[┏╭] .*ommand/],
  trace: ['t', /[┏╭] Trace of/],
  diff: ['D', /many\/0\/0\.txt/],
  review: ['L', /0\.txt/],
};

/** Leaves files in `bus/drop/`, and returns a function that waits until they are all sent. */
export function dropLetters({ project }, letters) {
  const [drop, claimed] = ['bus/drop', 'claimed'].map((folder) => join(project.state, folder));
  for (let index = 0; index < letters; index++)
    product.writeWhole(join(drop, `${index}.md`), `---\nto: away\n---\n${sentence()}\n`);
  return () => until('the dropped mail', () => readdirSync(drop).length + readdirSync(claimed).length === 0, 600);
}

function imported({ top }) {
  product.writeWhole(join(top, 'imported.md'), roleFile('imported'));
  return join(top, 'imported.md');
}

function approval() {
  const terms = { criteria: [sentence()], mitigations: sentence(), stop: sentence(), fallback: sentence() };
  return { id: 'p1', verdict: 'approve', reason: sentence(), role: 'elite-engineer', ...terms };
}

function sideOfDispute() {
  const parts = ['Proposal', 'Evidence', 'Cost', 'Reversibility', 'Blast radius', 'Testability'];
  return parts.map((part) => `${part}: src/part0/file0.js:1 ${sentence()}`).join('\n');
}

function brief(file) {
  const parts = 'Problem Evidence Change Alternatives Risks Dependencies Effort Measurement Rollout'.split(' ');
  return [
    ...parts.map((part) => `## ${part}\n${sentence()}`),
    `## Files\n${file}`,
    ...['Reviewers', 'Routes', 'Components'].map((part) => `## ${part}\nNone`),
  ].join('\n');
}
