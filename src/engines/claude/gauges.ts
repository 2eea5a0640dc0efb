import { readFileSync, watch } from 'node:fs';
import { basename, dirname } from 'node:path';
import * as z from 'zod';
import { ifPresent } from '../../system/files.ts';

const Status = z.object({
  session_id: z.string(),
  cost: z.object({ total_cost_usd: z.number().nonnegative() }),
  context_window: z.object({ used_percentage: z.number().nullable() }),
});

/** Follows the figures that the status line script leaves in `file`. Gives the function that stops it. */
export function watchGauges(
  file: string,
  resumed: boolean,
  onReading: (costUsd: number, contextPercent: number | null) => void,
): () => void {
  // A resumed process may start from its conversation's earlier total, which is already counted.
  let counted: number | null = resumed ? null : 0;
  const read = (): void => {
    const status = Status.safeParse(parseJson(ifPresent(() => readFileSync(file, 'utf8')))).data;
    if (!status) return;
    const total = status.cost.total_cost_usd;
    // `/clear` starts the total again.
    const since = counted === null ? 0 : total >= counted ? total - counted : total;
    counted = total;
    onReading(since, status.context_window.used_percentage);
  };
  const watcher = watch(dirname(file), (_event, name) => name === basename(file) && read());
  return () => {
    watcher.close();
    read();
  };
}

function parseJson(text: string | null): unknown {
  try {
    return JSON.parse(text ?? 'null');
  } catch (error) {
    if (error instanceof SyntaxError) return null;
    throw error;
  }
}
