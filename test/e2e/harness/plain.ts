import { join } from 'node:path';
import { onTestFinished } from 'vitest';
import type { Team } from './team.ts';
import { TestTerminal } from './terminal.ts';

/** Starts plain `claude` in the operator's checkout, and returns the model's side of it. */
export function startPlain(team: Team, prompt: string, folder = '') {
  const named = ['--name', 'plain', '--append-system-prompt', 'You are the agent `plain`.'];
  const terminal = new TestTerminal(['claude', ...named, '--', prompt], {
    cwd: join(team.root, folder),
    env: team.env,
  });
  onTestFinished(({ task }) => {
    if (task.result?.state === 'fail') console.error(terminal.screen());
    return terminal.close();
  });
  return team.model.agent('plain');
}

/** Adds to the user's own settings. */
export function addSettings(team: Team, settings: object) {
  const own = JSON.parse(team.read('.claude/settings.json', team.home) ?? '{}');
  team.write({ '.claude/settings.json': JSON.stringify({ ...own, ...settings }) }, team.home);
}

/** Adds to what Claude Code keeps about the project, as its dialogs and `claude mcp add` do. */
export function addToProject(team: Team, fields: object) {
  const account = JSON.parse(team.read('.claude/.claude.json', team.home) ?? '{}');
  Object.assign(account.projects[team.root], fields);
  team.write({ '.claude/.claude.json': JSON.stringify(account) }, team.home);
}
