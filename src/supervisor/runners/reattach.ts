import { programOf } from '../../engines/choice.ts';
import { agentNamed } from '../../kernel/index.ts';
import type { Agent } from '../../protocol/agent.ts';
import { messageOf } from '../../protocol/refusal.ts';
import { headline } from '../../protocol/text.ts';
import { engineFor } from '../engines.ts';
import { dispatchedFrom } from '../environment/environment.ts';
import { RemoteAgent } from '../remote/agent.ts';
import type { Runtime } from '../runtime.ts';
import { agentFolder, describeLaunch, remoteEnvironment } from './describe-launch.ts';
import { connectEngine, keepRunning, newToken } from './running.ts';
import { countLastResponses, stop } from './stop.ts';

/** Takes over an agent that an earlier supervisor left running in a place. If it is gone, that counts as a crash. */
export async function reattach(runtime: Runtime, { name }: Agent, signal: AbortSignal): Promise<void> {
  const { team } = runtime;
  const agent = (): Agent => agentNamed(team.state, name);
  const token = newToken(team);
  try {
    const remote = runtime.remotes.at(agent().workspace?.path) ?? (await runtime.remotes.reconnect(agent(), signal));
    const there = new RemoteAgent(runtime, remote, agentFolder(team, agent()), token);
    const theirs = dispatchedFrom(team, { agent: name });
    const choice = engineFor(team, team.settings.roleOf(agent()), agent().engine, [], theirs);
    const program = await programOf(choice, theirs, team.project.root);
    const top = remote.path;
    const described = describeLaunch(runtime, agent(), {
      choice,
      program,
      top,
      extraFolders: [],
      env: remoteEnvironment(team, top, theirs),
      there,
    });
    const { session, activity } = agent();
    if (!described || !session || activity === 'starting') throw new Error('It had not finished starting.');
    const attached = { transcript: session.transcript, inTurn: activity === 'working' };
    const prepared = await choice.engine.prepare({ ...described.launch, attached });
    const screen = await there.attach(signal);
    await countLastResponses(team, agent());
    team.decide('reattached', { agent: name });
    const running = keepRunning(runtime, name, token, runtime.panes.start(name, there.connect));
    there.replay(screen);
    connectEngine(runtime, name, running, { engine: choice.engine, prepared, permissions: described.permissions });
    there.requests.open();
  } catch (error) {
    if (signal.aborted) return;
    team.decide('remoteLost', { agent: name });
    team.decide('broke', {
      agent: name,
      reason: `was lost: ${headline(messageOf(error), 200).replace(/\.$/, '')}`,
      detail: '',
      crashed: true,
    });
    await stop(runtime, agent());
  }
}
