import type { TeamRow } from '../protocol/remote.ts';

export function teamState({ working, needsYou, fault }: TeamRow): string {
  const waiting = needsYou > 0 && `${needsYou} needs you`;
  return [working === null ? 'down' : `${working} working`, waiting, fault].filter(Boolean).join(' · ');
}
