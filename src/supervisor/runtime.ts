import type { EngineProcess } from '../engines/engine.ts';
import type { Agent } from '../protocol/agent.ts';
import type { Pane } from '../terminal/pane.ts';
import type { Panes } from '../terminal/panes.ts';
import type { Jobs } from './jobs.ts';
import type { OracleClient } from './oracle-client.ts';
import type { Team } from './team.ts';
import type { Runs } from './worktrees/runs.ts';

/** What is known of a running agent beyond the journal. It changes too often to be worth keeping, or is secret. */
export type Running = {
  pane: Pane;
  token: string;
  /** Null for a plain command. */
  engine: EngineProcess | null;
  /** The files that its engine reads again while it runs. */
  reloaded: string[];
  exit: { code: number; signal: number | null } | null;
  tool: string | null;
  /** Since its files were last looked at. */
  usedTools: boolean;
  contextPercent: number | null;
};

/** The parts of a supervisor that runners and commands work with. */
export type Runtime = {
  team: Team;
  panes: Panes;
  jobs: Jobs;
  runs: Runs;
  oracle: OracleClient;
  /** By agent name. */
  running: Map<string, Running>;
  /** Where hooks and syscalls are served. */
  url: string;
};

export function agentWithToken({ running }: Runtime, token: string | undefined): string | undefined {
  return [...running].find(([, agent]) => agent.token === token)?.[0];
}

/** What every process beneath an agent carries in its environment. */
export function markOf({ project }: Team, agent: Agent): string {
  return `${project.teamId}:${agent.key}`;
}
