import type { Decision } from '../../protocol/decision.ts';
import { gatesLine } from '../../protocol/graph.ts';
import { diffTone } from '../../protocol/landing-text.ts';
import { plain, shortCommit, visible } from '../../protocol/text.ts';
import type { ActionName } from '../bindings.ts';
import type { Keymap } from '../keymap.ts';
import { keyOf } from '../keymap.ts';
import { column, dotted, type Line, paragraphs, span, type Tone, textOf } from '../lines.ts';
import type { Member, Need } from '../selection.ts';
import { outcomeOf } from './format.ts';

/** They take no room on the screen, so a command could hide something in them. */
const INVISIBLE = /[\p{Cf}\p{Zl}\p{Zp}\p{Default_Ignorable_Code_Point}]/gu;

const STANDARD_OPTIONS = ['yes', 'goal', 'project', 'no'];

const BAR_TONES: Record<string, Tone> = { '█': 'accent', '░': 'dim', '?': 'warn' };

const documents = new WeakMap<object, Line[]>();

export function needDocument({ decision, note }: Need): Line[] {
  const document = documents.get(decision ?? note) ?? (decision ? decisionDocument(decision) : prose(note.text));
  documents.set(decision ?? note, document);
  return document;
}

/** The options that are answered by number. The standard ones have keys of their own. */
export function numberedOptions({ kind, options }: Decision): string[] {
  return kind === 'question' || options.some((option) => !STANDARD_OPTIONS.includes(option)) ? options.slice(0, 9) : [];
}

/** The word that a decision is listed under. */
export function kindOf({ kind, subject }: Decision): string {
  if (subject.type === 'hold') return subject.hold;
  if (['proposal', 'ticket', 'principle'].includes(subject.type)) return subject.type;
  return ['gate', 'stranded', 'budget', 'window', 'login', 'breaker'].includes(subject.type) ? subject.type : kind;
}

/** An agent asks it, and so can read an answer in any words. */
export function isOpenQuestion({ subject }: Decision): boolean {
  return ['ask', 'dialog', 'reply', 'breaker'].includes(subject.type);
}

/** What stands in for the terminal of an agent that has none. */
export function memberDocument({ agent, task }: Member): Line[] {
  const why = task?.waitsFor
    ? `Queued: ${task.waitsFor}.`
    : (agent.note ?? (agent.state === 'stopped' ? 'Stopped.' : 'Its terminal appears here once it has started.'));
  if (!task) return [[], ...paragraphs(why, 'dim')];
  const facts = dotted(
    outcomeOf(task) ?? span(task.state, 'dim'),
    task.mode && span(task.mode, 'dim'),
    task.verification === 'passed' && span('check passed', 'good'),
    task.commit && span(shortCommit(task.commit), 'dim'),
    task.commit && task.branch && span(task.branch, 'dim'),
  );
  const gates = task.gates.length > 0 ? [gatesLine(task.gates)] : [];
  return [
    [],
    [span(task.title, 'strong')],
    facts,
    ...gates,
    [],
    ...(task.result ? prose(task.result) : paragraphs(why, 'dim')),
  ];
}

export function welcomeDocument(keymap: Keymap): Line[] {
  const step = (action: ActionName, text: string): Line => [
    span('  '),
    ...column(keyOf(keymap, action), 7, 'key'),
    span(text),
  ];
  return [
    [],
    [span('  What should the team do?', 'strong')],
    [],
    step('dispatch', 'Give it a goal, or ask a question'),
    step('open', "Type in an agent's terminal"),
    step('leave-pane', 'Come back from it'),
    step('longest-waiting', 'Answer what needs you'),
    step('help', 'See every key'),
    step('quit', 'Leave; the team works on'),
    [],
    [span("  Each agent's live terminal appears here.", 'dim')],
  ];
}

/** Every character of a command or a diff, with the diff in colour. */
export function exact(text: string, tone: Tone = 'plain'): Line[] {
  const shown = visible(text).replace(INVISIBLE, (mark) => `\\u{${mark.codePointAt(0)?.toString(16)}}`);
  const diff = /^(@@ |\+\+\+ |diff --git )/m.test(shown);
  return shown
    .replace(/\n$/, '')
    .split('\n')
    .map((line) => [{ text: line, tone: diff ? diffTone(line) : tone }]);
}

/** What a model wrote, with its Markdown headings in bold. */
export function prose(text: string): Line[] {
  return paragraphs(text.trimEnd()).map((line) =>
    line.map((part) => (/^#{1,6} /.test(part.text) ? span(part.text, 'strong') : part)),
  );
}

/** A trace, with its bars in colour and its times in a gutter. */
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
  const detail = decision.detail ? (binding ? exact(decision.detail) : prose(decision.detail)) : [];
  return [text, options, decision.subject.type === 'hold' ? detail.map(outlined) : detail].flatMap((part) =>
    part.length > 0 ? [[], ...part] : [],
  );
}

/** A line of a plan: each task's heading stands out, and what is set in beneath it wraps clear of the margin. */
function outlined(line: Line): Line {
  const text = textOf(line);
  const indent = /^ +(- )?/.exec(text)?.[0];
  if (indent) return [{ text: indent, tone: 'dim', gutter: true }, span(text.slice(indent.length))];
  return [span(text, /^t\d+ /.test(text) ? 'accent' : 'plain')];
}
