import { runHere, type ToolCall } from './tool.ts';

const parent = Number(process.argv[2]);

process.on('disconnect', () => process.exit());
process.on('message', async ({ id, call }: { id: number; call: ToolCall }) => {
  // If the supervisor has died, exit. A program started now could be missed by the next supervisor's cleanup.
  if (process.ppid !== parent) process.exit();
  const result = await runHere(call);
  process.send?.({ id, result }, undefined, undefined, (error) => error && process.exit());
});
process.send?.('ready', undefined, undefined, (error) => error && process.exit());
