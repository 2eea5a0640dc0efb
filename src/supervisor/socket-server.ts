import { createServer, type Server, type Socket } from 'node:net';
import { findAgent } from '../kernel/index.ts';
import { EXTERNAL, OPERATOR } from '../protocol/agent.ts';
import { codeOf, messageOf } from '../protocol/refusal.ts';
import { olderSupervisor, VERSION, WIRE_VERSION } from '../protocol/version.ts';
import { Greeting, Hello, type Reply, Request } from '../protocol/wire.ts';
import { MAX_LINE_BYTES, readFirstLine, readLines } from '../system/lines.ts';
import { isBeneathAgent } from '../system/team-processes.ts';
import { call } from './commands/call.ts';
import { servePanes } from './pane-server.ts';
import { agentWithToken, type Runtime } from './runtime.ts';
import { streamView } from './view.ts';

export function socketServer(runtime: Runtime): Server {
  return createServer((socket) => {
    socket.on('error', () => socket.destroy());
    greet(runtime, socket).catch((error) => socket.destroy(error));
  });
}

async function greet(runtime: Runtime, socket: Socket): Promise<void> {
  const line = await readFirstLine(socket);
  if (line === null) return;
  const welcome = (refusal: string | null): string =>
    `${JSON.stringify({ wire: WIRE_VERSION, version: VERSION, refusal })}\n`;
  const value: unknown = JSON.parse(line);
  const { wire, version } = Greeting.parse(value);
  if (wire !== WIRE_VERSION) return void socket.end(welcome(mismatch(wire, version)));
  const hello = Hello.parse(value);
  const caller = await callerOf(runtime, hello);
  if (socket.destroyed) return;
  if (hello.channel === 'panes' && caller !== OPERATOR)
    return void socket.end(welcome('Only the operator may watch or type in panes.'));
  if (hello.channel === 'link' && caller !== OPERATOR)
    return void socket.end(welcome('Only the operator may link teams.'));
  socket.write(welcome(null));
  if (hello.channel === 'panes') servePanes(socket, runtime.panes, hello.pid);
  else if (hello.channel === 'link')
    await (runtime.team.features.find(({ serveLink }) => serveLink)?.serveLink?.(runtime, socket) ?? socket.end());
  else serveCommands(runtime, socket, hello, caller);
}

function mismatch(wire: number, version: string): string {
  if (wire < WIRE_VERSION)
    return `This nexus-tui (${version}) is older than the running supervisor (${VERSION}). Upgrade nexus-tui.`;
  return olderSupervisor(VERSION);
}

/** A caller with no token is the operator, unless an agent or a check started its process. */
async function callerOf(runtime: Runtime, { pid, env }: Hello): Promise<string> {
  if (env.NEXUS_TOKEN) return agentWithToken(runtime, env.NEXUS_TOKEN) ?? EXTERNAL;
  return (await isBeneathAgent(runtime.team.project, pid, process.pid)) ? EXTERNAL : OPERATOR;
}

function serveCommands(runtime: Runtime, socket: Socket, hello: Hello, caller: string): void {
  const { environments } = runtime.team;
  const hungUp = new AbortController();
  socket.once('close', () => hungUp.abort());
  const reply = (message: Reply): boolean => socket.write(`${JSON.stringify(message)}\n`);

  async function serve(request: Request): Promise<void> {
    // Adopt the SSH agent and display of the operator's shell, except on a `status` call: a status
    // bar may poll `status` from an old login.
    if (caller === OPERATOR && !(request.type === 'call' && request.name === 'status'))
      environments.adoptLogin(hello.env);
    if (request.type === 'watch') return void (caller === OPERATOR ? streamView(runtime, socket) : socket.destroy());
    const { id, name, input } = request;
    // Run an agent's command in the agent's stored environment. Ignore variables that the agent's
    // shell exported, because the operator did not choose them.
    const from = caller === OPERATOR ? hello.env : findAgent(runtime.team.state, caller)?.environment;
    try {
      const answer = await environments.during(from, () =>
        call(runtime, name, input, {
          caller,
          hungUp: hungUp.signal,
          folder: hello.folder,
          progress: (text) => reply({ type: 'progress', id, text }),
          stream: (entry) => (reply({ type: 'entry', id, ...entry }) ? undefined : drained(socket)),
        }),
      );
      reply({ type: 'answer', id, ...answer });
    } catch (error) {
      reply({ type: 'refusal', id, code: codeOf(error), reason: messageOf(error) });
    }
  }

  const onLine = async (line: string): Promise<void> => serve(Request.parse(JSON.parse(line)));
  readLines(socket, (line) => onLine(line).catch((error) => socket.destroy(error)), MAX_LINE_BYTES);
}

function drained(socket: Socket): Promise<void> {
  return new Promise((resolve) => {
    const finish = (): void => {
      socket.off('drain', finish).off('close', finish);
      resolve();
    };
    if (socket.destroyed) resolve();
    else socket.on('drain', finish).on('close', finish);
  });
}
