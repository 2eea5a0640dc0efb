import { COMMANDS } from '../protocol/commands.ts';
import type { ActionName } from './bindings.ts';

export const LISTS = ['team', 'needs', 'syscalls', 'trust', 'oracle'] as const;

export type ListName = (typeof LISTS)[number];

/** Where the keyboard is. In `pane` it is an agent's. */
export type Context = ListName | 'pane' | 'scrollback' | 'editor' | 'confirm' | 'reader' | 'picker';

export type Binding = {
  keys: readonly string[];
  where: readonly Context[];
  help: string;
  /** Its word in the footer, which lists them in this table's order for as long as they fit. */
  hint?: string;
  /** Its word in the footer of a landing's text, if it is offered only there. */
  landingHint?: string;
  /** For a feature's binding: the action that it is listed after. */
  after?: string;
};

type KeyedCommand = {
  [Name in keyof typeof COMMANDS]: (typeof COMMANDS)[Name] extends { key: string } ? Name : never;
}[keyof typeof COMMANDS];

export function command(name: KeyedCommand, where: readonly Context[], hint?: string): Binding {
  return { keys: [COMMANDS[name].key], where, help: COMMANDS[name].help, hint };
}

export const FINISHED = ['team', 'needs', 'reader'] as const;

/** The bindings in force. */
export type Keymap = (Binding & { action: ActionName })[];

/** The key to show for an action. One that has none is still in the palette. */
export function keyOf(keymap: Keymap, action: ActionName): string {
  return keymap.find((binding) => binding.action === action)?.keys[0] ?? `:${action}`;
}
