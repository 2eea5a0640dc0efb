// What the supervisor keeps of an agent's process, whether it launched the process or reattached to it.
import { randomBytes } from 'node:crypto';
import type { Engine } from '../../engines/engine.ts';
import type { Permissions } from '../../protocol/autonomy.ts';
import type { Pane } from '../../terminal/pane.ts';
import { Attacher } from '../attacher.ts';
import { hostFor } from '../host.ts';
import type { Running, Runtime } from '../runtime.ts';
import type { Team } from '../team.ts';

export function newToken({ secrets }: Team): string {
  const token = randomBytes(24).toString('hex');
  secrets.add(token, 'token');
  return token;
}

export function keepRunning({ team, running }: Runtime, name: string, token: string, pane: Pane): Running {
  const started: Running = {
    pane,
    token,
    engine: null,
    attacher: null,
    reloaded: [],
    permissions: null,
    prompts: new Set(),
    progress: null,
    exit: null,
    tool: null,
    usedTools: false,
    contextPercent: null,
  };
  running.set(name, started);
  void pane.exited.then((exit) => {
    started.exit = exit;
    team.changed.tell();
  });
  return started;
}

export function connectEngine(
  runtime: Runtime,
  name: string,
  running: Running,
  {
    engine,
    prepared,
    permissions,
  }: { engine: Engine; prepared: Awaited<ReturnType<Engine['prepare']>>; permissions: Permissions | null },
): void {
  const { team } = runtime;
  running.reloaded = engine.reloaded;
  running.permissions = permissions;
  const prompters = team.features.flatMap(({ prompts }) => prompts?.prompter(team, name) ?? []);
  running.attacher = engine.attaches ? new Attacher(team, name, prompters, running.pane.exited) : null;
  running.engine = prepared.attach(running.pane, hostFor(runtime, name, prompters));
}
