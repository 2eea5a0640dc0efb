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
  ['memory forget', ({ last }) => ({ ids: [last.memory.entries.at(-1).id] })],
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
  ['triage', () => ({ id: 'p1', verdict: 'kill', reason: sentence() })],
  ['tickets start', () => ({ id: 'k1' })],
  ['tickets drop', () => ({ id: 'k1', reason: sentence() })],
  ['cron', () => ({ schedule: '12h', task: sentence(), name: 'job' })],
  ...['off', 'on', 'run', 'remove'].map((verb) => [`jobs ${verb}`, () => ({ name: 'job' })]),
  ...['diff', 'changes', 'landing', 'proof'].map((name) => [name, ({ goal }) => ({ id: goal })]),
  ['changes file', ({ team, file }) => ({ after: team.git('rev-parse', `HEAD:${file}`) })],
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
  ['scale', () => ({ role: 'deep-reviewer', shares: [sentence(), sentence()] })],
  ['spawn', () => ({ role: 'elite-engineer', name: 'extra' })],
  ['run', () => ({ cmd: ['sleep', '600'], name: 'sleeper' })],
  ...['interrupt', 'pause', 'resume', 'reload', 'kill', 'revive', 'eject'].map((name) => [
    name,
    () => ({ agent: 'extra' }),
  ]),
  ['adopt', () => ({ id: '0123abcd' })],
  ['council', ({ file }) => ({ path: file, roles: ['go-expert', 'deep-reviewer'] })],
  ['rule', () => ({ id: 'dp1', reason: sentence() })],
  ['trust trial', () => ({ role: 'fresh-role', task: sentence() })],
  ['trust vet', () => ({ role: 'fresh-role' })],
  ['hire', () => ({ domain: 'payments' })],
  ['hiring stop', () => ({ id: 'payments' })],
  ['grants revoke', () => ({ id: 'g1' })],
  ['edits revert', () => ({ id: 'pe1' })],
  ['link', ({ team }) => ({ name: 'other', place: join(team.top, 'missing') })],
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

/** An agent's calls that end its task or its process, and so come last. */
export const AGENT_LAST = [
  ['reload', () => ({})],
  ['hand-over', () => ({ notes: sentence() })],
  ['give-up', () => ({ reason: sentence() })],
];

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
