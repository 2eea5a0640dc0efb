import { once } from 'node:events';
import { createServer } from 'node:net';
import { slotOf } from '../../kernel/index.ts';
import { Refusal } from '../../protocol/refusal.ts';
import { PORTS_PER_SLOT } from '../../protocol/worktree.ts';
import { hasCode } from '../../system/files.ts';
import { Jobs } from '../../system/jobs.ts';
import type { Team } from '../team.ts';

/** Worktrees get ports above the well-known ones and below the Linux and macOS ephemeral ranges. */
const FIRST_PORT = 20_000;
const RANGES = 1200;

const slotJobs = new Jobs();

export function slotEnvironment(team: Team, path: string): Record<string, string> {
  const slot = slotOf(team.state, path);
  if (!slot) return {};
  return { PORT: String(slot.portBase), NEXUS_PORT_BASE: String(slot.portBase), NEXUS_SLOT: String(slot.number) };
}

/** Reserves ports for a worktree. Each team searches from its own offset, so clashes are rare. */
export function takeSlot(team: Team, path: string): Promise<void> {
  return slotJobs.queue(team.project.root, async () => {
    if (slotOf(team.state, path)) return;
    const first = Number.parseInt(team.project.teamId, 16);
    for (let step = 0; step < RANGES; step++) {
      const portBase = FIRST_PORT + ((first + step) % RANGES) * PORTS_PER_SLOT;
      const isHeld = team.state.worktrees.slots.some((slot) => slot.portBase === portBase);
      if (!isHeld && (await arePortsFree(portBase))) return void team.decide('takeSlot', { path, portBase });
    }
    throw new Refusal(
      'no-free-ports',
      `There are no ${PORTS_PER_SLOT} consecutive free ports above ${FIRST_PORT}. Stop some servers.`,
    );
  });
}

export async function arePortsFree(portBase: number): Promise<boolean> {
  for (let port = portBase; port < portBase + PORTS_PER_SLOT; port++)
    for (const host of ['127.0.0.1', '::1']) if (await isTaken(port, host)) return false;
  return true;
}

async function isTaken(port: number, host: string): Promise<boolean> {
  const server = createServer((socket) => socket.destroy());
  try {
    await once(server.listen(port, host), 'listening');
  } catch (error) {
    // Treat a machine without IPv6 as having that port free.
    if (hasCode(error, 'EADDRNOTAVAIL', 'EAFNOSUPPORT')) return false;
    if (hasCode(error, 'EADDRINUSE', 'EACCES')) return true;
    throw error;
  }
  await once(server.close(), 'close');
  return false;
}
