// @module-tag real
import { existsSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { execa } from 'execa';
import { expect, test } from 'vitest';
import { hasFeature, NEXUS } from './harness/team.ts';
import { createViewer, LANDED } from './harness/viewer.ts';

const DEMO = [process.execPath, NEXUS, 'demo'];

test('the demo fills every pane, lands real work, is honest about a typed goal, and leaves no trace', async () => {
  const viewer = createViewer();
  // If either reached Claude Code, it would not talk to the scripted model.
  const screen = viewer.watch([...DEMO, '--fast'], { CLAUDE_CODE_USE_BEDROCK: '1', XDG_STATE_HOME: viewer.home });
  await screen.waitFor(/shipping +✓ done/);
  await screen.waitFor("tax's test missed it");
  const end = await screen.waitFor(LANDED);
  expect(end).toContain('the model is scripted');
  for (const name of ['discount', 'shipping', 'tax']) expect(end).toMatch(new RegExp(`${name} +✓ done`));
  expect(end).toMatch(/typescript\S* +✓ approved/);
  if (hasFeature('trust')) expect(end).toMatch(/elite-engineer.* 1✓ 1✗/);
  expect(end).toContain('seen 2×; fixed in t2');
  expect(end).toMatch(/typescr\S* +REVIEW approve/);

  const shop = viewer.shop();
  expect(readFileSync(join(shop, 'receipt.txt'), 'utf8')).toMatch(
    /TEA15 +-\$3\.75\nShipping.*\nTax.*\nTotal +\$28\.04/,
  );
  expect(readFileSync(join(shop, 'test/tax.test.js'), 'utf8')).toContain('assert.equal');
  const tests = await execa(process.execPath, ['--test'], { cwd: shop, env: {}, extendEnv: false });
  expect(tests.stdout).toContain('pass 5');

  screen.press('d');
  await screen.waitFor('Dispatch a goal');
  screen.press('Rewrite it in Rust', 'enter');
  await screen.waitFor('Answer to t8');
  screen.press('w');
  await screen.waitFor(/Answer to t8: This model is scripted, so it cannot[\s\S]*run nexus-tui/);

  const socketFolder = viewer.socketFolder();
  screen.press('q');
  expect(await screen.exited).toMatchObject({ code: 0 });
  viewer.expectNoTrace();
  expect(existsSync(socketFolder)).toBe(false);
});

test("the script holds its answer for a viewer who is busy, and the team acts on the viewer's own", async () => {
  const viewer = createViewer();
  const screen = viewer.watch([...DEMO, '--fast']);
  await screen.waitFor('the model is scripted');
  screen.press('2');
  await screen.waitFor('shipping has a question. The script holds its answer');
  screen.press('w');
  await screen.waitFor('1-3  choose');
  screen.press('3', '?');
  await screen.waitFor('tax needs permission. The script holds its answer');
  screen.press('esc', 'w');
  await screen.waitFor('allow once');
  screen.press('n');

  await screen.waitFor(LANDED);
  const read = (name: string) => readFileSync(join(viewer.shop(), name), 'utf8');
  expect(read('src/rules/20-shipping.js')).not.toContain('return null');
  expect(read('receipt.txt')).not.toContain('Tax');
  await screen.waitFor(/never free[\s\S]*receipt\.txt is out of date/);
});

test.each(['Ctrl-C', 'SIGTERM', 'SIGHUP'])('%s in mid-story leaves no trace', async (how) => {
  const viewer = createViewer();
  const screen = viewer.watch(DEMO);
  await screen.waitFor('I will see how');
  const socketFolder = viewer.socketFolder();
  expect(viewer.processes().length).toBeGreaterThanOrEqual(2);

  if (how === 'Ctrl-C') screen.press('ctrl+c');
  else process.kill(screen.pane.pid, how);
  await screen.exited;
  viewer.expectNoTrace();
  expect(existsSync(socketFolder)).toBe(false);
});

test('without Claude Code, the demo says how to install it and creates nothing', async () => {
  const viewer = createViewer({ claude: false });
  const screen = viewer.watch(DEMO);
  expect(await screen.exited).toMatchObject({ code: 1 });
  expect(screen.output).toContain('npm install -g @anthropic-ai/claude-code');
  viewer.expectNoTrace();
});
