import type * as z from 'zod';
import type { FEATURE_PROTOCOLS } from '../../features/protocol.ts';
import { OPERATOR } from '../../protocol/agent.ts';
import type { Input } from '../../protocol/commands.ts';
import type { Decision, Subject } from '../../protocol/decision.ts';
import { Refusal } from '../../protocol/refusal.ts';
import type { State } from '../../protocol/state.ts';
import { isOpen } from '../../protocol/task.ts';
import { headline } from '../../protocol/text.ts';
import { kill } from '../agents/control.ts';
import { serverAnswered, wake } from '../agents/restart.ts';
import { extend } from '../budget/enforce.ts';
import { windowAnswered } from '../budget/windows.ts';
import type { Change } from '../change.ts';
import { type DecisionKinds, decisionKind } from '../extensions.ts';
import { holdAnswered } from '../goals/holds.ts';
import { gateAnswered, waiveCheck } from '../goals/pass-gates.ts';
import { keepRemark } from '../goals/steering.ts';
import { post, postAnswer } from '../mail/post.ts';
import { withoutOutside } from '../outside/frame.ts';
import { loginAnswered } from '../supervision/backoff.ts';
import { breakerAnswered, unansweredDecided } from '../supervision/breakers.ts';
import { cancel, retryDependency } from '../tasks/cancel.ts';
import { scaleAnswered } from '../tasks/dispatch.ts';
import { openTasks } from '../tasks/queries.ts';
import { approve, asSuggestion, looseningAnswered } from './approvals.ts';
import { withOptions } from './open.ts';
import { registriesAnswered, remember, unconfinedAnswered, withRules } from './permissions.ts';

type FeatureSubject = z.infer<(typeof FEATURE_PROTOCOLS)[number]['subjects'][number]>['type'];

/** Other spellings of options. Without these, "y" would be read as free text, which means no. */
const SYNONYMS: Record<string, string> = { y: 'yes', once: 'yes', n: 'no' };

const always = (): boolean => true;

/** Handlers for each built-in kind of question. If a kind has no `answered`, code outside the kernel acts on it. */
export const CORE_DECISIONS: DecisionKinds<Exclude<Subject['type'], FeatureSubject>> = {
  permission: {
    kind: 'permission',
    origin: 'prompt',
    takesText: always,
    answered(change, decision) {
      const { subject, choice } = decision;
      if (choice === 'goal' || choice === 'project') remember(change, decision, subject, choice);
    },
  },
  dialog: { ...withOptions('question'), origin: 'prompt', takesText: always },
  pane: { ...withOptions('attention'), origin: 'prompt' },
  ask: {
    kind: 'question',
    origin: 'syscall',
    takesText: always,
    answered(change, { id, agent, text: question, choice }) {
      const text = `To your question ${id}, "${headline(withoutOutside(question), 100)}": ${choice}`;
      const ownWords = `To your question ${id}: ${choice}`;
      if (!agent) return;
      post(change, { from: OPERATOR, to: agent, type: 'answer', text, ownWords });
      keepRemark(change, agent, { text, ownWords });
    },
  },
  server: {
    ...withOptions<'server'>(
      'approval',
      (change, { subject, agent, yes }) => agent && serverAnswered(change, agent, subject.server, yes),
    ),
    origin: 'syscall',
  },
  scale: {
    ...withOptions<'scale'>(
      'approval',
      (change, { subject, agent, yes }) => agent && scaleAnswered(change, agent, subject.scale, yes),
    ),
    origin: 'syscall',
  },
  reply: {
    kind: 'attention',
    origin: 'supervisor',
    takesText: always,
    answered(change, { agent, choice }) {
      if (agent && choice === 'continue') postAnswer(change, agent, 'Carry on.');
      else if (agent) post(change, { from: OPERATOR, to: agent, type: 'info', text: choice });
    },
  },
  breaker: {
    kind: 'attention',
    origin: 'supervisor',
    takesText: always,
    answered(change, { subject, agent, choice }) {
      if (agent && subject.questions) unansweredDecided(change, agent, subject.questions, choice);
      else if (agent) breakerAnswered(change, agent, choice);
    },
  },
  hold: {
    kind: 'approval',
    origin: 'supervisor',
    takesText: ({ hold }) => hold === 'plan',
    answered: (change, { subject, task, choice }) => task && holdAnswered(change, task, subject.hold, choice),
  },
  command: withOptions('approval', (change, { subject, yes }) =>
    approve(change, { text: subject.command, approved: yes }),
  ),
  suggestion: withOptions('approval', (change, { subject, yes }) =>
    approve(change, { text: yes ? subject.command : asSuggestion(subject.command), approved: yes }),
  ),
  setup: withOptions('question', (change, { subject, choice }) => {
    if (choice === 'skip') change.emit({ type: 'setup.skipped', key: subject.key });
  }),
  settings: withOptions('approval', (change, { subject, agent, yes }) => {
    if (yes) approve(change, { text: subject.fingerprint, approved: true });
    else if (agent && change.agent(agent).stopped === null) kill(change, { agent });
  }),
  loosening: withOptions('approval', (change, { subject, yes }) => looseningAnswered(change, subject, yes)),
  exit: withOptions('attention', (change, { agent, task, yes }) => {
    if (agent && yes) wake(change, change.agent(agent));
    else if (agent && task) kill(change, { agent });
  }),
  stranded: withOptions('question', (change, { task, choice }) => {
    if (task && choice === 'cancel') cancel(change, { id: task });
    else if (task) retryDependency(change, task);
  }),
  gate: withOptions(
    'question',
    (change, { subject, task, choice }) => task && gateAnswered(change, task, subject.gates, choice),
  ),
  budget: withOptions('approval', (change, { subject, yes }) => yes && extend(change, subject)),
  window: withOptions('approval', (change, { subject, yes }) => windowAnswered(change, subject.name, yes)),
  login: withOptions('attention', loginAnswered),
  waiver: withOptions('approval', (change, { task, yes }) => task && yes && waiveCheck(change, task)),
  registries: withOptions('approval', (change, { subject, yes }) => registriesAnswered(change, subject.hosts, yes)),
  unconfined: withOptions('approval', (change, { yes }) => unconfinedAnswered(change, yes)),
  place: withOptions('question', (change, { subject, choice }) => {
    const goals = openTasks(change.state).filter(({ course }) => course?.place?.name === subject.name);
    for (const { id } of choice === 'cancel' ? goals : []) if (isOpen(change.task(id))) cancel(change, { id });
  }),
  copy: withOptions('approval', (change, { subject, yes }) => approve(change, { text: subject.key, approved: yes })),
  landing: withOptions('landing'),
  role: withOptions('approval'),
};

export function answer(change: Change, input: Input<'answer'>): void {
  const { decision, choice } = readChoice(change.state, input);
  change.emit({ type: 'decision.answered', id: decision.id, choice });
  decisionKind(decision.subject).answered(change, { ...decision, choice, yes: choice === 'yes' });
}

export function readChoice(state: State, input: Input<'answer'>): { decision: Decision; choice: string } {
  const decision = state.decisions.find(({ id }) => id === input.id);
  if (!decision)
    throw new Refusal(
      'decision-not-found',
      `No decision "${headline(input.id, 20)}" is waiting; it may have been answered or have expired. \`decisions\` lists the open ones.`,
    );
  const word = input.choice.trim().toLowerCase();
  const option = decision.options.find((candidate) => [word, SYNONYMS[word]].includes(candidate.toLowerCase()));
  if (input.rule !== undefined)
    return { decision: withRules(decision, option ?? '', input.rule), choice: option ?? '' };
  if (option) return { decision, choice: option };
  if (decisionKind(decision.subject).takesText(decision.subject)) return { decision, choice: input.choice };
  throw new Refusal(
    'invalid-choice',
    `${decision.id} takes ${decision.options.join(' or ')}, not "${headline(input.choice, 40)}".`,
  );
}
