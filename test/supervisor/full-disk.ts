import fs from 'node:fs';
import { syncBuiltinESMExports } from 'node:module';
import { onTestFinished, vi } from 'vitest';

/** Until the test ends, the disk of each folder has these figures. */
export function fakeDisks(figures: (folder: string) => { blocks?: number; bavail: number }): void {
  vi.spyOn(fs, 'statfsSync').mockImplementation((folder) => ({ bsize: 4096, blocks: 1e6, ...figures(folder) }));
  syncBuiltinESMExports();
  onTestFinished(() => {
    vi.restoreAllMocks();
    syncBuiltinESMExports();
  });
}

/** That folder's disk is full, and every other has room. */
export const fill = (full: string | null) =>
  fakeDisks((folder) => ({ blocks: 1e7, bavail: folder === full ? 0 : 1e6 }));
