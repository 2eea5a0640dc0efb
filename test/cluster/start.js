// Brings the test cluster up, inside the namespaces that `with-cluster.sh` has made, and runs the command that it is given.
import { randomUUID } from 'node:crypto';
import { readdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as delay } from 'node:timers/promises';
import { fileURLToPath } from 'node:url';
import { execa } from 'execa';
import { CLUSTER, CONTROL, IMAGE, kubectl, NAMESPACE, NODES, powerOn, run, serve } from './cluster.js';
import { buildImage } from './image.js';

const write = (name, value) => writeFileSync(join(CLUSTER, name), JSON.stringify(value));
const flags = (table) => Object.entries(table).map(([name, value]) => `--${name}=${value}`);

try {
  await connectHosts();
  await Promise.all([startControlPlane(), buildImage(join(CLUSTER, 'image.tar'), IMAGE)]);
  await Promise.all([startNodes(), createNamespace()]);
} catch (error) {
  const logs = readdirSync(CLUSTER).filter((name) => name.endsWith('.log'));
  if (logs.length > 0) console.error((await run`tail -n 15 ${logs}`).stdout);
  throw error;
}
console.log(`The cluster was up in ${Math.round(process.uptime())} s.`);
const [file, ...args] = process.argv.slice(2);
process.exit((await execa(file, args, { stdio: 'inherit', reject: false })).exitCode ?? 1);

async function connectHosts() {
  // So that the nodes' namespaces are named only in here.
  await run`mount -t tmpfs none /run`;
  await run`ip link set lo up`;
  await run`ip link add switch up type bridge`;
  await run`ip address add ${CONTROL}/24 dev switch`;
  for (const [node, { address, pods }] of Object.entries(NODES)) {
    await run`ip netns add ${node}`;
    await run`ip link add to-${node} master switch up type veth peer name eth0 netns ${node}`;
    for (const device of ['lo', 'eth0']) await run`ip -netns ${node} link set ${device} up`;
    await run`ip -netns ${node} address add ${address}/24 dev eth0`;
    await run`ip route add ${pods} via ${address}`;
  }
}

async function startControlPlane() {
  await run`openssl req -x509 -newkey rsa:2048 -noenc -subj /CN=test -addext subjectAltName=IP:${CONTROL} -keyout key -out certificate`;
  const logins = Object.entries({ admin: 'system:masters', operator: 'operators' }).map(([user, group]) => {
    const token = randomUUID();
    const cluster = { server: `https://${CONTROL}:6443`, 'certificate-authority': join(CLUSTER, 'certificate') };
    write(user, {
      apiVersion: 'v1',
      kind: 'Config',
      clusters: [{ name: 'test', cluster }],
      users: [{ name: user, user: { token } }],
      contexts: [{ name: 'test', context: { cluster: 'test', user } }],
      'current-context': 'test',
    });
    return `${token},${user},${user},${group}\n`;
  });
  writeFileSync(join(CLUSTER, 'tokens'), logins.join(''));
  serve('etcd', 'etcd', ['--data-dir=etcd', '--unsafe-no-fsync']);
  serve(
    'api',
    'kube-apiserver',
    flags({
      'etcd-servers': 'http://127.0.0.1:2379',
      'bind-address': CONTROL,
      'advertise-address': CONTROL,
      'tls-cert-file': 'certificate',
      'tls-private-key-file': 'key',
      'token-auth-file': 'tokens',
      'authorization-mode': 'RBAC',
      'service-account-issuer': 'test',
      'service-account-key-file': 'certificate',
      'service-account-signing-key-file': 'key',
      'service-cluster-ip-range': '10.202.0.0/24',
      'kubelet-preferred-address-types': 'InternalIP',
      'watch-cache': false,
    }),
  );
  await untilItWorks('get', '--raw', '/readyz');
  const client = { kubeconfig: 'admin', 'leader-elect': false, 'secure-port': 0 };
  serve('scheduler', 'kube-scheduler', flags(client));
  serve(
    'controllers',
    'kube-controller-manager',
    flags({
      ...client,
      controllers: 'node-lifecycle-controller,resourcequota-controller,serviceaccount-controller',
      'flex-volume-plugin-dir': join(CLUSTER, 'plugins'),
      'node-monitor-period': '1s',
      'node-monitor-grace-period': '15s',
    }),
  );
}

async function startNodes() {
  write('kubelet.json', {
    apiVersion: 'kubelet.config.k8s.io/v1beta1',
    kind: 'KubeletConfiguration',
    // Nothing outside these namespaces can reach a kubelet.
    authentication: { anonymous: { enabled: true }, webhook: { enabled: false } },
    authorization: { mode: 'AlwaysAllow' },
    // A kubelet must change nothing on the machine, and must not judge its disk.
    protectKernelDefaults: true,
    makeIPTablesUtilChains: false,
    cgroupDriver: 'cgroupfs',
    cgroupsPerQOS: false,
    enforceNodeAllocatable: [],
    failSwapOn: false,
    evictionHard: { 'nodefs.available': '0%', 'imagefs.available': '0%' },
    imageGCHighThresholdPercent: 100,
    volumePluginDir: join(CLUSTER, 'plugins'),
    resolvConf: '',
    nodeLeaseDurationSeconds: 8,
  });
  for (const node of Object.keys(NODES)) powerOn(node);
  await untilItWorks(
    'wait',
    '--for=condition=Ready',
    '--timeout=5s',
    ...Object.keys(NODES).map((node) => `node/${node}`),
  );
}

/** The namespace refuses any pod that falls short of the `restricted` Pod Security Standard. */
async function createNamespace() {
  await kubectl('create', 'namespace', NAMESPACE);
  await kubectl('label', 'namespace', NAMESPACE, 'pod-security.kubernetes.io/enforce=restricted');
  await kubectl('apply', '--filename', fileURLToPath(new URL('../../examples/cluster/role.yaml', import.meta.url)));
  await kubectl('create', 'rolebinding', 'nexus-tui', '--role', 'nexus-tui', '--user', 'operator');
  await untilItWorks('get', 'serviceaccount', 'default');
}

async function untilItWorks(...command) {
  for (const deadline = Date.now() + 180_000; ; await delay(500))
    try {
      return await kubectl(...command);
    } catch (error) {
      if (Date.now() > deadline) throw error;
    }
}
