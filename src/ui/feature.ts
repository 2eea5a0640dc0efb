import type { CommandName } from '../protocol/commands.ts';
import type { Section } from './actions/sections.ts';
import type { Ui } from './actions/ui.ts';
import type { Binding } from './keymap.ts';
/** The handler of a key. It receives all `features`, so that a dialog can include sections from other features. */
export type Action = (ui: Ui, features: readonly FeatureUi[]) => Promise<void> | void;

export type FeatureUi = {
  bindings?: Record<string, Binding>;
  actions?: Record<string, Action>;
  /** Commands for which the palette opens a dialog, in place of running them. */
  palette?: Partial<Record<CommandName, (ui: Ui) => void>>;
  /** Sections to add to another feature's dialog, keyed by the action that opens that dialog. */
  sections?: Record<string, Section[]>;
};
