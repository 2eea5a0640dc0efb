import { accessSync, constants, realpathSync, statSync } from 'node:fs';
import { isAbsolute, join } from 'node:path';
import { execa } from 'execa';
import { Refusal } from '../../protocol/refusal.ts';
import { headline } from '../../protocol/text.ts';
import { maskedDescriptors } from '../../system/descriptors.ts';
import { hasCode } from '../../system/files.ts';
import type { Environment } from '../../system/project.ts';

/** The oldest that our hooks were tested on. A version that lacks one of their events stops at a dialog. */
const OLDEST = '2.1.358';

const HOW = 'Install it with `npm install -g @anthropic-ai/claude-code`, or see https://code.claude.com/docs/en/setup.';

/** Programs that gave a good version, by path and time of change. Asking takes longer than the rest of a dispatch. */
const accepted = new Set<string>();

/** The path of a `claude` that is new enough. */
export async function findClaude(env: Environment): Promise<string> {
  const folders = (env.PATH ?? '').split(':').filter(isAbsolute);
  const path = folders.map((folder) => join(folder, 'claude')).find(isProgram);
  if (!path) {
    throw new Refusal(
      `Claude Code was not found: there is no \`claude\` on PATH. ${HOW} If that changes your PATH, run \`nexus-tui down\` once.`,
    );
  }
  const identity = `${realpathSync(path)}:${statSync(path).mtimeMs}`;
  if (accepted.has(identity)) return path;
  const { all } = await execa(path, ['--version'], {
    env,
    extendEnv: false,
    all: true,
    stdio: ['ignore', 'pipe', 'pipe', ...maskedDescriptors()],
    reject: false,
    timeout: 30_000,
  });
  const version = /^\d+\.\d+\.\d+/m.exec(all ?? '')?.[0];
  if (!version) throw new Refusal(`${path} does not give its version, but says "${headline(all ?? '', 200)}". ${HOW}`);
  if (version.localeCompare(OLDEST, 'en', { numeric: true }) < 0) {
    throw new Refusal(`Claude Code ${version} is too old: ${OLDEST} or later is needed. Run \`claude update\`. ${HOW}`);
  }
  accepted.add(identity);
  return path;
}

function isProgram(path: string): boolean {
  try {
    accessSync(path, constants.X_OK);
    return statSync(path).isFile();
  } catch (error) {
    if (hasCode(error, 'ENOENT', 'EACCES', 'ENOTDIR', 'ELOOP')) return false;
    throw error;
  }
}
