// A place is somewhere else to run a goal's workers and checks: a Kubernetes namespace, or a machine behind ssh.
import * as z from 'zod';
import { MAX_REMOTE_AGENTS } from './limits.ts';
import { HostName } from './remote.ts';

/** The name that stands for this machine. */
export const HERE = 'here';

export const PlaceName = z
  .string()
  .regex(/^[a-z\d][a-z\d-]{0,39}$/, "expected a place's name: lower-case letters, digits and -");

/** What a goal keeps of its place. */
export const GoalPlace = z.object({ name: z.string(), maxAgents: z.int() });
export type GoalPlace = z.infer<typeof GoalPlace>;

const name = z.string().regex(/^[^\s-]\S*$/, 'expected a name with no spaces');
const table = z.record(z.string(), z.unknown());

const common = {
  maxChecks: z.int().min(1).max(MAX_REMOTE_AGENTS).default(4),
  lostSeconds: z.number().min(1).max(3000).default(120),
  env: z.record(z.string().regex(/^[A-Za-z_]\w*$/), z.string()).default({}),
};

const Cluster = z.strictObject({
  context: z.string().min(1),
  namespace: name,
  image: name,
  secret: name,
  resources: table.default({ requests: { cpu: '250m', memory: '512Mi' }, limits: { cpu: '2', memory: '4Gi' } }),
  template: z
    .strictObject({
      metadata: z.looseObject({ labels: table.optional() }).optional(),
      spec: z
        .looseObject({
          containers: z.array(table).optional(),
          volumes: z.array(table).optional(),
          securityContext: table.optional(),
        })
        .optional(),
    })
    .default({}),
  deadlineHours: z
    .number()
    .positive()
    .max(24 * 30)
    .default(12),
  pendingSeconds: z.number().min(0).max(3600).default(60),
  maxAgents: z.int().min(1).max(MAX_REMOTE_AGENTS).default(16),
  ...common,
});
export type Cluster = z.infer<typeof Cluster>;

const Machine = z.strictObject({
  ssh: HostName,
  node: z
    .string()
    .regex(/^[\w~/][\w./-]*$/, 'expected a path with no spaces')
    .default('node'),
  maxAgents: z.int().min(1).max(MAX_REMOTE_AGENTS).default(4),
  ...common,
});
export type Machine = z.infer<typeof Machine>;

/** Chosen by the key `ssh`, since a union's error would not say which key is wrong. */
export const PlaceConfig = table.transform((given, context): Cluster | Machine => {
  const { data, error } = ('ssh' in given ? Machine : Cluster).safeParse(given, { reportInput: true });
  for (const issue of error?.issues ?? []) context.addIssue({ ...issue });
  return data ?? z.NEVER;
});
export type PlaceConfig = z.infer<typeof PlaceConfig>;

/** A place can run any program with the operator's login, so a project's config may not define one. */
export const PlacesConfig = z.object({
  places: z
    .record(PlaceName, PlaceConfig)
    .default({})
    .describe('Clusters and machines for workers and checks, by name.'),
  defaultPlace: PlaceName.optional().describe('Where goals run if neither `--on` nor the project says.'),
});
