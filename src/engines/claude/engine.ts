import { basename, join } from 'node:path';
import { Refusal } from '../../protocol/refusal.ts';
import { headline } from '../../protocol/text.ts';
import { namesIn } from '../../system/files.ts';
import type { Environment } from '../../system/project.ts';
import type { Engine } from '../engine.ts';
import { Transcript } from '../transcript.ts';
import { OBEYED_PATHS, prepareLaunch } from './launch.ts';
import { requirePolicyAllows } from './policy.ts';
import { ClaudeProcess } from './process.ts';
import { configFolder } from './sandbox-settings.ts';
import { spentSince } from './spending.ts';

export const CLAUDE: Required<Engine> = {
  kind: 'claude',
  title: 'Claude Code',
  // The first version with the Interrupt hook. Older ones stop at a dialog about that hook.
  oldest: '2.1.335',
  install:
    'Install Claude Code with `npm install -g @anthropic-ai/claude-code`, or see https://code.claude.com/docs/en/setup.',
  update: 'Run `claude update`.',
  models: /^(opus|sonnet|haiku)|claude/,
  enforces: ['tools', 'hooks', 'servers', 'permissionMode', 'adoption'],
  attaches: true,
  obeyed: OBEYED_PATHS,
  // Claude Code reloads these files while it runs. Our hook can block a reload, but a later one still applies the edit.
  reloaded: ['.claude/settings.json', '.claude/settings.local.json'],
  unvetted: [],
  requireAllowed: requirePolicyAllows,
  selfTest: async (...args) => (await import('./self-test/self-test.ts')).selfTest(...args),
  prepare: async (launch) => ({
    program: prepareLaunch(launch),
    attach: (pane, host) => new ClaudeProcess(pane, launch, host),
  }),
  isResumable,
  spentSince,
  conversations: { find: findConversation, plainCommand },
};

const WHERE = '/status in Claude Code shows its session id.';

export function isResumable(path: string): Promise<boolean> {
  return new Transcript(path).holds('"type":"user"');
}

async function findConversation(env: Environment, id: string): Promise<string> {
  const projects = join(configFolder(env), 'projects');
  const within = (folder: string): string[] => namesIn(folder).map((name) => join(folder, name));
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
    throw new Refusal('empty-conversation', 'That conversation is empty. Run `spawn` to start a new agent instead.');
  return path;
}

/** The command that opens a copy of an agent's conversation in `claude`, outside the team. */
export function plainCommand(cwd: string, session: string): string {
  return `cd ${quoted(cwd)} && claude --resume ${quoted(session)} --fork-session --system-prompt-snapshot off`;
}

function quoted(word: string): string {
  return /^[\w/.-]+$/.test(word) ? word : `'${word.replaceAll("'", "'\\''")}'`;
}
