import { AUTONOMY_NOTES, Autonomy } from '../../protocol/autonomy.ts';
import type { Decision } from '../../protocol/decision.ts';
import { allowedBy } from '../../protocol/decision.ts';
import { gatesLine } from '../../protocol/graph.ts';
import { diffTone } from '../../protocol/landing-text.ts';
import { plain, shortCommit, visible } from '../../protocol/text.ts';
import type { AgentView, TaskView } from '../../protocol/view.ts';
import type { ActionName } from '../bindings.ts';
import { type Keymap, keyOf } from '../keymap.ts';
import { dotted, type Line, paragraphs, type Span, span, type Tone, textOf } from '../lines.ts';
import type { Member, Need } from '../selection.ts';
import { markdown } from './markdown.ts';

/** Matches zero-width characters, which could hide part of a command from the operator. */
const INVISIBLE = /[\p{Cf}\p{Zl}\p{Zp}\p{Default_Ignorable_Code_Point}]/gu;

const STANDARD_OPTIONS = ['yes', 'goal', 'project', 'no'];

const BAR_TONES: Record<string, Tone> = { '█': 'accent', '░': 'dim', '?': 'warn' };

const documents = new WeakMap<object, Line[]>();

export function needDocument({ decision, note }: Need): Line[] {
  const document = documents.get(decision ?? note) ?? (decision ? decisionDocument(decision) : markdown(note.text));
  documents.set(decision ?? note, document);
  return document;
}

/** The answers that the operator picks with digit keys. Standard ones, such as yes, use letters. */
export function numberedOptions({ kind, options }: Decision): string[] {
  return kind === 'question' || options.some((option) => !STANDARD_OPTIONS.includes(option)) ? options.slice(0, 9) : [];
}

export function kindOf({ kind, subject }: Decision): string {
  if (subject.type === 'hold') return subject.hold;
  if (['proposal', 'ticket', 'principle'].includes(subject.type)) return subject.type;
  return ['gate', 'stranded', 'budget', 'window', 'login', 'breaker', 'registries', 'unconfined', 'place'].includes(
    subject.type,
  )
    ? subject.type
    : kind;
}

/** What an agent is doing, and what it will do next. */
export function progressOf({ doing, next }: AgentView): Span[] {
  return [...(doing ? [span(`▸ ${doing}`)] : []), ...(next ? [span(`→ ${next}`, 'dim')] : [])];
}

export function memberDocument({ agent, task }: Member): Line[] {
  const why = task?.waitsFor
    ? `Queued: ${task.waitsFor}.`
    : (agent.note ?? (agent.state === 'stopped' ? 'Stopped.' : "The agent's terminal appears here once it starts."));
  if (!task) return [[], ...paragraphs(why, 'dim')];
  const facts = dotted(
    outcomeOf(task) ?? span(task.state, 'dim'),
    task.mode && span(task.mode, 'dim'),
    task.verification === 'passed' && span('check passed', 'good'),
    task.proof && span(task.proof.replace('-', ' '), task.proof === 'proven' ? 'good' : 'warn'),
    task.commit && span(shortCommit(task.commit), 'dim'),
    task.commit && task.branch && span(task.branch, 'dim'),
  );
  const gates = task.gates.length > 0 ? [gatesLine(task.gates)] : [];
  return [
    [],
    [span(task.title, 'strong')],
    facts,
    ...gates,
    ...(task.pull ? [[span(task.pull, 'accent')]] : []),
    [],
    ...(task.result ? markdown(task.result) : paragraphs(why, 'dim')),
  ];
}

/** Until the operator has chosen what agents may do unasked, the first page asks that. `isTight` saves rows. */
export function welcomeDocument(keymap: Keymap, autonomy: Autonomy | null, isTight: boolean): Line[] {
  const [margin, gap]: [string, Line[]] = isTight ? ['', []] : ['  ', [[]]];
  const row = (label: string, tone: Tone, text: Span): Line => [
    { text: margin + (label && `${label} `.padEnd(8)), tone, gutter: true },
    text,
  ];
  const step = (action: ActionName, text: string): Line => row(keyOf(keymap, action), 'key', span(text));
  const sentence = (text: string, tone: Tone): Line => row('', tone, span(text, tone));
  const question = [
    sentence('What may agents do without asking you?', 'strong'),
    ...gap,
    ...Autonomy.options.map((level) => row(level, 'accent', span(AUTONOMY_NOTES[level]))),
    step('autonomy', 'Choose. Until you do, it is ask'),
    [],
  ];
  return [
    ...gap,
    ...(autonomy ? [] : question),
    sentence('What should the team do?', 'strong'),
    ...gap,
    step('dispatch', 'Give it a goal, or ask a question'),
    step('open', "Type in an agent's terminal"),
    step('leave-pane', 'Return to the dashboard'),
    step('longest-waiting', 'Answer what needs you'),
    step('help', 'See every key'),
    step('quit', 'Quit; the team keeps working'),
    ...(isTight ? [] : [[], sentence("Each agent's live terminal appears here.", 'dim')]),
  ];
}

/** Formats a command or a diff with every character visible, and colours a diff. */
export function exact(text: string, tone: Tone = 'plain'): Line[] {
  const shown = visible(text).replace(INVISIBLE, (mark) => `\\u{${mark.codePointAt(0)?.toString(16)}}`);
  const diff = /^(@@ |\+\+\+ |diff --git )/m.test(shown);
  return shown
    .replace(/\n$/, '')
    .split('\n')
    .map((line) => [{ text: line, tone: diff ? diffTone(line) : tone }]);
}

export function prose(text: string): Line[] {
  return paragraphs(text.trimEnd()).map((line) =>
    line.map((part) => (/^#{1,6} /.test(part.text) ? span(part.text, 'strong') : part)),
  );
}

export function timeline(text: string): Line[] {
  return plain(text)
    .split('\n')
    .map((line): Line => {
      const time = /^\d\d:\d\d:\d\d +/.exec(line)?.[0];
      if (time) return [{ text: time, tone: 'dim', gutter: true }, span(line.slice(time.length))];
      return line.split(/(█+|░+|\?+)/).map((part) => span(part, BAR_TONES[part.charAt(0)]));
    });
}

function decisionDocument(decision: Decision): Line[] {
  const binding = decision.kind === 'permission' || decision.kind === 'approval';
  const text = binding ? exact(decision.text, 'strong') : paragraphs(decision.text, 'strong');
  const options = numberedOptions(decision).map((option, index) => [
    span(` ${index + 1} `, 'focus'),
    span(` ${option}`),
  ]);
  const detail = decision.detail
    ? binding
      ? exact(decision.detail)
      : (decision.kind === 'landing' ? markdown : prose)(decision.detail)
    : [];
  const { subject } = decision;
  const remembered =
    subject.type === 'permission' ? exact(`If remembered, it allows ${allowedBy(subject)}`, 'accent') : [];
  return [[...text, ...remembered], options, subject.type === 'hold' ? detail.map(outlined) : detail].flatMap((part) =>
    part.length > 0 ? [[], ...part] : [],
  );
}

/** Formats a line of a plan: a task's heading is highlighted, and an indented line keeps its indent when it wraps. */
function outlined(line: Line): Line {
  const text = textOf(line);
  const indent = /^ +(- )?/.exec(text)?.[0];
  if (indent) return [{ text: indent, tone: 'dim', gutter: true }, span(text.slice(indent.length))];
  return [span(text, /^t\d+ /.test(text) ? 'accent' : 'plain')];
}

/** Marks where a spinner goes. Each frame overwrites this cell, without a React render. */
export const SPINNER = '⣾';

/** Formats a time of day. An age such as "5m ago" would need redrawing while nothing happens. */
export function clock(at: number): string {
  return new Date(at).toTimeString().slice(0, 5);
}

/** An agent's state as a symbol and a word, so that it is readable without colour. */
export function stateOf({ agent, task }: Member): Span {
  if (agent.state === 'blocked') return span('● needs you', 'warn');
  if (agent.state === 'paused') return span('‖ paused', 'warn');
  if (task?.state === 'checking' || task?.state === 'reviewing') return span(`${SPINNER} ${task.state}`, 'accent');
  if (agent.role === 'command' && agent.note === 'passed') return span('✓ passed', 'good');
  if (agent.role === 'command' && agent.note === 'failed') return span('✗ failed', 'bad');
  if (agent.state === 'stopped') return (task && outcomeOf(task)) ?? span('■ stopped', 'dim');
  if (task?.waitsFor && agent.state === 'waiting') return span('○ queued', 'dim');
  // A shell command gets no spinner, or a dev server would keep the screen redrawing all day.
  if (agent.role === 'command') return agent.state === 'waiting' ? span('○ queued', 'dim') : span('▸ running', 'good');
  if (agent.state === 'working')
    return span(`${SPINNER} ${agent.tool?.replace(/^mcp__.+?__/, '') ?? 'working'}`, 'accent');
  if (agent.state === 'starting') return span(`${SPINNER} starting`, 'dim');
  return agent.state === 'unknown' ? span('? unknown', 'warn') : span(`○ ${agent.state}`, 'dim');
}

const CONCLUSIONS: Record<string, Parameters<typeof span>> = {
  survived: ['✓ survived', 'good'],
  modified: ['↺ modified', 'warn'],
  overturned: ['✗ overturned', 'bad'],
  approved: ['✓ approved', 'good'],
  'approved-with-conditions': ['↺ conditions', 'warn'],
  rejected: ['✗ rejected', 'bad'],
};

export function outcomeOf(task: TaskView): Span | null {
  if (task.state === 'failed') return span('✗ failed', 'bad');
  if (task.state !== 'done') return null;
  if (task.verdict) return task.verdict === 'approve' ? span('✓ approved', 'good') : span('↺ changes', 'warn');
  if (task.landed) return span('✓ landed', 'good');
  if (task.conclusion) return span(...(CONCLUSIONS[task.conclusion] ?? [`✓ ${task.conclusion}`, 'good']));
  return task.verification === 'unverified' || task.verification === 'waived'
    ? span(`✓ ${task.verification}`, 'warn')
    : span('✓ done', 'good');
}
