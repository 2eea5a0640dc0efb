import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { product, until } from './rig.js';

/** Compares what was acknowledged with what the agents saw and what git holds. Returns rows for `report`. */
export async function audit(rig, { goals, letters, landings }) {
  await until('the last mail', async () => {
    const waiting = (await rig.call('mail')).filter(({ to, state }) => to === 'reader' && state !== 'delivered');
    return waiting.length === 0 && ['bus/drop', 'claimed'].every((name) => list(rig.project.state, name).length === 0);
  });
  const { decisions } = await new Promise((resolve) => rig.start().then((connection) => connection.watch(resolve)));
  const { agents } = await rig.call('status');
  await product.down(rig.project, rig.env);
  const journal = rig.journal();
  const transcripts = list(rig.home, 'transcripts').map((name) => ({
    agent: name.split('.')[0],
    text: readFileSync(join(rig.home, 'transcripts', name), 'utf8'),
  }));
  const heard = (agent) => transcripts.flatMap((found) => (found.agent === agent ? found.text : [])).join('');
  const workers = [...goals.keys()].flatMap((job) => [`${job}-a`, `${job}-b`]);

  const sent = [
    ...letters.map((id) => ['reader', id]),
    ...workers.filter((name) => heard(name).includes('acknowledged note')).map((name) => [name.slice(0, -2), name]),
  ];
  const lost = sent.filter(([to, id]) => !heard(to).includes(`<letter ${id}>`)).map(([, id]) => id);
  const twice = ['reader', ...goals.keys()].flatMap((to) => repeats(heard(to).match(/<letter [\w-]+>/g) ?? []));

  const of = (type) => journal.filter((entry) => entry.type === type);
  const created = of('task.created').map(({ record }) => record.text);
  const tasksTwice = [
    ...repeats(created),
    ...repeats(of('task.ended').map(({ task }) => task)),
    ...[...goals.keys(), ...workers].filter((name) => heard(name).match(/Task t\d+ is yours/g)?.length !== 1),
  ];
  const files = rig.git('ls-tree', '--name-only', 'HEAD').split('\n');
  const history = rig.git('rev-list', '--first-parent', 'HEAD');
  const halfDone = [
    ...workers.filter((name) => !files.includes(`${name}.txt`) || rig.git('show', `HEAD:${name}.txt`) !== name),
    ...[...landings].filter(([, commit]) => !history.includes(commit)).map(([job]) => job),
    // A goal cannot be unlanded unless the journal says where it was landed.
    ...of('task.landed').flatMap(({ task, onto }) => (onto ? [] : task)),
    ...repeats(of('task.landed').map(({ task }) => task)),
    ...rig.git('status', '--porcelain').split('\n').filter(Boolean),
    ...list(rig.project.root, '.git').filter((name) => /^MERGE_|\.lock$/.test(name)),
  ];
  const troubles = [
    ...decisions.map(({ text }) => text),
    ...agents.filter(({ name, state }) => name === 'reader' && state === 'stopped').map(({ note }) => note),
    // These kills soon pass the limit on automatic restarts, and the log rightly says so.
    ...readFileSync(product.logFile(rig.project.state), 'utf8')
      .split('\n')
      .filter((line) => line && !line.startsWith('The supervisor has died again')),
  ];
  const cutLandings = of('mail.queued').filter(({ message }) => /^`land t\d+` was cut short/.test(message.text));
  const none = (what, found) => [what, [found.length, ...found.slice(0, 5)].join('; '), found.length === 0];
  return [
    [
      'Work',
      `${landings.size} goals landed, ${created.length} tasks, ${sent.length} letters, ${journal.length} events`,
    ],
    ["Kills in the midst of changing the operator's checkout", cutLandings.length],
    none('Acknowledged letters lost', lost),
    none('Letters read twice', twice),
    none('Tasks made, given or ended other than once', tasksTwice),
    none('Merges and landings missing, half done or repeated', halfDone),
    none(
      'Gaps in the journal',
      journal.filter(({ seq }, index) => seq !== index + 1),
    ),
    none('Decisions for the operator, and errors in the log', troubles),
    none('Processes left running', rig.processes()),
  ];
}

function list(folder, name) {
  return product.ifPresent(() => readdirSync(join(folder, name))) ?? [];
}

function repeats(items) {
  return items.filter((item, index) => items.indexOf(item) !== index);
}
