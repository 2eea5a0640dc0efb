import { resolve } from 'node:path';
import { sha256 } from '../system/digest.ts';

/** With a proxy set, hooks and syscalls must still go straight to loopback. */
export function pastProxies(env: Record<string, string>): Record<string, string> {
  const direct = [env.no_proxy ?? env.NO_PROXY, '127.0.0.1'].filter(Boolean).join(',');
  const proxied = Object.keys(env).some((name) => /^(https?|all)_proxy$/i.test(name));
  return proxied && direct !== '*,127.0.0.1' ? { ...env, NO_PROXY: direct, no_proxy: direct } : env;
}

/** The variables that an engine logs in with. */
export const CREDENTIAL =
  /^(ANTHROPIC_\w*(API_KEY|AUTH_TOKEN)|CLAUDE_CODE_OAUTH_TOKEN|(OPENAI|CODEX|GEMINI|GOOGLE)_API_KEY|AWS_(ACCESS_KEY_ID|SECRET_ACCESS_KEY|SESSION_TOKEN|BEARER_TOKEN_BEDROCK))$/;

/** Differs where the engines would look elsewhere for their logins and conversations. */
export function accountOf({ HOME = '/', CLAUDE_CONFIG_DIR, CODEX_HOME }: Record<string, string>): string {
  const folders = [CLAUDE_CONFIG_DIR || `${HOME}/.claude`, CODEX_HOME || `${HOME}/.codex`];
  return sha256(JSON.stringify(folders.map((folder) => resolve(folder))));
}
