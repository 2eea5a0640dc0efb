import {
  agentNamed,
  agentUnder,
  findAgent,
  findTask,
  isDormant,
  liveAgents,
  requireLocal,
} from '../../kernel/index.ts';
import { type Agent, OPERATOR } from '../../protocol/agent.ts';
import type { Answer } from '../../protocol/answers.ts';
import { Refusal } from '../../protocol/refusal.ts';
import type { State } from '../../protocol/state.ts';
import { hasCode } from '../../system/files.ts';
import { engineFor } from '../engines.ts';
import { untilLaunched } from '../runners/launch.ts';
import type { Runtime } from '../runtime.ts';
import type { Handlers } from './handler.ts';
import { requireStartable } from './start.ts';

/** How long to wait for an interrupted agent to stop. It normally takes a second or two. */
const INTERRUPT_TIMEOUT_MS = 10_000;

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
    // Wait for the launch, so that a script can call `peek` or `attach` straight away.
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
    // `roleOf` throws if the role's file is broken, which would leave the agent unable to restart.
    if (agent && !agent.argv) team.settings.roleOf(agent);
    const name = team.decide('reload', input, caller);
    return {
      data: { name },
      text:
        name === caller
          ? 'End your turn now, without a final report on your task. You are then restarted.'
          : `${name} will be restarted once its turn has ended.`,
    };
  },

  mcp({ team }, input, { caller }) {
    const agent = agentNamed(team.state, caller);
    engineFor(team, team.settings.roleOf(agent), agent.engine, ['servers']);
    const id = team.decide('requestServer', input, caller);
    return {
      data: { id },
      text: `Your request went to the operator as ${id}. End your turn: the MCP server can only be added between turns, and the answer wakes you.`,
    };
  },

  async interrupt({ team, running }, input) {
    const named = findAgent(team.state, input.agent);
    if (named) requireLocal(named);
    // Interrupt only working agents: at an idle prompt, Esc would clear a draft or open a menu.
    const working = liveAgents(team.state, input.agent).filter(isInTurn);
    const names = working.map(({ name }) => name);
    for (const name of names) {
      const own = running.get(name);
      if (own?.engine) own.engine.interrupt();
      else own?.pane.write('\x03');
    }
    const turning = new Set(names.filter((name) => running.get(name)?.engine));
    // Drop each agent from the set as soon as it stops, since new mail may restart it before the others stop.
    const haveStopped = (): boolean => {
      for (const name of turning) if (!isInTurn(findAgent(team.state, name))) turning.delete(name);
      return turning.size === 0;
    };
    if (!(await team.until(haveStopped, AbortSignal.timeout(INTERRUPT_TIMEOUT_MS))))
      throw new Refusal(
        'interrupt-failed',
        `The turn of ${[...turning].join(', ')} has not stopped despite the interrupt. Look at the pane, or use \`pause\` or \`kill\`.`,
      );
    return done('Interrupted', names, 'No agent is in the middle of a turn.');
  },

  pause(runtime, { agent }, { caller }) {
    const { data, text } = done('Paused', setPaused(runtime, agent, true, caller), 'Nobody is running.');
    const teams = new Set(data.agents.flatMap((name) => findAgent(runtime.team.state, name)?.link ?? []));
    const remote =
      teams.size > 0
        ? ` What was sent to ${[...teams].join(', ')} continues on that team, and its result waits until you resume.`
        : '';
    return { data, text: text + remote };
  },
  resume: (runtime, { agent }, { caller }) =>
    done('Resumed', setPaused(runtime, agent, false, caller), 'Nobody is running.'),
};

function requireScreenToCome(state: State, agent: Agent): void {
  const { name, stopped } = agent;
  requireLocal(agent);
  if (stopped !== null) throw new Refusal('no-screen', `${name} has no screen, because it is stopped: ${stopped}.`);
  if (isDormant(state, agent))
    throw new Refusal(
      'no-screen',
      `${name} has no screen, because it does not start until it has mail or work. \`send ${name} TEXT\` gives it a task.`,
    );
}

/** Pauses or resumes agents. Claude Code waits at its next hook; a plain program gets SIGSTOP. */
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

function isInTurn(agent: Agent | undefined): boolean {
  return agent?.activity === 'working' || agent?.waiting === true;
}
