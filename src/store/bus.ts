import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { stringify } from 'yaml';
import type { Message } from '../protocol/mail.ts';
import { writeWhole } from '../system/files.ts';

export function busFolder(state: string): string {
  return join(state, 'bus');
}

/** Puts a message in its recipient's inbox folder, unless it is there. The journal is what counts; this is its copy. */
export function writeMessage(state: string, { id, from, claimed, to, type, replyTo, at, text }: Message): void {
  const path = join(busFolder(state), to, `${id}.md`);
  if (existsSync(path)) return;
  const fields = {
    id,
    from,
    claimed: claimed ?? undefined,
    to,
    type,
    replyTo: replyTo ?? undefined,
    at: new Date(at).toISOString(),
  };
  writeWhole(path, `---\n${stringify(fields)}---\n${text}\n`);
}
