import * as z from 'zod';
import { EnginesConfig } from '../protocol/engine.ts';
import { PlacesConfig } from '../protocol/place.ts';
import { readJsonFile } from '../system/json-file.ts';
import type { Environment } from '../system/project.ts';
import { HostsConfig, NotifyConfig, userConfigFile } from '../system/user-config-file.ts';
import { isKeyName, usualKeyName } from '../terminal/decoder.ts';
import { isActionName, keymapOf } from './bindings.ts';

const Keys = z
  .record(
    z.string(),
    z.preprocess((keys) => (typeof keys === 'string' ? [keys] : keys), z.array(z.string().overwrite(usualKeyName))),
  )
  .superRefine((own, context) => {
    for (const [action, keys] of Object.entries(own)) {
      const message = faultOf(action, keys, own);
      if (message) context.addIssue({ code: 'custom', path: [action], message });
    }
  });

export const UserConfig = z.strictObject({
  keys: Keys.default({}).describe('For each action, a key or a list of keys that replaces the default.'),
  bell: z.boolean().default(true).describe("Ring the terminal's bell when something needs you."),
  notification: z
    .enum(['osc9', 'osc99', 'osc777', 'off'])
    .default('osc9')
    .describe('The escape sequence for a desktop notification.'),
  ...NotifyConfig.shape,
  ...HostsConfig.shape,
  ...EnginesConfig.shape,
  ...PlacesConfig.shape,
});
export type UserConfig = z.infer<typeof UserConfig>;

export function readUserConfig(env: Environment): UserConfig {
  return readJsonFile(userConfigFile(env), UserConfig);
}

function faultOf(action: string, keys: string[], own: Record<string, string[]>): string | null {
  const keymap = keymapOf(own);
  if (!isActionName(action))
    return `is no action; expected one of ${keymap.map((binding) => binding.action).join(', ')}`;
  const unknown = keys.find((key) => !isKeyName(key));
  if (unknown !== undefined)
    return `has ${JSON.stringify(unknown)}; expected a key such as d, D, ctrl+g, alt+enter or f2`;
  if (action === 'leave-pane' && keys.length === 0)
    return 'is empty; expected a key, since without one a pane could not be left';
  const where = keymap.find((binding) => binding.action === action)?.where ?? [];
  const typed = keys.find((key) => /^(.|space)$/u.test(key));
  if (typed && (where.includes('pane') || where.includes('editor'))) {
    return `has "${typed}", which could then not be typed; expected a key such as ctrl+g or f2`;
  }
  for (const other of keymap) {
    const shared = other.keys.find((key) => keys.includes(key));
    if (shared && other.action !== action && other.where.some((context) => where.includes(context))) {
      return `has "${shared}", which is also the key of ${other.action}; give one of the two actions another key`;
    }
  }
  return null;
}
