import { Refusal } from '../protocol/refusal.ts';
import { asAgent } from '../protocol/view.ts';
import { isLive } from '../protocol/worktree.ts';
import type { Environment, Project } from '../system/project.ts';
import { Compositor } from '../terminal/compositor.ts';
import { Desktop } from '../terminal/desktop.ts';
import { widthOf } from '../terminal/glyphs.ts';
import { Grid } from '../terminal/grid.ts';
import { INVERSE } from '../terminal/style.ts';
import { Tty } from '../terminal/tty.ts';
import { keymapOf } from './bindings.ts';
import { DirectTyping, Link } from './link.ts';
import { readUserConfig } from './user-config.ts';

type Options = { project: Project; env: Environment; agent: string };

/** Shows one agent on the whole terminal. Resolves when the operator presses the leave key, or the agent stops. */
export async function attach({ project, env, agent }: Options): Promise<void> {
  const leaveKeys = keymapOf(readUserConfig(env).keys).find(({ action }) => action === 'leave-pane')?.keys ?? [];
  const link = new Link(project, env);
  try {
    const { view, screens } = await link.first();
    const found = [...view.agents, ...view.runs.filter(isLive).map(asAgent)].find(({ name }) => name === agent);
    // Let the `peek` command throw here: its error suggests a similar agent name, or says why there is no screen.
    if (!found || (found.state !== 'stopped' && !screens.includes(agent)))
      await link.connection.call('peek', { agent });
    if (!found && view.runs.some(({ name }) => name === agent))
      throw new Refusal('agent-stopped', `${agent} has ended. \`nexus-tui peek ${agent}\` shows its last screen.`);
    if (found?.state === 'stopped')
      throw new Refusal('agent-stopped', `${agent} has stopped. Run \`nexus-tui revive ${agent}\` to bring it back.`);
    const tty = new Tty(env);
    const hint = `${screens.includes(agent) ? '' : `${agent} has not started yet · `}${leaveKeys[0]} leaves`;
    const stopped = await relay(link, tty, env, agent, leaveKeys, hint).finally(() => tty.close());
    if (stopped) process.stdout.write(`${agent} has stopped. \`nexus-tui peek ${agent}\` shows its last screen.\n`);
  } finally {
    link.close();
  }
}

/** Resolves to true if the agent stopped, and to false if the operator left. */
function relay(
  link: Link,
  tty: Tty,
  env: Environment,
  agent: string,
  leaveKeys: readonly string[],
  hint: string,
): Promise<boolean> {
  const compositor = new Compositor((output) => tty.write(output), tty.depth);
  const desktop = new Desktop((output) => tty.write(output), env);
  /** A message that covers the top right corner until the next key. */
  let note: string | null = null;
  const show = (text: string | null): void => {
    note = text;
    const { size, depth, theme } = tty;
    const rect = { x: 0, y: 0, ...size };
    const width = Math.min(size.width, widthOf(` ${text} `));
    const cover = text === null ? null : { x: size.width - width, y: 0, width, height: 1 };
    const cells = new Grid({ width, height: 1 });
    cells.write({ x: 0, y: 0 }, ` ${text} `, { fg: INVERSE, bg: 0 });
    compositor.forget();
    compositor.drawChrome(size, [{ rect, cells: null }, ...(cover ? [{ rect: cover, cells }] : [])], null);
    link.panes?.show({ slots: [{ agent, rect, keyboard: true }], cover, home: size, depth, theme });
  };
  desktop.setTitle(`${agent} · ${leaveKeys[0]} leaves`);
  show(hint);

  const direct = new DirectTyping(link, tty);
  const disposers = [(): void => direct.close()];
  return new Promise<boolean>((resolve, reject) => {
    disposers.push(
      tty.inputs.add((inputs) => {
        const leave = inputs.findIndex((input) => input.type === 'key' && leaveKeys.includes(input.name));
        if (note !== null && link.panes) show(null);
        link.panes?.input(agent, leave === -1 ? inputs : inputs.slice(0, leave));
        if (leave === -1) direct.offer(agent, inputs.at(-1));
        else resolve(false);
      }),
      tty.disturbed.add(() => show(note)),
      tty.disturbed.add(() => desktop.repeatTitle()),
      tty.ended.add(() => resolve(false)),
      link.connected.add((connected) => show(connected ? hint : `Waiting for the supervisor · ${leaveKeys[0]} leaves`)),
      link.refused.add(reject),
      link.views.add(
        ({ agents, runs }) =>
          [...agents, ...runs.map(asAgent)].some(({ name, state }) => name === agent && state !== 'stopped') ||
          resolve(true),
      ),
      link.replies.add((reply) => {
        if (reply.type === 'frame') compositor.drawPanes(reply.paint, reply.cursor);
        else if (reply.type === 'copy') desktop.copy(reply.text);
        else if (reply.type === 'notice') show(reply.text);
      }),
    );
  }).finally(() => {
    for (const dispose of disposers) dispose();
  });
}
