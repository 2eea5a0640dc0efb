import { spawn } from 'node:child_process';
import { headline } from '../protocol/text.ts';
import type { View } from '../protocol/view.ts';
import type { Environment } from '../system/project.ts';
import type { Desktop } from '../terminal/desktop.ts';
import { needsOf } from './selection.ts';
import type { UserConfig } from './user-config.ts';

type Options = { desktop: Desktop; config: UserConfig; env: Environment; onFault(text: string): void };

/** Keeps the window's title true, and calls the operator when a view has something new for them. */
export function callOperator(before: View, view: View, { desktop, config, env, onFault }: Options): void {
  const needs = needsOf(view);
  desktop.setTitle(`${needs.length > 0 ? `(${needs.length}) ` : ''}nexus · ${view.project.name}`);
  const known = new Set(needsOf(before).map(({ id }) => id));
  const fresh = needs.filter(({ id }) => !known.has(id));
  const [first] = fresh;
  if (!first) return;
  const { decision, note } = first;
  const more = fresh.length > 1 ? ` (and ${fresh.length - 1} more)` : '';
  const title = `nexus · ${headline(view.project.name)}`;
  const text = `${decision ? (decision.agent ?? 'nexus') : note.from}: ${headline((decision ?? note).text, 140)}${more}`;
  if (config.bell) desktop.ring();
  if (config.notification !== 'off') desktop.notify(config.notification, `${title} · ${text}`);
  if (!config.notifyCommand) return;
  // An agent wrote the text, so it travels in the environment and is never part of the command.
  spawn('/bin/sh', ['-c', config.notifyCommand], {
    env: { ...env, NEXUS_TITLE: title, NEXUS_TEXT: text },
    stdio: 'ignore',
    detached: true,
  })
    .once('error', (error) => onFault(`notifyCommand could not start: ${error.message}`))
    .once('exit', (code) => code && onFault(`notifyCommand exited with ${code}.`))
    .unref();
}
