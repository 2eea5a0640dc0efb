import { changedMemory } from '../engines/claude/auto-memory.ts';
import type { ToolEnd } from '../engines/engine.ts';
import { findAgent, openTaskOf } from '../kernel/index.ts';
import { OPERATOR } from '../protocol/agent.ts';
import { visible } from '../protocol/text.ts';
import { dispatchedFrom } from './environment/environment.ts';
import type { Running, Runtime } from './runtime.ts';
import { watchFailures } from './shadow-mind.ts';

type Watcher = (runtime: Runtime, agent: string, end: ToolEnd) => Promise<void> | void;

const WATCHERS: Watcher[] = [countRepeats, noteMissingPrograms, watchFailures, watchAutoMemory];

export async function toolEnded(runtime: Runtime, agent: string, end: ToolEnd): Promise<void> {
  for (const watch of WATCHERS) await watch(runtime, agent, end);
}

/** How many commands to track, since an agent may alternate several, as in build, test, build, test. */
const REMEMBERED = 20;

const KEPT_CHARACTERS = 2000;

/** Failure counts by command. They are not journalled, so they last only as long as the agent's process. */
const streaks = new WeakMap<Running, Map<string, { signature: string; times: number }>>();

function countRepeats({ team, running }: Runtime, agent: string, { command, failure, edited }: ToolEnd): void {
  const own = running.get(agent);
  if (edited && own) streaks.delete(own);
  if (!own || command === null) return;
  const known = streaks.get(own) ?? new Map();
  streaks.set(own, known);
  const last = known.get(command);
  known.delete(command);
  if (failure === null) return;
  // Redact before truncating, because a secret that is cut in half is no longer recognized.
  const tail = team.secrets.scrub(failure).slice(-KEPT_CHARACTERS);
  // Ignore digits when comparing failures, since times, ports and process ids vary.
  const signature = tail.replace(/\d+/g, '0').slice(-KEPT_CHARACTERS / 2);
  const times = last?.signature === signature ? last.times + 1 : 1;
  known.set(command, { signature, times });
  for (const old of [...known.keys()].slice(0, -REMEMBERED)) known.delete(old);
  if (times > 1) team.decide('commandRepeated', { agent, command, failure: tail, times });
}

/** How bash, sh, zsh and `python -m` say that a program is not installed. */
const NOT_FOUND =
  /(?:: |^)([\w.+-]{1,40}): (?:command )?not found$|command not found: ([\w.+-]{1,40})$|python[\d.]*: No module named ([\w.]{1,40})$/gm;

function noteMissingPrograms({ team }: Runtime, agent: string, { command, failure, output }: ToolEnd): void {
  if (command === null) return;
  const named = [...(failure ?? output ?? '').matchAll(NOT_FOUND)].map((match) => match.slice(1).join(''));
  // A name that the agent did not type may come from a test's output, or from a file that it printed.
  const programs = named.filter((name) => command.split(/[\s;&|()]+/).includes(name));
  if (programs.length > 0) team.decide('programsMissing', { agent, programs });
}

const lookedAt = new WeakMap<Running, number>();

/**
 * Warns the operator if Claude Code's memory files changed during an agent's shell command. Only a
 * sandbox could prevent that. The change is not undone, since the operator may have made it.
 */
function watchAutoMemory({ team, running }: Runtime, name: string, { command }: ToolEnd): void {
  const [own, agent] = [running.get(name), findAgent(team.state, name)];
  const task = agent && openTaskOf(team.state, agent);
  if (!own || !task) return;
  const since = Math.max(lookedAt.get(own) ?? 0, task.createdAt);
  // Round up by 1 ms, because file times are finer than `Date.now()` and one change could be reported twice.
  lookedAt.set(own, Date.now() + 1);
  if (command === null) return;
  const { root } = team.project;
  const place = { projectRoot: root, cwd: agent.workspace?.path ?? root, env: dispatchedFrom(team, { agent: name }) };
  const transcripts = team.state.agents.flatMap(({ session }) => session?.transcript ?? []);
  const files = changedMemory(place, since, transcripts);
  if (files.length === 0) return;
  const text = `Claude Code's auto-memory changed while ${name} was running commands: ${visible(files.slice(0, 5).join(', '))}. Your next \`claude\` session will load these files, so review them unless you made the change.`;
  team.decide('noteOnce', { to: OPERATOR, text });
}
