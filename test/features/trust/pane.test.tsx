import { stripVTControlCharacters } from 'node:util';
import { cleanup, render } from 'ink-testing-library';
import { afterEach, expect, test } from 'vitest';
import { NEW_CAREER, standings } from '../../../src/features/trust/rules/standings.ts';
import { EMPTY_STATE } from '../../../src/protocol/state.ts';
import { List } from '../../../src/ui/panes.tsx';
import { dashboard } from '../../ui/fixtures.ts';

afterEach(cleanup);

const trust = standings(
  {
    ...EMPTY_STATE,
    trust: [
      { role: 'go-expert', confirmed: 15, partial: 1, refuted: 0 },
      { role: 'elite-engineer', confirmed: 0, partial: 0, refuted: 1 },
    ],
    careers: [
      { ...NEW_CAREER, role: 'go-expert', stage: 'trusted', latest: [{ id: 'f1', verdict: 'confirmed' }] },
      { ...NEW_CAREER, role: 'elite-engineer', quarantined: true, latest: [{ id: 't1', verdict: 'refuted' }] },
    ],
  },
  [{ name: 'own', source: 'project' }],
);

const drawn = (width: number, height: number) =>
  stripVTControlCharacters(
    render(<List store={dashboard({ trust }).store} name="trust" width={width} height={height} />).lastFrame(),
  );

test('Trust shows stage, weight, lower bound, count and trend, on two lines while there is room', () => {
  expect(drawn(40, 8)).toMatchInlineSnapshot(`
    "╭ 4 Trust ─────────────────────────────╮
    │ go-expert      ━━━━━━━━ 0.95  15✓ 0✗ │
    │   trusted               ≥.86 of 16 → │
    │ own            ━━━━━━━─ 0.90   0✓ 0✗ │
    │   probationary           ≥.64 of 0 → │
    │ elite-engineer ━━━━━━── 0.75   0✓ 1✗ │
    │   quarantined            ≥.44 of 1 ↓ │
    ╰──────────────────────────────────────╯"
  `);
  expect(drawn(46, 5)).toMatchInlineSnapshot(`
    "╭ 4 Trust ───────────────────────────────────╮
    │ go-expert       trusted      0.95 ≥.86 16→ │
    │ own             probationary 0.90 ≥.64  0→ │
    │ elite-engineer  quarantined  0.75 ≥.44  1↓ │
    ╰────────────────────────────────────────────╯"
  `);
  expect(drawn(32, 5)).toMatchInlineSnapshot(`
    "╭ 4 Trust ─────────────────────╮
    │ go-expert  tru 0.95 ≥.86 16→ │
    │ own        pro 0.90 ≥.64  0→ │
    │ elite-eng… qua 0.75 ≥.44  1↓ │
    ╰──────────────────────────────╯"
  `);
});
