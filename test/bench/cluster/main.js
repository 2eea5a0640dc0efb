// What a pod costs, in the test cluster: npm run bench:cluster [-- STAND-INS]
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as delay } from 'node:timers/promises';
import { fileURLToPath } from 'node:url';
import { createPlace, installKubectl, KUBECONFIG, NAMESPACE, pods } from '../../cluster/cluster.js';
import { STAND_IN } from '../../cluster/image.js';
import { interleave, median } from '../measure.js';
import { argument, report, withRig } from '../recovery/report.js';
import { createRig, product, until } from '../recovery/rig.js';
import { Terminal } from '../terminal.js';

const NEXUS = fileURLToPath(new URL('../../../bin/nexus-tui.js', import.meta.url));
const standIns = argument(1, 80);
const model = await product.startModel();

await withRig(createRig({ modelUrl: model.url, variables: { KUBECONFIG } }), async (rig) => {
  installKubectl(join(rig.top, 'bin'));
  const { place } = await createPlace(model.url, rig.env);
  const own = { name: 'nexus', env: [{ name: 'PATH', value: `${STAND_IN}:/bin` }] };
  const fakes = { ...place, maxAgents: standIns, template: { spec: { containers: [own] } } };
  product.writeWhole(
    join(rig.home, '.config/nexus-tui/config.json'),
    JSON.stringify({ places: { farm: place, fakes } }),
  );
  (await rig.start()).close();
  report([...(await echoes(rig)), ...(await starts(rig)), ...(await crowd(rig))]);
});

function dispatch(rig, name, on, task = 'Change something') {
  return rig.call('dispatch', { task, role: 'elite-engineer', name, on });
}

async function kill(rig, agent) {
  await rig.call('kill', { agent });
  await until('the pod to go', async () => (await pods()).length === 0);
}

async function starts(rig) {
  let count = 0;
  const times = await interleave({ here: 'here', farm: 'farm' }, 7, async (on) => {
    const name = `start${count++}`;
    const began = performance.now();
    await dispatch(rig, name, on);
    await model.agent(name).hears();
    const seconds = (performance.now() - began) / 1000;
    await kill(rig, name);
    await delay(2000);
    return seconds;
  });
  const [here, farm] = [median(times.here), median(times.farm)];
  return [['Dispatch to first request', `${farm.toFixed(1)} s in a pod, ${here.toFixed(1)} s here`, farm - here <= 5]];
}

/** From a key on the dashboard's terminal to its echo there. A stand-in echoes at once, as `cat` does in the bare stream. */
async function echoes(rig) {
  await dispatch(rig, 'typist', 'fakes');
  const terminal = new Terminal([process.execPath, NEXUS], { cwd: rig.project.root, env: rig.env });
  await terminal.shows(/typist .*working/);

  await terminal.shows(/Fake Claude Code/);
  terminal.type('\r');
  await terminal.shows(/every other key goes to typist/);
  const [{ metadata }] = await pods();
  const stream = spawn('kubectl', ['-n', NAMESPACE, 'exec', '-i', metadata.name, '--', 'cat'], { env: rig.env });
  let count = 0;
  const sides = {
    async pane() {
      // The stand-in shows the start of its draft, so each key is sent off with Enter.
      const key = String.fromCodePoint(0x430 + (count++ % 32));
      const [arrival, began] = [terminal.arrival(key), performance.now()];
      terminal.type(key);
      const ms = (await arrival) - began;
      terminal.type('\r');
      return ms;
    },
    async stream() {
      const began = performance.now();
      stream.stdin.write('x');
      await once(stream.stdout, 'data');
      return performance.now() - began;
    },
  };
  const times = await interleave(sides, 200, (side) => delay(50).then(side));
  stream.kill();
  await terminal.close();
  await kill(rig, 'typist');
  const [pane, bare] = [median(times.pane), median(times.stream)];
  return [['Key to echo', `${pane.toFixed(1)} ms, of which the stream takes ${bare.toFixed(1)} ms`, pane - bare <= 5]];
}

async function crowd(rig) {
  const seconds = 60;
  const idle = { rss: (await rig.probe()).rss, ...usage(rig) };
  const working = async () => (await rig.call('status')).agents.filter(({ state }) => state === 'working').length;
  for (let count = 1; count <= standIns; count++) {
    await dispatch(rig, `busy${count}`, 'fakes', '<work>');
    if (count % 8 === 0 || count === standIns)
      await until(`${count} agents`, async () => (await delay(1000).then(working)) >= count, 300);
  }
  const before = usage(rig);
  const answers = [];
  for (const end = Date.now() + seconds * 1000; Date.now() < end; await delay(1000)) {
    const began = performance.now();
    await working();
    answers.push(performance.now() - began);
  }
  const after = usage(rig);
  const each = (figure) => (figure / standIns).toFixed(2);
  const share = (part) => each((after[part] - before[part]) / seconds);
  const grown = ((await rig.probe()).rss - idle.rss) / 2 ** 20;
  const stillWorking = await working();
  return [
    [
      'Stand-ins at work',
      `${stillWorking} of ${standIns}; \`status\` takes ${median(answers).toFixed(0)} ms`,
      stillWorking === standIns,
    ],
    ['The supervisor, for each', `${share('own')}% of a core, ${each(grown)} MB`],
    [
      'Its kubectl and git, for each',
      `${share('children')}% of a core, ${each(after.childrenMb - idle.childrenMb)} MB`,
    ],
  ];
}

/** CPU time in hundredths of a second, with that of children that have ended, and the children's share of memory. */
function usage(rig) {
  const read = (pid, file) => product.ifPresent(() => readFileSync(`/proc/${pid}/${file}`, 'utf8'), 'ESRCH') ?? '';
  const ticks = (pid, from, to) => sum(read(pid, 'stat').split(') ').at(-1).split(' ').slice(from, to).map(Number));
  const children = rig.processes().filter((pid) => pid !== rig.pid());
  return {
    own: ticks(rig.pid(), 11, 13),
    children: ticks(rig.pid(), 13, 15) + sum(children.map((pid) => ticks(pid, 11, 15))),
    childrenMb: sum(children.map((pid) => Number(/Pss:\s*(\d+)/.exec(read(pid, 'smaps_rollup'))?.[1] ?? 0))) / 1024,
  };
}

function sum(values) {
  return values.reduce((total, value) => total + value, 0);
}
