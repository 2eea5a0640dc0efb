import { issueQuestions } from '../../../src/features/github/rules.ts';
import { openTaskOf } from '../../../src/kernel/tasks/queries.ts';
import { MemberConfig } from '../../../src/protocol/member.ts';
import { Intuition } from '../../../src/protocol/oracle.ts';
import { READER, WRITER } from '../../kernel/driver.ts';
import type { World } from '../world.ts';
import { must, pick, type Subject } from './subject.ts';

const ISSUE = { number: 1, url: 'https://example.com/issues/1', title: 'A fault' };
const INTUITION = Intuition.parse({
  intent: 'PATTERN_RETRIEVAL',
  confidence: 'HIGH',
  answer: 'Seen.',
  evidenceIds: [],
  files: [],
});

function withBusy(move: (world: World, agent: string, choice: number) => unknown) {
  return (world: World, a: number, b: number) => {
    const agent = world.callerOf('inbox', a);
    return agent && move(world, agent, b);
  };
}

/** What engines, worktrees, the bus, GitHub and the config report. */
export const SURROUNDINGS: Subject = {
  moves: {
    tools: [3, withBusy((world, agent) => world.do('toolsFinished', { agent }))],
    repeat: [
      1,
      withBusy((world, agent, b) =>
        world.do('commandRepeated', { agent, command: 'make', failure: 'No.', times: b % 12 }),
      ),
    ],
    dialog: [
      1,
      withBusy((world, agent, b) => {
        const id = world.do('dialogOpened', { agent, text: 'Which?', detail: '', options: ['A', 'B'] });
        if (b % 2) world.do('promptClosed', { id });
      }),
    ],
    hint: [
      1,
      withBusy((world, agent, b) => {
        const task = world.agent(agent).task ?? '';
        world.do('hint', {
          task,
          hints: [{ failure: `${b % 2}`, fix: `${b % 3}`, question: 'Why?', intuition: INTUITION }],
        });
        world.do('log', { type: 'check.tried', task, command: 'make', tree: 'tree', output: '' });
        world.do('log', {
          type: 'syscall',
          caller: agent,
          name: 'intuit',
          input: '',
          summary: '',
          ok: true,
          answer: '',
          ms: 1,
        });
      }),
    ],
    start: [
      3,
      (world, a, b) => {
        const {
          name: agent,
          process,
          session,
          activity,
        } = pick(
          world.state.agents.filter(({ stopped, link, argv }) => stopped === null && !link && !argv),
          a,
        ) ?? {};
        const claim = { agent, fingerprint: `settings ${b % 2}` };
        if (!agent || activity === 'working') return;
        if (process && b % 3) {
          world.do('needsPane', { agent, text: 'It shows a dialog.' });
          world.do('ready', { agent });
        } else if (process) world.do('serversOutlived', { agent });
        else if (session) world.do('conversationChecked', { agent, gone: b % 2 === 0, hasTask: false });
        else if (world.state.decisions.some((decision) => decision.agent === agent)) return;
        else if (b % 3) world.do('settingsChanged', { ...claim, files: ['.mcp.json'], diff: '' });
        else world.do('powersClaimed', { ...claim, file: 'role.md', powers: 'hooks' });
      },
    ],
    down: [
      1,
      (world) => {
        for (const { name, process } of world.state.agents) if (process) world.exit(name);
        for (const down of [true, false]) world.do('setDown', { down });
      },
    ],
    window: [
      1,
      (world, a) =>
        world.do('windowsMeasured', {
          windows: [{ name: '5h', percent: 60 + (a % 40), resetsAt: world.now + 1_200_000 }],
        }),
    ],
    members: [
      2,
      (world, a) => {
        const keeper = MemberConfig.parse({ role: pick([WRITER, READER], a), charter: 'Keep.' });
        world.configure({ members: a % 3 ? { keeper } : {} });
      },
    ],
    program: [
      1,
      (world, a) =>
        a % 2
          ? world.do('run', { cmd: ['cat'] }, 'operator')
          : world.do('adopt', { role: WRITER, transcript: '/own' }, 'operator'),
    ],
    grant: [
      1,
      withBusy((world, agent, b) => {
        world.do('permissionAsked', { agent, rule: { tool: 'Bash', subject: 'make' }, text: '', detail: '' });
        world.answer('permission', b % 2 ? 'goal' : 'project');
        if (b % 3) world.do('revoke', { id: pick(world.state.grants, b)?.id ?? 'g0' }, 'operator');
      }),
    ],
    drop: [
      2,
      (world, a, b) => {
        const draft = {
          to: pick(world.state.agents, a)?.name ?? 'operator',
          type: 'info',
          text: 'From outside.',
        } as const;
        const reason = world.do('collect', { file: `${b % 3}.md`, draft });
        if (reason) world.do('setAside', { name: 'a.md', path: '/rejected/a.md', reason });
      },
    ],
    issue: [
      2,
      (world, a) => {
        const [question] = issueQuestions(world.state);
        const asker = world.state.agents.find(
          (agent) => agent.activity === 'working' && agent.stopped === null && openTaskOf(world.state, agent)?.issue,
        );
        if (question) {
          world.do('questionPosted', { id: question.decision.id, comment: a });
          world.do('answeredOnIssue', { id: question.decision.id, login: 'ann', text: 'The first.' });
        } else if (asker) world.do('ask', { question: 'Which?' }, asker.name);
        else
          world.dispatch('agent', {
            role: WRITER,
            link: ISSUE,
            quotations: [{ source: 'issue #1', text: 'It fails.' }],
          });
      },
    ],
    worktree: [
      2,
      (world, a, b) => {
        const path = `/${a % 3}`;
        if (b % 3 === 0) return world.do('freeSlot', { path });
        world.do('takeSlot', { path, portBase: 4000 + (b % 4) * 10 });
        if (b % 2) world.do('setupFinished', { name: 'agent', reused: false, ms: 1 });
        else world.do('setupFailed', { key: 'lock', name: 'agent', reason: 'It failed.', output: '' });
        world.do('checkCached', { key: `${a % 5}`, fresh: true, flaky: false });
      },
    ],
    tryout: [
      1,
      (world) =>
        world.state.worktrees.tryout
          ? world.do('endTryout', { passed: true, text: 'It works.' })
          : world.do('askTryout', null),
    ],
    approve: [1, (world, a) => world.do('approve', { text: 'make', approved: a % 4 > 0 }, 'operator')],
    note: [
      1,
      (world) => world.do('note', { to: 'operator', text: world.do('admit', { source: 'a page', text: 'So.' }) }),
    ],
    suggest: [1, (world) => world.do('suggest', { command: 'make' })],
  },

  afterEachCommand({ state }) {
    const { slots } = state.worktrees;
    for (const key of ['path', 'number', 'portBase'] as const)
      must(new Set(slots.map((slot) => slot[key])).size === slots.length, `two worktrees share a ${key}`);
  },
};
