import { OPERATOR } from '../../protocol/agent.ts';
import type { Input } from '../../protocol/commands.ts';
import type { Decision, Subject } from '../../protocol/decision.ts';
import { headline } from '../../protocol/text.ts';
import { kill } from '../agents/control.ts';
import { serverAnswered } from '../agents/restart.ts';
import { wake } from '../agents/stop.ts';
import { extend } from '../budget/enforce.ts';
import { windowAnswered } from '../budget/windows.ts';
import type { Change } from '../change.ts';
import { jobAnswered } from '../cron/switches.ts';
import { holdAnswered } from '../goals/holds.ts';
import { gateAnswered, waiveCheck } from '../goals/pass-gates.ts';
import { hireAnswered } from '../hiring/registration.ts';
import { post } from '../mail/post.ts';
import { editAnswered } from '../memory/edits.ts';
import { withoutOutside } from '../outside/frame.ts';
import { clearTicket, dropTicket } from '../proposals/tickets.ts';
import { proposalAnswered } from '../proposals/triage.ts';
import { breakerAnswered } from '../supervision/breakers.ts';
import { loginAnswered } from '../supervision/rests.ts';
import { unansweredDecided } from '../supervision/unanswered.ts';
import { cancel } from '../tasks/cancel.ts';
import { scaleAnswered } from '../tasks/scale.ts';
import { retryDependency } from '../tasks/stranded.ts';
import { quarantineAnswered } from '../trust/quarantine.ts';
import { setStage } from '../trust/stages.ts';
import { approve, asSuggestion } from './approvals.ts';
import { readChoice } from './choice.ts';
import { looseningAnswered } from './loosening.ts';
import { remember } from './permissions.ts';

type Answered<Type extends Subject['type']> = Omit<Decision, 'subject'> & {
  subject: Extract<Subject, { type: Type }>;
  choice: string;
  yes: boolean;
};

/** What each answer does. Null where the kernel only records it, for the supervisor or an engine to act on. */
const EFFECTS: { [Type in Subject['type']]: ((change: Change, answered: Answered<Type>) => unknown) | null } = {
  permission(change, decision) {
    const { subject, choice } = decision;
    if (choice === 'goal' || choice === 'project') remember(change, decision, subject.rule, choice);
  },
  command: (change, { subject, yes }) => approve(change, { text: subject.command, approved: yes }),
  suggestion: (change, { subject, yes }) =>
    approve(change, { text: yes ? subject.command : asSuggestion(subject.command), approved: yes }),
  setup(change, { subject, choice }) {
    if (choice === 'skip') change.emit({ type: 'setup.skipped', key: subject.key });
  },
  settings(change, { subject, agent, yes }) {
    if (yes) approve(change, { text: subject.fingerprint, approved: true });
    else if (agent && change.agent(agent).stopped === null) kill(change, { agent });
  },
  loosening: (change, { subject, yes }) => looseningAnswered(change, subject, yes),
  ask(change, { id, agent, text: question, choice }) {
    const text = `To your question ${id}, "${headline(withoutOutside(question), 100)}": ${choice}`;
    if (agent) post(change, { from: OPERATOR, to: agent, type: 'answer', text });
  },
  reply(change, { agent, choice }) {
    if (agent && choice === 'continue') post(change, { from: OPERATOR, to: agent, type: 'answer', text: 'Carry on.' });
    else if (agent) post(change, { from: OPERATOR, to: agent, type: 'info', text: choice });
  },
  exit(change, { agent, task, yes }) {
    if (agent && yes) wake(change, change.agent(agent));
    else if (agent && task) kill(change, { agent });
  },
  stranded(change, { task, choice }) {
    if (task && choice === 'cancel') cancel(change, { id: task });
    else if (task) retryDependency(change, task);
  },
  server: (change, { subject, agent, yes }) => agent && serverAnswered(change, agent, subject.server, yes),
  scale: (change, { subject, agent, yes }) => agent && scaleAnswered(change, agent, subject.scale, yes),
  hire: (change, { subject, yes }) => hireAnswered(change, subject.id, yes),
  edit: (change, { subject, yes }) => editAnswered(change, subject.edit, yes),
  hold: (change, { subject, task, choice }) => task && holdAnswered(change, task, subject.hold, choice),
  gate: (change, { subject, task, choice }) => task && gateAnswered(change, task, subject.gates, choice),
  budget: (change, { subject, yes }) => yes && extend(change, subject),
  login: loginAnswered,
  breaker(change, { subject, agent, choice }) {
    if (agent && subject.questions) unansweredDecided(change, agent, subject.questions, choice);
    else if (agent) breakerAnswered(change, agent, choice);
  },
  window: (change, { subject, yes }) => windowAnswered(change, subject.name, yes),
  deprecation: (change, { subject, yes }) => yes && setStage(change, { role: subject.role, stage: 'deprecated' }),
  quarantine: (change, { subject, yes }) => quarantineAnswered(change, subject.role, yes),
  proposal: (change, { subject, yes }) => proposalAnswered(change, subject.id, yes),
  ticket: (change, { subject, yes }) => (yes ? clearTicket : dropTicket)(change, { id: subject.id }),
  job: (change, { subject, yes }) => jobAnswered(change, subject, yes),
  waiver: (change, { task, yes }) => task && yes && waiveCheck(change, task),
  dialog: null,
  pane: null,
  landing: null,
  role: null,
  principle: null,
};

export function answer(change: Change, input: Input<'answer'>): void {
  const { decision, choice } = readChoice(change.state, input);
  change.emit({ type: 'decision.answered', id: decision.id, choice });
  takeEffect(change, decision.subject.type, { ...decision, choice, yes: choice === 'yes' });
}

/** The type parameter lets the compiler pair an effect with its subject. */
function takeEffect<Type extends Subject['type']>(change: Change, type: Type, answered: Answered<Type>): void {
  EFFECTS[type]?.(change, answered);
}
