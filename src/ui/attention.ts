import type { View } from '../protocol/view.ts';
import { callFor } from '../protocol/view.ts';
import type { Desktop } from '../terminal/desktop.ts';
import { needsOf } from './selection.ts';
import type { UserConfig } from './user-config.ts';

/** Keeps the window's title true, and calls the operator when a view has something new for them. */
export function callOperator(before: View, view: View, desktop: Desktop, config: UserConfig): void {
  const needs = needsOf(view);
  desktop.setTitle(`${needs.length > 0 ? `(${needs.length}) ` : ''}nexus · ${view.project.name}`);
  const call = callFor(view.project.name, before, view);
  if (!call) return;
  if (config.bell) desktop.ring();
  if (config.notification !== 'off') desktop.notify(config.notification, `${call.title} · ${call.text}`);
}
