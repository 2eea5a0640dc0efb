import { dollars } from '../../protocol/budget.ts';
import { headline } from '../../protocol/text.ts';
import { widthOf } from '../../terminal/glyphs.ts';
import type { Keymap, ListName } from '../keymap.ts';
import { keyOf } from '../keymap.ts';
import { clamp, column, type Line, span, spread, type Tone, wrap } from '../lines.ts';
import type { Items } from '../selection.ts';
import { kindOf } from './documents.ts';
import { clock, stateOf } from './format.ts';
import { drawStanding } from './standing.ts';

type Look<Item> = {
  title: string;
  empty(keymap: Keymap): string;
  /** A row as one line and as several. The longer form is used while the whole list fits that way. */
  draw(item: Item, width: number, all: Item[], name: Tone): { short: Line; long?: Line[] };
};

/** Room for `✓ unverified`. */
const STATE_WIDTH = 12;
/** A row of a list is cut to its pane anyway. This only bounds the work. */
const ROW_LENGTH = 240;

const CONFIDENCE = {
  HIGH: 'good',
  MEDIUM: 'accent',
  LOW: 'warn',
  INSUFFICIENT_DATA: 'dim',
  SHADOW_MIND_STALE: 'warn',
} as const;
const SHORTENED: Record<string, string> = { INSUFFICIENT_DATA: 'NO DATA', SHADOW_MIND_STALE: 'STALE' };

export const LOOKS: { [Name in ListName]: Look<Items[Name]> } = {
  team: {
    title: 'Team',
    empty: (keymap) => `No agents yet. Press ${keyOf(keymap, 'dispatch')} to give the team a goal.`,
    draw(member, width, all, tone) {
      const { agent, task, branch, trunk } = member;
      const mail =
        agent.held > 0
          ? [span(`${agent.held} held `, 'warn')]
          : agent.unread > 0
            ? [span(`✉${agent.unread} `, 'warn')]
            : [];
      const context =
        agent.contextPercent === null || agent.state === 'stopped'
          ? []
          : [span(`${Math.round(agent.contextPercent)}%`, agent.contextPercent >= 80 ? 'warn' : 'dim')];
      const narrow = width < 28;
      const spent = agent.role === 'command' ? [] : [span(dollars(agent.costUsd), 'dim')];
      const cost = narrow ? [] : spent;
      const room = width - STATE_WIDTH - (narrow ? 1 : 8);
      const nameWidth = Math.min(room, Math.max(8, ...all.map((other) => widthOf(other.branch + other.agent.name))));
      const start = [
        ...spread([span(branch, 'dim'), span(agent.name, tone)], [], nameWidth),
        span(' '),
        stateOf(member),
      ];
      const lead = task?.waitsFor ?? task?.mode;
      const about = (lead ? `${lead} · ` : '') + headline(task?.title ?? agent.note ?? agent.role, ROW_LENGTH);
      return {
        short: spread(start, [...mail, ...(width >= 38 ? [...context, span(' ')] : []), ...cost], width),
        long: [
          spread(start, cost, width),
          spread([span(trunk + about, 'dim')], [...mail, ...(narrow ? spent : context)], width),
        ],
      };
    },
  },
  needs: {
    title: 'Needs you',
    empty: () => 'Nothing waits for you. Permissions, questions and results come here.',
    draw({ decision, note }, width, _all, tone) {
      const who = [span(`${decision ? (decision.agent ?? 'nexus') : note.from} `, tone)];
      const { at, text } = decision ?? note;
      const when = [span(clock(at), 'dim')];
      const summary = headline(text, ROW_LENGTH);
      return {
        short: [...who, span(summary)],
        long: [
          spread([...who, span(decision ? kindOf(decision) : 'note', decision ? 'warn' : 'dim')], when, width),
          [span(`  ${summary}`)],
        ],
      };
    },
  },
  syscalls: {
    title: 'Syscalls',
    empty: () => 'Each call that an agent makes to the supervisor appears here: dispatch, send, ask, intuit.',
    draw(row, width, all, tone) {
      const caller = column(row.caller, clamp(Math.max(...all.map((other) => other.caller.length)), 4, 12), tone);
      const call = [
        span(`${clock(row.at)} `, 'dim'),
        ...caller,
        span(` ${row.name.toUpperCase()} `, 'accent'),
        span(headline(row.summary, ROW_LENGTH)),
      ];
      return { short: spread(call, [row.ok ? span('OK', 'good') : span('ERR', 'bad')], width) };
    },
  },
  trust: {
    title: 'Trust',
    empty: () => "A role's standing appears once the check has judged its work.",
    draw: drawStanding,
  },
  oracle: {
    title: 'Oracle',
    empty: (keymap) => `Have we seen this, and what fixed it? Press ${keyOf(keymap, 'intuit')} to ask.`,
    draw(row, width, _all, tone) {
      const confidence = span(`${SHORTENED[row.confidence] ?? row.confidence} `, CONFIDENCE[row.confidence]);
      const question = [confidence, span(headline(row.question, ROW_LENGTH), tone)];
      const answer = row.answer
        .split('\n', 5)
        .flatMap((line) => wrap([span(headline(line, ROW_LENGTH), 'dim')], width - 2));
      return { short: question, long: [question, ...answer.map((line) => [span('  '), ...line])] };
    },
  },
};
