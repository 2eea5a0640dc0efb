import { type Actor, OffScript } from '../actor.ts';
import { CHECK } from '../sample-project.ts';

export function reads(actor: Actor, file: string, text?: string): Promise<string> {
  return actor.does('Read', { file_path: file }, text);
}

export async function writes(actor: Actor, file: string, content: string, text?: string): Promise<void> {
  const input = { file_path: file, content };
  if (!(await actor.runs('Write', input, text)).failed) return;
  // Claude Code changes only a file that it has read, and forgets what it read when it is restarted or cleared.
  await reads(actor, file);
  await actor.does('Write', input);
}

export async function edits(actor: Actor, file: string, from: string, to: string, text?: string): Promise<void> {
  const input = { file_path: file, old_string: from, new_string: to };
  if (!(await actor.runs('Edit', input, text)).failed) return;
  const now = (await reads(actor, file)).replace(/^ *\d+[\t→]/gm, '');
  if (!now.includes(to)) await actor.does('Edit', input);
}

/** Runs tests that the story needs to pass: one file's, or all. */
export async function passes(actor: Actor, file: string | null, text?: string): Promise<void> {
  const command = file ? `${CHECK} ${file}` : CHECK;
  if ((await actor.runs('Bash', { command }, text)).failed) throw new OffScript(`\`${command}\` fails.`);
}

/** The test file of a rule. `body` has the rule as `rule`. */
export function ruleTest(file: string, name: string, body: string[]): string {
  return `import assert from 'node:assert/strict';
import { test } from 'node:test';
import rule from '../${file}';

test('${name}', () => {
${body.map((line) => `  ${line}\n`).join('')}});
`;
}
