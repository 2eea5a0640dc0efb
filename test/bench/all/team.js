import { existsSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { createRig, product, until } from '../recovery/rig.js';
import { writeHistory } from './history.js';
import { random, sentence } from './words.js';

/** The small team. The large one has ten times as much of each. */
export const SIZE = { files: 200, commits: 10, events: 10_000, goals: 1, changed: 20, mail: 20, roles: 5, memory: 200 };

export function createTeam() {
  const rig = createRig({
    variables: { PROBE_STALLS: '1', DUTIES_STAY: '1' },
    config: { maxWorking: 32, budget: { unasked: false } },
  });
  const log = join(rig.home, 'stalls');
  return Object.assign(rig, {
    write: (path, text) => product.writeWhole(join(rig.project.root, path), text),
    /** The longest stall of the supervisor's thread that has ended since this time. */
    stallSince(since) {
      const stalls = (existsSync(log) ? readFileSync(log, 'utf8') : '').split('\n').map((line) => line.split(' '));
      return stalls.reduce((most, [at, ms]) => (Number(at) >= since ? Math.max(most, Number(ms)) : most), 0);
    },
    /** Takes a goal to its end, and returns its id. */
    async finish(order) {
      const { id } = await rig.call('dispatch', { mode: 'fast', lead: 'one', ...order });
      await rig.call('wait', { id });
      return id;
    },
    /** Waits until no agent is starting or stopping. */
    quiet: () =>
      until('a quiet team', async () =>
        (await rig.call('status')).agents.every(({ state, pid }) =>
          (pid ? /idle|paused|working/ : /^(?!start|queued)/).test(state),
        ),
      ),
  });
}

/** Fills a team to `scale` times `SIZE`, and returns the names that commands can ask about. */
export async function fill(team, scale) {
  const times = (what) => Array.from({ length: SIZE[what] * scale }, (_, index) => index);
  const source = (index) => `src/part${index % 20}/file${index}.js`;
  const code = () => Array.from({ length: 30 }, (_, line) => `export const v${line} = '${sentence()}';\n`).join('');
  for (const index of times('files')) team.write(source(index), code());
  for (const _ of times('commits')) {
    team.write(source(random(SIZE.files * scale)), code());
    team.git('add', '-A');
    team.git('-c', 'maintenance.auto=false', '-c', 'gc.auto=0', 'commit', '-q', '-m', sentence());
  }
  for (const index of times('roles')) team.write(`.nexus/agents/role-${index}.md`, roleFile(`role-${index}`));
  team.write(
    '.nexus/agent-memory/lessons.md',
    times('memory')
      .map(() => `- ${sentence(20)}\n`)
      .join(''),
  );
  const old = writeHistory(team.project, SIZE.events * scale);

  (await team.start()).close();
  await team.call('init', { check: 'true' });
  const settings = (await team.call('decisions')).find(({ subject }) => subject.type === 'loosening');
  await team.call('answer', { id: settings.id, choice: 'yes' });
  for (const index of times('goals')) await team.finish({ task: `<write waits-${index}>`, name: `waits-${index}` });
  const goal = await team.finish({ task: `<fill ${SIZE.changed * scale}>`, name: 'filler' });
  await team.call('spawn', { role: 'elite-engineer', name: 'reader' });
  await team.call('spawn', { role: 'elite-engineer', name: 'away' });
  const { id: open } = await team.call('dispatch', { task: '<stay>', role: 'cto', mode: 'fast', name: 'planner' });
  await team.quiet();
  await team.call('pause', { agent: 'away' });
  for (const _ of times('mail')) await team.call('send', { to: 'away', type: 'info', text: sentence() });
  return { old, goal, open, file: source(0) };
}

export function roleFile(name) {
  const prompt = Array.from({ length: 40 }, () => sentence()).join('\n');
  return `---\nname: ${name}\ndescription: ${sentence()}\naccess: read\n---\n\n${prompt}\n`;
}
