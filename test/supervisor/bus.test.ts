import { readdirSync, utimesSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, onTestFinished, test, vi } from 'vitest';
import { dropFolder } from '../../src/store/bus.ts';
import { runBus } from '../../src/supervisor/runners/bus.ts';
import { Team } from '../../src/supervisor/team.ts';
import { emptyFolder } from '../store/folder.ts';

test('other work is served while many dropped files are sent, and a stop in the middle loses and repeats none', async () => {
  const folder = emptyFolder();
  const team = await Team.open({ root: folder, teamId: 'team', state: folder }, { HOME: folder });
  const texts = Array.from({ length: 60 }, (_, index) => `Letter ${index}`);
  for (const [index, text] of texts.entries()) {
    const path = join(dropFolder(folder), `${index}.md`);
    writeFileSync(path, `---\nto: operator\n---\n${text}`);
    utimesSync(path, 1, 1);
  }
  const stop = runBus(team);
  await team.until(() => team.state.mail.length > 0);
  stop();
  expect(team.state.mail.length).toBeLessThan(texts.length);

  onTestFinished(runBus(team));
  await vi.waitFor(() => expect(readdirSync(join(folder, 'claimed'))).toEqual([]), { timeout: 60_000 });
  expect(team.state.mail.map(({ text }) => text)).toEqual(texts);
});
