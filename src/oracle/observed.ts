import type { Event } from '../protocol/events.ts';

export const OBSERVED: readonly Event['type'][] = [
  'task.created',
  'task.handed',
  'goal.steered',
  'check.tried',
  'task.closed',
  'task.committed',
  'task.checked',
  'task.judged',
  'finding.judged',
  'task.ended',
];
