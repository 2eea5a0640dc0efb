import { join } from 'node:path';
import type { OfflineHome } from '../../../src/engines/claude/offline-home.ts';
import { writeWhole } from '../../../src/system/files.ts';

const OFF = ['apps', 'plugins', 'remote_plugin', 'daemon_updates', 'daemon_auto_start', 'api_key_model_discovery'];

/** Creates a home in which Codex has no account and uses only a model on loopback. Returns its environment. */
export function seedCodexHome({ home, modelUrl, trusted }: Omit<OfflineHome, 'allow'>): Record<string, string> {
  const lines = [
    'model_provider = "scripted"',
    'check_for_update_on_startup = false',
    'analytics.enabled = false',
    'feedback.enabled = false',
    'tui.show_tooltips = false',
    ...OFF.map((feature) => `features.${feature} = false`),
    '[model_providers.scripted]',
    'name = "scripted"',
    `base_url = "${modelUrl}/v1"`,
    'env_key = "SCRIPTED_API_KEY"',
    'wire_api = "responses"',
    'request_max_retries = 0',
    'stream_max_retries = 0',
    ...trusted.flatMap((path) => [`[projects.${JSON.stringify(path)}]`, 'trust_level = "trusted"']),
  ];
  writeWhole(join(home, '.codex/config.toml'), `${lines.join('\n')}\n`);
  return { SCRIPTED_API_KEY: 'scripted-model-not-a-real-key' };
}
