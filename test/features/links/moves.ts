import { expect } from 'vitest';
import { findTask } from '../../../src/kernel/tasks/queries.ts';
import { isOpen } from '../../../src/protocol/task.ts';
import { READER, WRITER } from '../../kernel/driver.ts';
import { must, pick, type Subject } from '../../simulation/subjects/subject.ts';
import { MOVES, type World } from '../../simulation/world.ts';

const isUp = (world: World) => world.state.links[0] && world.state.links[0].key === world.peer.state.links[0]?.key;

function link(world: World) {
  if (world.peer && isUp(world)) return;
  world.join();
  for (const side of [world, world.peer]) unlink(side);
  const key = `key ${world.state.seq}`;
  world.peer.do('link', { name: 'peer', key, place: null });
  world.do('link', { name: 'peer', key, place: { host: 'box', folder: '/peer' } }, 'operator');
}

function unlink(world: World) {
  if (world.state.links.length > 0) world.do('unlink', { name: 'peer' }, 'operator');
}

/** A line that is cut leaves some parcels unsent, and others unacknowledged, which are then sent again. */
function carry(from: World, luck: number) {
  const to = from.peer;
  for (const numbered of from.state.links[0].outbox.slice(0, luck % 4 ? undefined : 1))
    to.mustDo('parcelArrived', { link: 'peer', ...JSON.parse(JSON.stringify(numbered)) });
  if (luck % 3 && from.state.links[0].outbox.length > 0)
    from.mustDo('acknowledged', { link: 'peer', number: to.state.links[0].received });
}

export const LINKS: Subject = {
  moves: {
    give: [
      8,
      (world, a, b) => {
        link(world);
        const caller = (b % 3 && world.callerOf('dispatch', b)) || 'operator';
        world.dispatch('abroad', { team: 'peer', role: pick([WRITER, WRITER, READER], a) }, caller);
      },
    ],
    write: [
      6,
      (world, a, b, c) => {
        link(world);
        const side = a % 2 ? world : world.peer;
        const to = pick([...side.peer.state.agents.map(({ name }) => name), 'operator', 'nobody'], b);
        const from = side.callerOf('send', c) ?? 'operator';
        const replyTo = side.state.mail.find((message) => message.to === from && message.from === `${to}@peer`)?.id;
        side.send(from, `${to}@peer`, 'Hello.', replyTo ? { replyTo } : { type: pick(['info', 'question'], c >> 2) });
      },
    ],
    abroad: [20, (world, a, b, c) => world.peer?.play(pick(MOVES, a + b), a, b, c)],
    unlink: [1, (world, a) => world.peer && unlink(a % 2 ? world : world.peer)],
  },

  run(world, luck) {
    if (world.peer && isUp(world) && luck % 5) for (const side of [world, world.peer]) carry(side, luck);
  },

  unblock(world) {
    if (!world.peer) return;
    if (!isUp(world)) unlink(world);
    if (world.leads) world.peer.cooperate();
    if (isUp(world)) for (const side of [world, world.peer]) carry(side, 1);
  },

  afterEachCommand({ state }, before, entries) {
    for (const entry of entries) {
      if (entry.type === 'link.received')
        must(entry.number === before.links[0].received + 1, `parcel ${entry.number} is taken twice, or out of turn`);
      if (entry.type === 'agent.launched')
        must(!state.agents.find(({ name }) => name === entry.agent)?.link, `${entry.agent} runs here and abroad`);
    }
    for (const { given, taken } of state.links) {
      for (const { task } of given)
        must(findTask(state, task)?.state === 'running', `${task} is over, and not recalled`);
      for (const { task } of taken) must(isOpen(findTask(state, task)), `${task} is over, and not reported`);
    }
  },

  atRest(world) {
    for (const link of world.state.links)
      expect(link).toMatchObject({ outbox: [], given: [], taken: [], recalled: [] });
  },
};
