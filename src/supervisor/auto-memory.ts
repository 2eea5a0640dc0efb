import { changedMemory } from '../engines/claude/auto-memory.ts';
import type { ToolEnd } from '../engines/engine.ts';
import { findAgent, openTaskOf } from '../kernel/index.ts';
import { OPERATOR } from '../protocol/agent.ts';
import { visible } from '../protocol/text.ts';
import { dispatchedFrom } from './environment/environment.ts';
import type { Running, Runtime } from './runtime.ts';

const lookedAt = new WeakMap<Running, number>();

/**
 * Only a sandbox keeps a program from the operator's auto-memory, so they are told of a change. It is not undone, since
 * it may be their own edit.
 */
export function watchAutoMemory({ team, running }: Runtime, name: string, { command }: ToolEnd): void {
  const [own, agent] = [running.get(name), findAgent(team.state, name)];
  const task = agent && openTaskOf(team.state, agent);
  if (!own || !task) return;
  const since = Math.max(lookedAt.get(own) ?? 0, task.createdAt);
  // File times have fractions of a millisecond.
  lookedAt.set(own, Date.now() + 1);
  if (command === null) return;
  const { root } = team.project;
  const place = { projectRoot: root, cwd: agent.workspace?.path ?? root, env: dispatchedFrom(team, { agent: name }) };
  const transcripts = team.state.agents.flatMap(({ session }) => session?.transcript ?? []);
  const files = changedMemory(place, since, transcripts);
  if (files.length === 0) return;
  const text = `Claude Code's auto-memory changed while ${name} was running commands: ${visible(files.slice(0, 5).join(', '))}. Your next \`claude\` loads it, so read it if the change is not yours.`;
  team.decide('noteOnce', { to: OPERATOR, text });
}
