import { type ChildProcessWithoutNullStreams, spawn } from 'node:child_process';
import { Refusal } from '../../../protocol/refusal.ts';
import type { Place } from '../../../protocol/remote.ts';
import { headline } from '../../../protocol/text.ts';
import type { Team } from '../../../supervisor/team.ts';
import { readFirstLine } from '../../../system/lines.ts';
import { commandAt, notInstalled, UNATTENDED } from '../../../system/ssh.ts';
import { Acceptance, type Opening } from '../records.ts';

/** `root` is the other project's full path on its own machine. */
export type Line = { relay: ChildProcessWithoutNullStreams; root: string };

/** Runs `relay` beside the other team and greets it. The relay ends with its input, so it never outlives us. */
export async function dial(team: Team, place: Place, opening: Opening, signal?: AbortSignal): Promise<Line> {
  const args = opening.name ? ['relay', '--start'] : ['relay'];
  const [file, all] = commandAt(place, args, team.env, ['-T', ...UNATTENDED]);
  const relay = spawn(file, all, { cwd: '/', env: team.env, signal });
  let said = '';
  const hear = (text: unknown): void => {
    said = `${said}${text}`.slice(-1000);
  };
  relay.on('error', hear).stderr.on('data', hear);
  relay.stdin.on('error', () => relay.kill());
  const ended = new Promise((resolve) => relay.once('close', resolve));
  relay.stdin.write(`${JSON.stringify(opening)}\n`);
  const line = await readFirstLine(relay.stdout);
  if (line === null) {
    if ((await ended) === 127 && place.host)
      throw new Refusal('not-installed-on-host', notInstalled(place.host, team.env));
    throw new Refusal('link-failed', headline(said.replace('nexus-tui: ', ''), 400) || 'It hung up.');
  }
  const { refusal, root } = readAcceptance(line);
  if (refusal === null) return { relay, root };
  relay.kill();
  throw new Refusal('link-refused', refusal);
}

function readAcceptance(line: string): Acceptance {
  if (line.startsWith('{')) return Acceptance.parse(JSON.parse(line));
  return { root: '', refusal: `A start-up file of the shell there prints "${headline(line, 80)}". Silence it.` };
}
