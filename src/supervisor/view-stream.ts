import type { Socket } from 'node:net';
import type { Runtime } from './runtime.ts';
import { viewOf } from './view.ts';

/** Lists need not change more often than this, and each change costs a dashboard a layout. */
const INTERVAL_MS = 50;

/** Sends the view, and then the fields that change. A client that is behind skips to the latest. */
export function streamView(runtime: Runtime, socket: Socket): void {
  const sent = new Map<string, string>();
  let timer: NodeJS.Timeout | undefined;

  function send(): void {
    timer = undefined;
    if (socket.writableNeedDrain) return;
    const changed = Object.entries(viewOf(runtime)).flatMap(([field, value]) => {
      const json = JSON.stringify(value);
      if (sent.get(field) === json) return [];
      sent.set(field, json);
      return [`"${field}":${json}`];
    });
    if (changed.length > 0) socket.write(`{"type":"view","view":{${changed.join(',')}}}\n`);
  }

  const dispose = runtime.team.changed.add(() => {
    timer ??= setTimeout(send, INTERVAL_MS);
  });
  socket.on('drain', send).once('close', () => {
    dispose();
    clearTimeout(timer);
  });
  send();
}
