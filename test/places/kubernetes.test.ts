import { expect, test } from 'vitest';
import { podOf } from '../../src/places/kubernetes.ts';
import { Config } from '../../src/protocol/config.ts';
import { PlaceConfig } from '../../src/protocol/place.ts';

const FARM = { context: 'prod', namespace: 'agents', image: 'agent:1', secret: 'key' };
const pod = (template = {}, role = 'agent') =>
  podOf(PlaceConfig.parse({ ...FARM, template }), { name: 'pod', team: 'team', checkout: 'a1', role });

test('only an agent gets the Secret', () => {
  expect(pod().spec.containers[0].envFrom).toEqual([{ secretRef: { name: 'key' } }]);
  expect(JSON.stringify(pod({}, 'check'))).not.toContain('secretRef');
});

test('a template adds to a pod, and cannot give it root, a token or an endless life', () => {
  const own = { name: 'nexus', env: [{ name: 'A', value: 'b' }], securityContext: { runAsNonRoot: false } };
  const spec = {
    nodeSelector: { pool: 'agents' },
    automountServiceAccountToken: true,
    activeDeadlineSeconds: null,
    securityContext: { runAsNonRoot: false, runAsUser: 2000 },
    containers: [{ name: 'database' }, own],
  };
  expect(pod({ metadata: { labels: { owner: 'me', 'nexus-tui/team': 'other' } }, spec })).toMatchObject({
    metadata: { labels: { owner: 'me', 'nexus-tui/team': 'team' } },
    spec: {
      nodeSelector: spec.nodeSelector,
      automountServiceAccountToken: false,
      activeDeadlineSeconds: 43_200,
      securityContext: { runAsNonRoot: true, runAsUser: 2000 },
      containers: [{ name: 'nexus', env: own.env, securityContext: { runAsNonRoot: true } }, { name: 'database' }],
    },
  });
});

test('a project may name a place, and never define one', () => {
  expect(Config.parse({ place: 'farm' }).place).toBe('farm');
  expect(Config.safeParse({ places: { farm: FARM } }).success).toBe(false);
});

test.each([{ ssh: '-oProxyCommand=x' }, { ssh: 'box', node: 'node; x' }, { ...FARM, namespace: '--all' }])(
  'a setting that could be read as an option or a command is refused: %j',
  (place) => expect(PlaceConfig.safeParse(place).success).toBe(false),
);
