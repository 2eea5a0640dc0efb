import { join } from 'node:path';
import { onTestFinished } from 'vitest';
import { connectOrStart } from '../../../src/client/connection.ts';
import type { Puppet } from '../../../src/engines/scripted/model.ts';
import { writeWhole } from '../../../src/system/files.ts';
import { NEXUS, type Team } from './team.ts';
import { TestTerminal } from './terminal.ts';
import { readMail } from './work.ts';

/** Runs a command over the socket, which is faster than starting the command line. */
export async function call(team: Team, name: string, input: object = {}) {
  await team.allowSettings();
  const connection = await connectOrStart(team.project(), team.env);
  return (await connection.call(name, input).finally(() => connection.close())).data as never;
}

/** Spawns agents with no task, and waits until they are idle at their prompts. */
export function spawn(team: Team, ...names: string[]): Promise<Puppet[]> {
  return Promise.all(
    names.map(async (name) => {
      await call(team, 'spawn', { role: 'elite-engineer', name });
      await team.agent(name, 'idle');
      return team.model.agent(name);
    }),
  );
}

/** Dispatches a goal straight to one writer, and waits until its first request reaches the model. */
export async function dispatch(team: Team, name: string, task: string): Promise<Puppet> {
  await call(team, 'dispatch', { task, role: 'elite-engineer', name });
  await team.model.agent(name).hears();
  return team.model.agent(name);
}

/** The agent's pane in a terminal, once it shows `ready`. */
export async function attach(team: Team, name: string, ready = '❯'): Promise<TestTerminal> {
  const terminal = new TestTerminal([process.execPath, NEXUS, 'attach', name], { cwd: team.root, env: team.env });
  onTestFinished(() => terminal.close());
  await terminal.waitFor(ready);
  return terminal;
}

/** Types a prompt and submits it. */
export async function enter(terminal: TestTerminal, text: string): Promise<void> {
  terminal.paste(text);
  await terminal.waitFor(new RegExp(`─\\n❯\\s${text}`));
  terminal.press('enter');
}

export function busPath(team: Team, ...parts: string[]): string {
  return join(team.project().state, 'bus', ...parts);
}

/** Drops a message on the bus, and returns its id once it is posted. */
export async function drop(team: Team, to: string, text: string, header = ''): Promise<string> {
  const { seq } = await call(team, 'status');
  writeWhole(busPath(team, 'drop', `${crypto.randomUUID()}.md`), `---\nto: ${to}\n${header}---\n${text}\n`);
  const entry = await team.entry((e) => e.seq > seq && e.type === 'mail.queued' && e.message.from === 'external');
  return entry.type === 'mail.queued' ? entry.message.id : '';
}

export async function receipt(team: Team, id: string, state: string): Promise<void> {
  await team.entry((entry) => entry.type === `mail.${state}` && 'id' in entry && entry.id === id);
}

export function occurrences(text: string, part: string): number {
  return text.split(part).length - 1;
}

/** Reads the inbox to its last page, and returns each message's text by its id, in order of arrival. */
export async function readAll(agent: Puppet): Promise<Map<string, string>> {
  const texts = new Map<string, string>();
  for (let page = 'Call inbox again.'; page.includes('Call inbox again.'); ) {
    page = await readMail(agent);
    for (const [, , id, text] of page.matchAll(/^\[(\w{8})\] (m\d+): .*\n([\s\S]*?)\n\[\1\] /gm))
      texts.set(id, (texts.get(id) ?? '') + text);
  }
  return texts;
}

/** Pushes t1 out of the live state with ten later goals. Nine depend on one that never ends, so they start no process. */
export async function archiveFinishedGoals(team: Team): Promise<void> {
  const blocker = await call(team, 'dispatch', { task: 'Block the rest', name: 'blocker' });
  for (let goal = 0; goal < 9; goal++) {
    const { id } = await call(team, 'dispatch', { task: 'Filler', dependsOn: [blocker.id] });
    await call(team, 'cancel', { id });
  }
  await call(team, 'kill', { agent: 'blocker' });
  await team.until(({ tasks }) => !tasks.some(({ id }) => id === 't1'));
}
