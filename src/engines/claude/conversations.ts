import { readdirSync } from 'node:fs';
import { basename, join } from 'node:path';
import { Refusal } from '../../protocol/refusal.ts';
import { headline } from '../../protocol/text.ts';
import { ifPresent } from '../../system/files.ts';
import type { Environment } from '../../system/project.ts';
import { Transcript } from '../transcript.ts';
import { configFolder } from './sandbox-settings.ts';

const WHERE = '/status in Claude Code shows its session id.';

export function isResumable(path: string): Promise<boolean> {
  return new Transcript(path).holds('"type":"user"');
}

/** The transcript of the user's conversation whose id is, or starts with, `id`. */
export async function findConversation(env: Environment, id: string): Promise<string> {
  const projects = join(configFolder(env), 'projects');
  const within = (folder: string): string[] =>
    (ifPresent(() => readdirSync(folder)) ?? []).map((name) => join(folder, name));
  const found = within(projects)
    .flatMap(within)
    .filter((path) => path.endsWith('.jsonl') && basename(path).startsWith(id.toLowerCase()));
  const [path] = found;
  if (!path)
    throw new Refusal(
      'conversation-not-found',
      `There is no conversation "${headline(id, 40)}" in ${projects}. ${WHERE}`,
    );
  if (found.some((other) => basename(other) !== basename(path)))
    throw new Refusal(
      'ambiguous-id',
      `${found.length} conversations begin with "${headline(id, 40)}". Give more of the id: ${WHERE}`,
    );
  if (!(await isResumable(path)))
    throw new Refusal('empty-conversation', 'That conversation is empty. `spawn` starts a new agent.');
  return path;
}

/** A fork, so that the agent can still be revived, and without the team's prompt, whose syscalls it no longer has. */
export function plainCommand(cwd: string, session: string): string {
  return `cd ${quoted(cwd)} && claude --resume ${quoted(session)} --fork-session --system-prompt-snapshot off`;
}

function quoted(word: string): string {
  return /^[\w/.-]+$/.test(word) ? word : `'${word.replaceAll("'", "'\\''")}'`;
}
