import type { Engine } from '../engine.ts';
import { findConversation, isResumable, plainCommand } from './conversations.ts';
import { prepareLaunch } from './launch.ts';
import { requirePolicyAllows } from './policy.ts';
import { ClaudeProcess } from './process.ts';
import { OBEYED_PATHS } from './settings.ts';
import { spentSince } from './spending.ts';

export const CLAUDE: Required<Engine> = {
  kind: 'claude',
  title: 'Claude Code',
  // The first with the Interrupt hook. A version that lacks one of our hooks' events stops at a dialog.
  oldest: '2.1.335',
  install: 'Install it with `npm install -g @anthropic-ai/claude-code`, or see https://code.claude.com/docs/en/setup.',
  update: 'Run `claude update`.',
  models: /^(opus|sonnet|haiku)|claude/,
  enforces: ['tools', 'hooks', 'servers', 'permissionMode', 'adoption'],
  obeyed: OBEYED_PATHS,
  // A hook can turn down the reload that their change causes, but not the next one: "don't ask again" in the pane, or
  // an edit of the user's own settings.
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
