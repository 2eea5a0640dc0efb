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

const readUpTo = new WeakMap<Puppet, number>();

/** The mail that has come with the agent's prompts since the last call. */
export async function attachedMail(agent: Puppet) {
  await agent.hears();
  const fresh = agent.requests.slice(readUpTo.get(agent));
  readUpTo.set(agent, agent.requests.length);
  return [...new Set(fresh.map(({ attached }) => attached))].join('');
}

/** That mail, and then the next page of the agent's inbox. */
export async function readMail(agent: Puppet) {
  return (await attachedMail(agent)) + (await agent.syscalls('inbox'));
}

/** Reads mail, ending its turn to wait for more, until it has read each of `wanted`. Returns all that it read. */
export async function readUntil(agent: Puppet, ...wanted: string[]) {
  let read = await readMail(agent);
  while (!wanted.every((text) => read.includes(text))) {
    await agent.says('Waiting.');
    read += await readMail(agent);
  }
  return read;
}
