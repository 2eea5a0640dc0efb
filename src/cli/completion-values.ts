import { setTimeout } from 'node:timers/promises';
import * as z from 'zod';
import { type Connection, connectIfRunning } from '../client/connection.ts';
import { loadRoles } from '../roster/roles.ts';
import { loadPlaybooks, loadRouting } from '../roster/routing-faults.ts';
import { loadSkills } from '../roster/skills.ts';
import { readRoleOverrides } from '../store/config-file.ts';
import { type Environment, findProject, projectRoot } from '../system/project.ts';

/** `schema` is that of one value. `description` has the words of the list and of its items. */
export type Parameter = { key: string; schema: z.core.$ZodType; isList: boolean; description: string };

/** `id` is the one that the line has given already. */
type Context = { folder: string; env: Environment; id: string | undefined };

type Question = (connection: Connection) => Promise<string[]>;

/** The prompt is frozen meanwhile. A supervisor that works answers in milliseconds. */
const PATIENCE_MS = 3000;

/** The values that a parameter can take. The team's own come only from a supervisor that is running. */
export async function valuesOf(parameter: Parameter, { folder, env, id }: Context): Promise<string[]> {
  const { key, schema } = parameter;
  if (schema instanceof z.ZodEnum) return schema.options.map(String);
  const root = projectRoot(folder, env);
  if (['role', 'roles', 'chair'].includes(key))
    return loadRoles(root, env, readRoleOverrides(root)).roles.map(({ name }) => name);
  if (key === 'skills') return loadSkills(root, env).skills.map(({ name }) => name);
  if (key === 'pattern') return loadPlaybooks(root).playbooks.map(({ name }) => name);
  if (key === 'class') return Object.keys(loadRouting(root).routing.classes);
  const question = questionFor(parameter, id);
  const project = question && findProject(root, env);
  if (!project) return [];
  const asked = connectIfRunning(project, env).then((connection) =>
    connection ? question(connection).finally(() => connection.close()) : [],
  );
  return Promise.race([asked, setTimeout(PATIENCE_MS, [], { ref: false })]);
}

/** Many kinds of thing are named `id`, so the parameter's description tells which. */
function questionFor({ key, description }: Parameter, given: string | undefined): Question | null {
  const ids = (rows: { id: string }[]): string[] => rows.map(({ id }) => id);
  if (/\bA linked team\b/.test(description)) return async (team) => (await team.call('status', {})).data.teams;
  if (key === 'of')
    return async (team) => {
      const { tasks, agents } = (await team.call('status', {})).data;
      return [...ids(tasks.filter(({ parent }) => !parent)), ...agents.map(({ name }) => name), 'day', 'unasked'];
    };
  if ((key === 'agent' || key === 'to') && !description.includes('of that team')) {
    const all = /\bor all\b/.test(description) ? ['all'] : [];
    return async (team) => [...(await team.call('status', {})).data.agents.map(({ name }) => name), ...all];
  }
  if (key === 'choice')
    return async (team) => (await team.call('decisions', {})).data.find(({ id }) => id === given)?.options ?? [];
  if (key === 'gate')
    return async (team) =>
      (await team.call('graph', { id: given })).data.flatMap(({ gates }) => gates.map(({ name }) => name));
  const kind = /\b(task|decision|grant)'s id\b/.exec(description)?.[1];
  if (kind === 'task') return async (team) => ids((await team.call('status', {})).data.tasks);
  if (kind === 'decision') return async (team) => ids((await team.call('decisions', {})).data);
  if (kind === 'grant') return async (team) => ids((await team.call('grants', {})).data);
  return null;
}
