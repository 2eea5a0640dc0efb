import { agentNamed, agentUnder, findAgent, findTask, isDormant, liveAgents, requireHere } from '../../kernel/index.ts';
import { type Agent, OPERATOR } from '../../protocol/agent.ts';
import type { Answer } from '../../protocol/answers.ts';
import { Refusal } from '../../protocol/refusal.ts';
import type { State } from '../../protocol/state.ts';
import { hasCode } from '../../system/files.ts';
import { engineFor } from '../engines.ts';
import { untilLaunched } from '../runners/launch.ts';
import type { Runtime } from '../runtime.ts';
import type { Handlers } from './handler.ts';
import { requireStartable } from './startable.ts';

/** An engine stops within a second or two, even on a busy machine. */
const INTERRUPT_PATIENCE_MS = 10_000;

export const AGENT_COMMANDS: Handlers<
  'spawn' | 'run' | 'peek' | 'kill' | 'revive' | 'interrupt' | 'pause' | 'resume' | 'reload' | 'mcp'
> = {
  async spawn({ team }, input, { caller, folder }) {
    await requireStartable(team, input.role, [], { engine: findAgent(team.state, caller)?.engine });
    const name = team.decide('spawn', { ...input, folder }, caller);
    return { data: { name }, text: `Started ${name}, which waits for mail.` };
  },

  async run({ team }, input, { caller, hungUp }) {
    const name = team.decide('run', input, caller);
    // So that a script can go straight on to `peek` or `attach`.
    await untilLaunched(team, name, hungUp);
    return { data: { name }, text: `Started ${name}.` };
  },

  peek({ team, panes, runs }, input, { caller }) {
    const run = caller === OPERATOR && runs.all.find(({ name }) => name === input.agent);
    const { name } = run || agentUnder(team.state, caller, input.agent);
    const screen = panes.get(name)?.text();
    if (screen === undefined && !run) requireScreenToCome(team.state, agentNamed(team.state, name));
    return { data: { agent: name, screen: screen ?? '' }, text: screen ?? '' };
  },

  async kill({ team }, input, { caller, hungUp }) {
    const name = team.decide('kill', input, caller);
    await team.until(() => !findAgent(team.state, name)?.process, hungUp);
    const agent = findAgent(team.state, name);
    const task = findTask(team.state, agent?.task ?? null);
    const kept =
      task?.branch && task.access === 'write'
        ? ` Its work is on the branch ${task.branch} and in ${agent?.workspace?.path}.`
        : '';
    return { data: { name }, text: `Killed ${name}.${kept} \`revive ${name}\` brings it back.` };
  },

  async revive({ team }, input, { caller }) {
    const agent = agentUnder(team.state, caller, input.agent);
    if (!agent.argv) await requireStartable(team, agent.role, [], { engine: agent.engine });
    const name = team.decide('revive', input, caller);
    return { data: { name }, text: `Revived ${name}.` };
  },

  reload({ team }, input, { caller }) {
    const agent = findAgent(team.state, input.agent ?? caller);
    team.reloadRoles();
    // With a broken role file it would be ended and could not start again.
    if (agent && !agent.argv) team.settings.roleOf(agent);
    const name = team.decide('reload', input, caller);
    return {
      data: { name },
      text:
        name === caller
          ? 'End your turn now, with no closing. You are then restarted.'
          : `${name} is restarted once its turn has ended.`,
    };
  },

  mcp({ team }, input, { caller }) {
    const agent = agentNamed(team.state, caller);
    engineFor(team, team.settings.roleOf(agent), agent.engine, ['servers']);
    const id = team.decide('requestServer', input, caller);
    return {
      data: { id },
      text: `The operator has your request as ${id}. End your turn: it takes effect between turns, and the answer wakes you.`,
    };
  },

  async interrupt({ team, running }, input) {
    const named = findAgent(team.state, input.agent);
    if (named) requireHere(named);
    // At an idle prompt, Esc would clear a draft or open a menu.
    const agents = liveAgents(team.state, input.agent).filter(({ activity }) => activity === 'working');
    for (const { name } of agents) {
      const own = running.get(name);
      if (own?.engine) own.engine.interrupt();
      else own?.pane.write('\x03');
    }
    const turning = new Set(agents.filter(({ name }) => running.get(name)?.engine).map(({ name }) => name));
    // Each is struck off as it stops, since mail may start it again before the last has.
    const haveStopped = (): boolean => {
      for (const name of turning) if (findAgent(team.state, name)?.activity !== 'working') turning.delete(name);
      return turning.size === 0;
    };
    if (!(await team.until(haveStopped, AbortSignal.timeout(INTERRUPT_PATIENCE_MS))))
      throw new Refusal(
        'interrupt-failed',
        `The turn of ${[...turning].join(', ')} has not stopped. Look at the pane, or use \`pause\` or \`kill\`.`,
      );
    return done(
      'Interrupted',
      agents.map(({ name }) => name),
      'Nobody is in mid-turn.',
    );
  },

  pause(runtime, { agent }, { caller }) {
    const { data, text } = done('Paused', setPaused(runtime, agent, true, caller), 'Nobody is running.');
    const teams = new Set(data.agents.flatMap((name) => findAgent(runtime.team.state, name)?.link ?? []));
    const abroad =
      teams.size > 0 ? ` What was sent to ${[...teams].join(', ')} goes on there, and its result waits.` : '';
    return { data, text: text + abroad };
  },
  resume: (runtime, { agent }, { caller }) =>
    done('Resumed', setPaused(runtime, agent, false, caller), 'Nobody is running.'),
};

function requireScreenToCome(state: State, agent: Agent): void {
  const { name, stopped } = agent;
  requireHere(agent);
  if (stopped !== null) throw new Refusal('no-screen', `${name} has no screen, because it is stopped: ${stopped}.`);
  if (isDormant(state, agent))
    throw new Refusal(
      'no-screen',
      `${name} has no screen until it has mail or work. \`send ${name} TEXT\` gives it a task.`,
    );
}

/** An engine is held by its next hook. A plain program has none, so it is stopped as a shell would stop it. */
function setPaused({ team, running }: Runtime, agent: string, paused: boolean, caller: string): string[] {
  const names = team.decide('pause', { agent, paused }, caller);
  for (const own of names.map((name) => running.get(name))) {
    try {
      if (own && !own.engine && !own.exit) process.kill(-own.pane.pid, paused ? 'SIGSTOP' : 'SIGCONT');
    } catch (error) {
      if (!hasCode(error, 'ESRCH')) throw error;
    }
  }
  return names;
}

function done(verb: string, agents: string[], nobody: string): Answer<{ agents: string[] }> {
  return { data: { agents }, text: agents.length > 0 ? `${verb} ${agents.join(', ')}.` : nobody };
}
