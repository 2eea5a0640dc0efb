import type { Puppet } from '../../../src/engines/scripted/model.ts';

/** The flags of a goal that has a boss and no reviewer, for a story that is not about gates. */
export const UNREVIEWED = ['--role', 'cto', '--mode', 'fast'];

export function shell(agent: Puppet, command: string) {
  return agent.calls('Bash', { command });
}

/** Runs a command, and claims that the task is done. */
export async function finish(agent: Puppet, command: string, summary = 'Done.') {
  await shell(agent, command);
  await agent.closes(summary);
}

/** Reads mail, ending its turn to wait for more, until it has read each of `wanted`. Returns all that it read. */
export async function readUntil(agent: Puppet, ...wanted: string[]) {
  let read = await agent.syscalls('inbox');
  while (!wanted.every((text) => read.includes(text))) {
    await agent.says('Waiting.');
    read += await agent.syscalls('inbox');
  }
  return read;
}
