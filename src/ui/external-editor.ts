import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { Refusal } from '../protocol/refusal.ts';
import { ifPresent, readText } from '../system/files.ts';
import type { Environment } from '../system/project.ts';

/** The editors that are known to take `+LINE`. Others would open a file of that name. */
const TAKES_LINE = /^(\S*\/)?(n?vim?|gvim|nano|pico|emacs(client)?|micro|kak|joe|mcedit|hx)( |$)/;

export async function editElsewhere(text: string, env: Environment): Promise<string> {
  const folder = mkdtempSync(join(tmpdir(), 'nexus-draft-'));
  const file = join(folder, 'draft.md');
  try {
    writeFileSync(file, text);
    await editFile(file, null, env);
    return ifPresent(() => readText(file)) ?? text;
  } finally {
    rmSync(folder, { recursive: true, force: true });
  }
}

export async function editFile(file: string, line: number | null, env: Environment): Promise<void> {
  const editor = env.VISUAL || env.EDITOR || 'vi';
  const args = line && TAKES_LINE.test(editor) ? [`+${line}`, file] : [file];
  // As in git, $EDITOR is a shell command, and may include options.
  const [code] = await once(
    spawn('/bin/sh', ['-c', `${editor} "$@"`, 'sh', ...args], { env, stdio: 'inherit' }),
    'exit',
  );
  if (code !== 0)
    throw new Refusal(
      'editor-failed',
      `${editor} failed, so the text is unchanged. Set $EDITOR to the editor that you use.`,
    );
}
