// The test cluster, as a command that runs under `with-cluster.sh` sees it.
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { openSync, readFileSync, symlinkSync, writeFileSync } from 'node:fs';
import { connect, createServer } from 'node:net';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { $ } from 'execa';

export const { CLUSTER = '', KUBERNETES_BIN = '' } = process.env;
export const CONTROL = '10.200.0.100';
export const NODES = {
  one: { address: '10.200.0.1', pods: '10.201.1.0/24' },
  two: { address: '10.200.0.2', pods: '10.201.2.0/24' },
};
export const NAMESPACE = 'agents';
export const IMAGE = 'localhost/agent:1';

const env = { PATH: `${KUBERNETES_BIN}:/usr/sbin:/usr/bin:/sbin:/bin`, HOME: CLUSTER, CLUSTER, KUBERNETES_BIN };
export const run = $({ cwd: CLUSTER, env, extendEnv: false });

/** Runs kubectl as the cluster's administrator. */
export async function kubectl(...args) {
  return (await run`kubectl --kubeconfig admin --namespace ${NAMESPACE} ${args}`).stdout;
}

export async function pods(selector = 'app.kubernetes.io/managed-by=nexus-tui') {
  return JSON.parse(await kubectl('get', 'pods', '--selector', selector, '--output', 'json')).items;
}

/** What the cluster thinks of its nodes, and the end of their logs. */
export async function describeNodes() {
  const logs = Object.keys(NODES).map((node) => `${node}.log`);
  return `${await kubectl('get', 'nodes')}\n${(await run`tail -n 15 ${logs}`).stdout}`;
}

/** Starts a server, which ends with the namespace. */
export function serve(name, file, args) {
  const log = openSync(join(CLUSTER, `${name}.log`), 'a');
  const child = spawn(file, args, { cwd: CLUSTER, env, detached: true, stdio: ['ignore', log, log] });
  writeFileSync(join(CLUSTER, `${name}.pid`), String(child.pid));
  child.unref();
}

export function powerOn(node) {
  const { address, pods: range } = NODES[node];
  serve(node, 'bash', [fileURLToPath(new URL('node.sh', import.meta.url)), node, address, range]);
}

export function powerOff(node) {
  process.kill(Number(readFileSync(join(CLUSTER, `${node}.pid`), 'utf8')), 'SIGKILL');
}

/** Cuts a node off from the control plane, silently. Its pods still reach the model. Returns what heals the cut. */
export async function partition(node) {
  const rule = ['INPUT', '--source', NODES[node].address, '--jump', 'DROP'];
  await run`iptables --append ${rule}`;
  return () => run`iptables --delete ${rule}`;
}

/** A login that has only the Role of `examples/cluster`. */
export const KUBECONFIG = join(CLUSTER, 'operator');

export function installKubectl(bin) {
  symlinkSync(join(KUBERNETES_BIN, 'kubectl'), join(bin, 'kubectl'));
}

/** A place whose pods find the scripted model on their own loopback, through a sidecar. `variables` go in its Secret. */
export async function createPlace(modelUrl, variables) {
  const { port } = new URL(modelUrl);
  const sockets = new Set();
  const relay = createServer((near) => {
    const far = connect(Number(port), '127.0.0.1');
    for (const [from, to] of [
      [near, far],
      [far, near],
    ]) {
      sockets.add(from.setNoDelay());
      from.on('error', () => to.destroy()).pipe(to);
    }
  });
  await once(relay.listen(Number(port), CONTROL), 'listening');
  const secret = `model-${port}`;
  const isForClaude = ([name]) => /^(ANTHROPIC_|DISABLE_|CLAUDE_CODE_(?!TMPDIR))/.test(name);
  const literals = Object.entries(variables)
    .filter(isForClaude)
    .map(([name, value]) => `--from-literal=${name}=${value}`);
  await kubectl('create', 'secret', 'generic', secret, ...literals);
  const sidecar = {
    name: 'model',
    image: IMAGE,
    command: ['socat', `TCP-LISTEN:${port},bind=127.0.0.1,fork,nodelay`, `TCP:${CONTROL}:${port},nodelay`],
    securityContext: { allowPrivilegeEscalation: false, capabilities: { drop: ['ALL'] } },
  };
  return {
    place: {
      context: 'test',
      namespace: NAMESPACE,
      image: IMAGE,
      secret,
      // The nodes have no memory cgroup.
      resources: { requests: { cpu: '10m' }, limits: { cpu: '2' } },
      template: { spec: { containers: [sidecar] } },
    },
    close() {
      relay.close();
      for (const socket of sockets) socket.destroy();
    },
  };
}
