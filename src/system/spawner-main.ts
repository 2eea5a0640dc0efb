import { setTimeout } from 'node:timers/promises';
import { hasCode } from './files.ts';
import { isRestartWanted, restartSupervisor, type Watch } from './restart.ts';
import { runHere, type ToolCall } from './tool.ts';

const parent = Number(process.argv[2]);

/** A command that the operator types after a kill, such as `down`, gets this long to act first. */
const RESTART_DELAY_MS = 1000;

let watch: Watch | undefined;

// The channel closes when the supervisor ends, however it ends.
process.on('disconnect', async () => {
  if (watch && isRestartWanted(watch.project)) {
    await setTimeout(RESTART_DELAY_MS);
    restartSupervisor(watch);
  }
  process.exit();
});
process.on('message', async (message: { id: number; call: ToolCall } | { watch: Watch }) => {
  if ('watch' in message) {
    watch = message.watch;
    return;
  }
  // If the supervisor has died, start nothing. The next supervisor's cleanup could miss that program.
  if (process.ppid !== parent) return void (process.connected && process.disconnect?.());
  const { id, call } = message;
  const result = await runHere(call);
  // A broken pipe only means that the supervisor has died, which `disconnect` sees to.
  process.send?.({ id, result }, undefined, undefined, (error) => {
    if (error && !hasCode(error, 'EPIPE', 'ERR_IPC_CHANNEL_CLOSED')) console.error(error.message);
  });
});
process.send?.('ready', undefined, undefined, (error) => error && process.exit());
