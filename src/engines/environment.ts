import { realpathSync, rmSync, statSync } from 'node:fs';
import { resolve } from 'node:path';
import { sha256 } from '../system/digest.ts';
import { readIfPresent, writeWhole } from '../system/files.ts';
import type { Launch } from './engine.ts';

/** Adds 127.0.0.1 to NO_PROXY, so that agents reach the supervisor without the operator's proxy. */
export function bypassProxies(env: Record<string, string>): Record<string, string> {
  const direct = [env.no_proxy ?? env.NO_PROXY, '127.0.0.1'].filter(Boolean).join(',');
  const proxied = Object.keys(env).some((name) => /^(https?|all)_proxy$/i.test(name));
  return proxied && direct !== '*,127.0.0.1' ? { ...env, NO_PROXY: direct, no_proxy: direct } : env;
}

export const CREDENTIAL =
  /^(ANTHROPIC_\w*(API_KEY|AUTH_TOKEN)|CLAUDE_CODE_OAUTH_TOKEN|(OPENAI|CODEX|GEMINI|GOOGLE)_API_KEY|AWS_(ACCESS_KEY_ID|SECRET_ACCESS_KEY|SESSION_TOKEN|BEARER_TOKEN_BEDROCK))$/;

/** A hash of the folders in which the engines keep their logins and conversations. */
export function accountOf({ HOME = '/', CLAUDE_CONFIG_DIR, CODEX_HOME }: Record<string, string>): string {
  const folders = [CLAUDE_CONFIG_DIR || `${HOME}/.claude`, CODEX_HOME || `${HOME}/.codex`];
  return sha256(JSON.stringify(folders.map((folder) => resolve(folder))));
}

export function otherFolders({ extraFolders, cwd, top }: Launch): string[] {
  return cwd === top ? extraFolders : [...extraFolders, top];
}

/** Whether the role prompt differs from the conversation's original one, saved in `file`. */
export function roleChanged(file: string, role: string, isNew: boolean): boolean {
  if (isNew) writeWhole(file, role);
  const changed = role !== readIfPresent(file);
  // From now on always report a change, since we cannot tell which prompt the conversation kept.
  if (changed) rmSync(file, { force: true });
  return changed;
}

/** A cache key that changes when the program is upgraded. */
export function programKey(path: string): string {
  return `${realpathSync(path)}:${statSync(path).mtimeMs}`;
}
