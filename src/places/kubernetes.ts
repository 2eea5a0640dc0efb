import { setTimeout as delay } from 'node:timers/promises';
import * as z from 'zod';
import type { Cluster } from '../protocol/place.ts';
import { Refusal } from '../protocol/refusal.ts';
import { headline } from '../protocol/text.ts';
import { parseJson } from '../system/json-file.ts';
import type { Environment } from '../system/project.ts';
import { runTool } from '../system/spawner.ts';
import type { Site, Transport } from './transport.ts';

const ROOT = '/nexus';
const CONTAINER = 'nexus';

/** Pulling a large image can take this long. */
const START_SECONDS = 900;
/** A node that has said nothing of its new pod for this long has probably died, and the cluster has yet to notice. */
const UNCLAIMED_SECONDS = 20;
/** A container that waits for one of these reasons will not start until someone acts. */
const STUCK = /^(ErrImage|ImagePull|InvalidImage|ImageInspect|CreateContainer|RunContainer|CrashLoop)/;

const Said = z.object({ reason: z.string().default(''), message: z.string().default('') });
const Container = z.object({
  name: z.string(),
  state: z.object({ waiting: Said.optional(), running: z.object({}).optional(), terminated: Said.optional() }),
});
const Pod = z.object({
  status: Said.extend({
    phase: z.string(),
    conditions: z.array(Said.extend({ type: z.string(), status: z.string() })).default([]),
    containerStatuses: z.array(Container).default([]),
    initContainerStatuses: z.array(Container).default([]),
  }),
});

/** Pods, by way of the operator's own kubectl, so that their login never leaves it. */
export function kubernetes(place: Cluster, site: Site, env: Environment): Transport {
  const scope = [`--context=${place.context}`, `--namespace=${place.namespace}`];
  const kubectl = async (args: string[], input = ''): Promise<string> => {
    const call = {
      file: 'kubectl',
      args: [...scope, '--request-timeout=15s', ...args],
      cwd: '/',
      env,
      input,
      maxBytes: Infinity,
    };
    const { code, stdout, stderr, missing } = await runTool(call);
    if (code === 0) return stdout.toString();
    const reason =
      stderr
        .trim()
        .split('\n')
        .at(-1)
        ?.replace(/error when creating "STDIN": /, '') ?? '';
    throw new Refusal('place-failed', missing ? 'kubectl was not found on PATH.' : headline(reason, 600));
  };
  const status = async (): Promise<z.infer<typeof Pod>['status'] | undefined> =>
    Pod.safeParse(parseJson(await kubectl(['get', 'pod', site.name, '--ignore-not-found', '--output=json']))).data
      ?.status;
  const create = (): Promise<string> =>
    kubectl(['create', '--validate=false', '--filename=-'], JSON.stringify(podOf(place, site)));
  // With force the pod is gone at once, even from a dead node. Its kubelet ends it whenever that comes back.
  const remove = async (): Promise<void> => {
    await kubectl(['delete', 'pod', site.name, '--ignore-not-found', '--wait=false', '--force', '--grace-period=0']);
  };
  return {
    folder: ROOT,
    async create(signal) {
      await create();
      const started = Date.now();
      for (let scheduled = started; ; await delay(pollMs(Date.now() - started), null, { signal })) {
        const pod = await status();
        if (pod?.containerStatuses.find(({ name }) => name === CONTAINER)?.state.running) return;
        const seconds = (Date.now() - started) / 1000;
        const containers = [...(pod?.initContainerStatuses ?? []), ...(pod?.containerStatuses ?? [])];
        const fault =
          endOf(pod) ??
          worded(containers.find(({ state }) => STUCK.test(state.waiting?.reason ?? ''))?.state.waiting) ??
          // A cluster that scales itself needs time to add a node.
          (seconds > place.pendingSeconds
            ? worded(pod?.conditions.find(({ reason }) => reason === 'Unschedulable'))
            : null) ??
          (seconds > START_SECONDS ? `The pod has not started in ${START_SECONDS / 60} minutes.` : null);
        if (fault) throw new Refusal('place-failed', fault);
        const isScheduled = pod?.conditions.some(({ type, status }) => type === 'PodScheduled' && status === 'True');
        if (!isScheduled || containers.length > 0) scheduled = Date.now();
        else if (Date.now() - scheduled > UNCLAIMED_SECONDS * 1000) {
          await remove().then(create);
          scheduled = Date.now();
        }
      }
    },
    command: (script) => [
      'kubectl',
      [...scope, 'exec', '--stdin', site.name, `--container=${CONTAINER}`, '--', 'node', '-e', script],
    ],
    whyGone: () => status().then(endOf, () => null),
    remove,
  };
}

/** Each look starts a kubectl, so a pod that takes long is looked at less often. */
function pollMs(waitedMs: number): number {
  return Math.min(Math.max(200, waitedMs / 10), 5000);
}

function endOf(pod: z.infer<typeof Pod>['status'] | undefined): string | null {
  if (!pod) return 'The pod was deleted.';
  const ended = pod.containerStatuses.find(({ name }) => name === CONTAINER)?.state.terminated;
  if (!ended && pod.phase !== 'Failed' && pod.phase !== 'Succeeded') return null;
  return worded(pod.reason ? pod : ended) ?? 'The pod has ended.';
}

function worded(said: z.infer<typeof Said> | undefined): string | null {
  return said ? [said.reason, said.message].filter(Boolean).join(': ') : null;
}

/** The operator's template, with our container first. What makes a pod safe cannot be overridden. */
export function podOf(place: Cluster, { name, team, role }: Site): object {
  const { metadata = {}, spec = {} } = place.template;
  const { containers = [], volumes = [], securityContext } = spec;
  const own = containers.find((container) => container.name === CONTAINER) ?? {};
  const more = (key: string): unknown[] => z.array(z.unknown()).catch([]).parse(own[key]);
  const labels = { 'app.kubernetes.io/managed-by': 'nexus-tui', 'nexus-tui/team': team, 'nexus-tui/role': role };
  const container = {
    ...own,
    name: CONTAINER,
    image: place.image,
    // The first process only waits, and reaps what the holder's commands leave behind.
    command: ['/bin/sh', '-c', 'trap exit TERM; while :; do sleep 3600 & wait; done'],
    resources: place.resources,
    // A check has no use for the model's key.
    envFrom: [...more('envFrom'), ...(role === 'agent' ? [{ secretRef: { name: place.secret } }] : [])],
    volumeMounts: [...more('volumeMounts'), { name: CONTAINER, mountPath: ROOT }],
    securityContext: {
      capabilities: { drop: ['ALL'] },
      ...Object(own.securityContext),
      runAsNonRoot: true,
      allowPrivilegeEscalation: false,
    },
  };
  return {
    apiVersion: 'v1',
    kind: 'Pod',
    metadata: { ...metadata, name, labels: { ...metadata.labels, ...labels } },
    spec: {
      enableServiceLinks: false,
      ...spec,
      securityContext: {
        runAsUser: 1000,
        runAsGroup: 1000,
        seccompProfile: { type: 'RuntimeDefault' },
        ...securityContext,
        runAsNonRoot: true,
      },
      automountServiceAccountToken: false,
      restartPolicy: 'Never',
      activeDeadlineSeconds: Math.ceil(place.deadlineHours * 3600),
      containers: [container, ...containers.filter((other) => other !== own)],
      volumes: [...volumes, { name: CONTAINER, emptyDir: {} }],
    },
  };
}
