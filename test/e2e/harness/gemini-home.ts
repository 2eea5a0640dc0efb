import { join } from 'node:path';
import type { OfflineHome } from '../../../src/engines/claude/offline-home.ts';
import { writeWhole } from '../../../src/system/files.ts';

/** Creates a home in which Gemini CLI has no account and uses only a model on loopback. Returns its environment. */
export function seedGeminiHome({ home, modelUrl, allow }: Omit<OfflineHome, 'trusted'>): Record<string, string> {
  const settings = {
    security: { auth: { selectedType: 'gemini-api-key' } },
    privacy: { usageStatisticsEnabled: false },
    telemetry: { enabled: false },
    general: { enableAutoUpdate: false, enableAutoUpdateNotification: false, maxAttempts: 1 },
    // Without a model name, Gemini CLI first makes an extra request to choose a model.
    model: { name: 'scripted' },
  };
  writeWhole(join(home, '.gemini/settings.json'), JSON.stringify(settings));
  const rules = allow.map((tool) => `[[rule]]\ntoolName = "${tool}"\ndecision = "allow"\npriority = 100\n`);
  writeWhole(join(home, '.gemini/policies/allowed.toml'), rules.join('\n'));
  return { GEMINI_API_KEY: 'scripted-model-not-a-real-key', GOOGLE_GEMINI_BASE_URL: modelUrl };
}
