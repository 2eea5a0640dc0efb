import type { EngineProcess } from '../engines/engine.ts';
import type { Agent } from '../protocol/agent.ts';
import type { Permissions } from '../protocol/autonomy.ts';
import type { Progress } from '../protocol/view.ts';
import type { Jobs } from '../system/jobs.ts';
import type { Pane } from '../terminal/pane.ts';
import type { Panes } from '../terminal/panes.ts';
import type { Attacher } from './attacher.ts';
import type { Remotes } from './remote/remotes.ts';
import type { OracleClient } from './shadow-mind.ts';
import type { Team } from './team.ts';
import type { Runs } from './worktrees/run.ts';

/** In-memory data about a running agent: too volatile or too secret for the journal. */
export type Running = {
  pane: Pane;
  token: string;
  /** Null for a plain program started with `run`. */
  engine: EngineProcess | null;
  /** Null if the engine cannot attach mail to a prompt. */
  attacher: Attacher | null;
  /** The settings files that the agent's engine reloads while it runs. */
  reloaded: string[];
  /** What the process was started with, and the rules that it has been given since. Null if it takes none. */
  permissions: Permissions | null;
  /** For each waiting permission prompt, a function that allows it if a new rule covers it. */
  prompts: Set<() => Promise<void>>;
  /** From the agent's to-do list, and the task that it is about. */
  progress: (Progress & { task: string | null }) | null;
  exit: { code: number; signal: number | null } | null;
  tool: string | null;
  /** Whether the agent has called a tool since its changed files were last listed. */
  usedTools: boolean;
  contextPercent: number | null;
};

export type Runtime = {
  team: Team;
  panes: Panes;
  jobs: Jobs;
  runs: Runs;
  remotes: Remotes;
  oracle: OracleClient;
  running: Map<string, Running>;
  url: string;
};

export function agentWithToken({ running }: Runtime, token: string | undefined): string | undefined {
  return [...running].find(([, agent]) => agent.token === token)?.[0];
}

/** Returns the marker that every descendant process of an agent carries in its environment. */
export function markOf({ project }: Team, agent: Agent): string {
  return `${project.teamId}:${agent.key}`;
}
