import { COMMANDS } from '../protocol/commands.ts';
import type { ActionName } from './bindings.ts';

export const LISTS = ['team', 'needs', 'syscalls', 'trust', 'oracle', 'feed'] as const;

export type ListName = (typeof LISTS)[number];

/** What has the keyboard focus. `pane` means an agent's terminal. */
export type Context = ListName | 'pane' | 'scrollback' | 'editor' | 'confirm' | 'reader' | 'picker' | 'review';

export type Binding = {
  keys: readonly string[];
  where: readonly Context[];
  help: string;
  /** The key's label in the footer. The footer shows as many labels as fit, in binding order. */
  hint?: string;
  /** A footer label that appears only while the operator previews a finished goal. */
  landingHint?: string;
  /** The key's label under a fault that an agent has flagged. */
  flagHint?: string;
  /** Lists this binding after the named action, in the footer and in help. */
  after?: string;
};

type KeyedCommand = {
  [Name in keyof typeof COMMANDS]: (typeof COMMANDS)[Name] extends { key: string } ? Name : never;
}[keyof typeof COMMANDS];

export function command(name: KeyedCommand, where: readonly Context[], hint?: string): Binding {
  return { keys: [COMMANDS[name].key], where, help: COMMANDS[name].help, hint };
}

export const FINISHED = ['team', 'needs', 'feed', 'review'] as const;

export type Keymap = (Binding & { action: ActionName })[];

/** The key to show for an action, or the action's palette command if it has no key. */
export function keyOf(keymap: Keymap, action: ActionName): string {
  return keymap.find((binding) => binding.action === action)?.keys[0] ?? `:${action}`;
}
