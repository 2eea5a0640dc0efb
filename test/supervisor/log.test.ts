import { appendFileSync, openSync, readFileSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { expect, onTestFinished, test, vi } from 'vitest';
import { boundLog } from '../../src/supervisor/runners/all.ts';
import { emptyFolder } from '../store/folder.ts';

test('the log rolls over under the process that writes it', async () => {
  const folder = emptyFolder();
  const log = join(folder, 'supervisor.log');
  onTestFinished(boundLog(folder));
  const stderr = openSync(log, 'a');
  for (const letter of ['a', 'b']) {
    appendFileSync(stderr, letter.repeat(1_100_000));
    await vi.waitFor(() => expect(statSync(log).size).toBe(0), { timeout: 30_000, interval: 5 });
  }
  appendFileSync(stderr, 'The latest.');
  expect(readFileSync(log, 'utf8')).toBe('The latest.');
  expect(readFileSync(`${log}.1`, 'utf8')).toMatch(/^b{1100000}$/);
  expect(statSync(`${log}.1`).mode & 0o777).toBe(0o600);
});
