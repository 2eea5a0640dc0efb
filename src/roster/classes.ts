import * as z from 'zod';
import { RoleName } from '../protocol/role.ts';
import { GoalClass, type Routing } from '../protocol/routing.ts';
import { parseYaml } from '../system/front-matter.ts';
import { MemoryFolder, parseKeys } from './team-memory.ts';

const RoutingFile = z.strictObject({
  classes: z.record(RoleName, GoalClass).optional(),
  languages: z.record(RoleName, z.array(z.string().min(1))).optional(),
  reviewer: RoleName.optional(),
  auditor: RoleName.optional(),
});
type RoutingFile = z.infer<typeof RoutingFile>;

const folder = new MemoryFolder('routing', /\.ya?ml$/i, (text) => parseKeys(RoutingFile, parseYaml(text)));

/** A project's files override class by class and language by language. With a fault, a gate of theirs may be missing. */
export function loadRouting(projectRoot: string | null): { routing: Routing; faults: string[] } {
  const routing: Routing = { classes: {}, languages: {}, reviewer: 'deep-reviewer', auditor: 'session-sentinel' };
  const faults: string[] = [];
  for (const files of folder.read(projectRoot)) {
    const givenIn = new Map<string, string>();
    for (const file of files) {
      if ('fault' in file) {
        faults.push(file.fault);
        continue;
      }
      for (const key of keysOf(file.content)) {
        if (givenIn.has(key)) faults.push(`${file.path}: "${key}" is also in ${givenIn.get(key)}. Keep one.`);
        givenIn.set(key, file.path);
      }
      const { classes, languages, ...roles } = file.content;
      Object.assign(routing.classes, classes);
      Object.assign(routing.languages, languages);
      Object.assign(routing, roles);
    }
  }
  return { routing: { ...routing, fault: faults[0] }, faults };
}

function keysOf({ classes = {}, languages = {}, ...roles }: RoutingFile): string[] {
  return [
    ...Object.keys(classes).map((name) => `classes.${name}`),
    ...Object.keys(languages).map((name) => `languages.${name}`),
    ...Object.keys(roles),
  ];
}
