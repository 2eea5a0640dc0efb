import { test } from 'vitest';
import { config, expectWaitsForYes } from '../../supervisor/cloned-project.ts';

test('gatekeeper.startAlone is not obeyed until the operator says yes', () =>
  expectWaitsForYes('gatekeeper.startAlone', config({ gatekeeper: { startAlone: { ticketUsd: 1, dailyUsd: 2 } } })));
