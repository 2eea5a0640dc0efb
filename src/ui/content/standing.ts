import type { Standing } from '../../protocol/standing.ts';
import { DOUBTED_WEIGHT } from '../../protocol/standing.ts';
import { clamp, column, type Line, span, spread, type Tone } from '../lines.ts';

const ARROWS = { rising: span('↑', 'good'), steady: span('→', 'dim'), falling: span('↓', 'bad') };

const STAGE_TONES: Record<string, Tone> = { trusted: 'good', deprecated: 'warn', quarantined: 'bad' };

/** Three letters tell the stages apart. */
const SHORT_STAGE = 3;

/** A role's row in the trust pane: its stage, weight, lower bound, count and trend, on one line and on two. */
export function drawStanding(row: Standing, width: number, all: Standing[], tone: Tone): { short: Line; long: Line[] } {
  const widest = (text: (other: Standing) => string): number => Math.max(...all.map((other) => text(other).length));
  const stage = stageOf(row);
  const stageTone = STAGE_TONES[stage] ?? 'dim';
  const weight = span(` ${row.weight.toFixed(2)}`, toneOf(row));
  const bound = span(` ≥${row.lowerBound.toFixed(2).replace(/^0/, '')}`, 'dim');
  const countWidth = widest(({ count }) => ` ${count}`);
  const nameWidth = widest(({ role }) => role);

  const room = width - ' 0.00 ≥.00↑'.length - countWidth;
  const stageWidth = room - nameWidth > widest(stageOf) ? widest(stageOf) : SHORT_STAGE;
  const short = [
    ...column(row.role, room - stageWidth - 1, tone),
    span(` ${stage.slice(0, stageWidth).padEnd(stageWidth)}`, stageTone),
    weight,
    bound,
    span(`${row.count}`.padStart(countWidth)),
    ARROWS[row.trend],
  ];

  const record = [
    span(` ${row.confirmed}✓`, row.confirmed > 0 ? 'good' : 'dim'),
    span(` ${row.refuted}✗`, row.refuted > 0 ? 'bad' : 'dim'),
  ];
  const recordWidth = widest(({ confirmed, refuted }) => ` ${confirmed}✓ ${refuted}✗`);
  const length = clamp(width - nameWidth - recordWidth - ' 0.00  '.length, 0, 12);
  const filled = Math.round(row.weight * length);
  const bar = length < 3 ? [] : [span(` ${'━'.repeat(filled)}`, toneOf(row)), span('─'.repeat(length - filled), 'dim')];
  const long = [
    spread([...column(row.role, Math.min(width - 13, nameWidth), tone), ...bar, weight], record, width),
    spread([span(`  ${stage}`, stageTone)], [bound, span(` of ${row.count} `, 'dim'), ARROWS[row.trend]], width),
  ];
  return { short, long };
}

function stageOf({ stage, quarantined }: Standing): string {
  return quarantined ? 'quarantined' : stage;
}

function toneOf({ count, weight }: Standing): Tone {
  return count === 0 ? 'dim' : weight >= 0.85 ? 'good' : weight >= DOUBTED_WEIGHT ? 'warn' : 'bad';
}
