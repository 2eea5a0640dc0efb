import { basename, join } from 'node:path';
import * as z from 'zod';
import { explainIssues } from '../protocol/issues.ts';
import { Refusal } from '../protocol/refusal.ts';
import { type Role, RoleName } from '../protocol/role.ts';
import { GoalClass, LANGUAGE, type Playbook, type Routing } from '../protocol/routing.ts';
import { Size } from '../protocol/sizing.ts';
import { plain } from '../protocol/text.ts';
import { faultIn, insideProject, namesIn } from '../system/files.ts';
import { parseFrontMatter, parseYaml } from '../system/front-matter.ts';
import { packagePath } from '../system/package.ts';
import type { Breach } from './contracts.ts';
import { FileCache } from './folders.ts';
import { nameFrom } from './names.ts';

type MemoryFile<Content> = { path: string; content: Content } | { path: string; fault: string };

/** Reads one folder of `agent-memory`: the built-in files, then the project's overrides. */
class MemoryFolder<Content> {
  readonly #cache = new FileCache<MemoryFile<Content>>();
  readonly #name: string;
  readonly #files: RegExp;
  readonly #parse: (text: string, path: string) => Content;

  constructor(name: string, files: RegExp, parse: (text: string, path: string) => Content) {
    this.#name = name;
    this.#files = files;
    this.#parse = parse;
  }

  read(projectRoot: string | null): MemoryFile<Content>[][] {
    const builtIn = this.#readFolder(packagePath('agent-memory', this.#name), (path) => path);
    if (projectRoot === null) return [builtIn];
    const own = join(projectRoot, '.nexus/agent-memory', this.#name);
    return [builtIn, this.#readFolder(own, (path) => insideProject(projectRoot, path))];
  }

  #readFolder(folder: string, allowed: (path: string) => string): MemoryFile<Content>[] {
    try {
      const names = namesIn(allowed(folder)).filter((name) => this.#files.test(name) && !/^(\.|readme\.)/i.test(name));
      return this.#cache.read(
        folder,
        names.sort().map((name) => allowed(join(folder, name))),
        (text, path) => ({ path, content: this.#parse(text, path) }),
        (fault, path) => ({ path, fault: plain(fault) }),
      );
    } catch (error) {
      return [{ path: folder, fault: faultIn(folder, error) }];
    }
  }
}

function parseKeys<Schema extends z.ZodType>(schema: Schema, fields: unknown): z.output<Schema> {
  const parsed = schema.safeParse(fields, { reportInput: true });
  if (!parsed.success) throw new Refusal('invalid-file', explainIssues(parsed.error, schema));
  return parsed.data;
}

const RoutingFile = z.strictObject({
  classes: z.record(RoleName, GoalClass).nullish(),
  languages: z.record(RoleName, z.array(z.string().min(1))).nullish(),
  sizes: z.record(RoleName, Size).nullish(),
  reviewer: RoleName.optional(),
  auditor: RoleName.optional(),
});
type RoutingFile = z.infer<typeof RoutingFile>;

const routingFolder = new MemoryFolder('routing', /\.ya?ml$/i, (text) => parseKeys(RoutingFile, parseYaml(text)));

/**
 * Loads the table that says which roles review which work. Project files override it entry by
 * entry. If there are `faults`, a required review may be missing from the table.
 */
export function loadRouting(projectRoot: string | null): { routing: Routing; faults: string[] } {
  const routing: Routing = { classes: {}, languages: {}, reviewer: 'deep-reviewer', auditor: 'session-sentinel' };
  const faults: string[] = [];
  for (const files of routingFolder.read(projectRoot)) {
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
      const { classes, languages, sizes, ...roles } = file.content;
      // A later file's new sizes are tried first. One that replaces another takes its place.
      const added = Object.entries(sizes ?? {}).filter(([name]) => !routing.sizes?.[name]);
      routing.sizes = { ...Object.fromEntries(added), ...routing.sizes, ...sizes };
      Object.assign(routing.classes, classes);
      Object.assign(routing.languages, languages);
      Object.assign(routing, roles);
    }
  }
  return { routing: { ...routing, fault: faults[0] }, faults };
}

function keysOf({ classes, languages, sizes, ...roles }: RoutingFile): string[] {
  return [
    ...Object.keys(classes ?? {}).map((name) => `classes.${name}`),
    ...Object.keys(languages ?? {}).map((name) => `languages.${name}`),
    ...Object.keys(sizes ?? {}).map((name) => `sizes.${name}`),
    ...Object.keys(roles),
  ];
}

/** Each step starts an agent, so a playbook with more steps than this is probably a costly mistake. */
const MAX_STEPS = 50;

const word = z.string().regex(/^[\w-]{1,64}$/, 'expected up to 64 letters, digits, - and _');

const Step = z.strictObject({
  id: word,
  role: RoleName,
  task: z.string().trim().min(1),
  after: z.array(word).default([]),
});
type Step = z.infer<typeof Step>;

const Fields = z.strictObject({
  aliases: z.array(word).default([]),
  description: z.string().trim().default(''),
  class: RoleName.nullable().default(null),
  steps: z.array(Step).min(1).max(MAX_STEPS),
});

const playbookFolder = new MemoryFolder('playbooks', /\.md$/i, parsePlaybook);

/**
 * Loads playbooks, named after their files. A project's playbook replaces the built-in of that name
 * and keeps its aliases. A broken file disables the name, so the built-in does not run.
 */
export function loadPlaybooks(projectRoot: string | null): { playbooks: Playbook[]; faults: string[] } {
  const byName = new Map<string, Playbook>();
  const faults: string[] = [];
  for (const files of playbookFolder.read(projectRoot)) {
    const claimedIn = new Map<string, string>();
    for (const file of files) {
      if ('fault' in file) {
        faults.push(file.fault);
        byName.delete(nameOf(file.path));
        continue;
      }
      const { name, aliases } = file.content;
      const words = [name, ...aliases].map((each) => each.toLowerCase());
      const taken = words.find((each) => claimedIn.has(each) || (each !== name && byName.has(each)));
      if (taken) {
        faults.push(
          `${file.path}: "${taken}" already names ${claimedIn.get(taken) ?? 'a built-in playbook'}. Rename one.`,
        );
        continue;
      }
      for (const each of words) claimedIn.set(each, file.path);
      for (const other of byName.values())
        other.aliases = other.aliases.filter((alias) => !words.includes(alias.toLowerCase()));
      byName.set(name, { ...file.content, aliases: [...(byName.get(name)?.aliases ?? []), ...aliases] });
    }
  }
  return { playbooks: [...byName.values()], faults };
}

function parsePlaybook(text: string, path: string): Playbook {
  const { fields, body } = parseFrontMatter(text);
  const given = parseKeys(Fields, fields);
  return { ...given, name: nameOf(path), steps: inOrder(given.steps), text: body.trim() };
}

function nameOf(path: string): string {
  return nameFrom(basename(path).replace(/\.md$/i, ''));
}

/** Sorts steps so that each follows its dependencies, and otherwise keeps the file's order. */
function inOrder(steps: Step[]): Step[] {
  const ids = steps.map(({ id }) => id);
  const repeated = ids.find((id, index) => ids.indexOf(id) !== index);
  if (repeated) throw new Refusal('repeated-step', `Two steps have the id "${repeated}". Rename one.`);
  const ordered = new Set<Step>();

  function place(step: Step, waiting: string[]): void {
    if (ordered.has(step)) return;
    const chain = [...waiting, step.id];
    if (waiting.includes(step.id))
      throw new Refusal(
        'dependency-cycle',
        `The playbook's steps form a cycle: ${chain.slice(chain.indexOf(step.id)).join(' after ')}. Remove one of those dependencies.`,
      );
    for (const id of step.after) {
      const earlier = steps[ids.indexOf(id)];
      if (!earlier)
        throw new Refusal(
          'step-not-found',
          `The step "${step.id}" is after "${id}", which is not a step; expected one of ${ids.join(', ')}.`,
        );
      place(earlier, chain);
    }
    ordered.add(step);
  }

  for (const step of steps) place(step, []);
  return [...ordered];
}

export function checkRouting(projectRoot: string, roles: Pick<Role, 'name' | 'access'>[]): Breach[] {
  const { routing, faults } = loadRouting(projectRoot);
  const { playbooks, faults: playbookFaults } = loadPlaybooks(projectRoot);
  const accessOf = new Map(roles.map(({ name, access }) => [name, access]));
  const absent = (key: string, role: string): string[] =>
    accessOf.has(role) ? [] : [`${key} names ${role}, which is not on the roster. Name a role that \`roles\` lists.`];
  const unfit = (key: string, role: string): string[] =>
    accessOf.get(role) === 'write'
      ? [`${key} names ${role}, which has write access and so could approve its own edits. Name a read-only role.`]
      : absent(key, role);

  const gates = [
    ...Object.entries(routing.classes).flatMap(([name, goalClass]) =>
      (['required', 'optional'] as const).flatMap((kind) =>
        goalClass[kind].reviews.flatMap((role) =>
          role === LANGUAGE ? [] : unfit(`classes.${name}.${kind}.reviews`, role),
        ),
      ),
    ),
    ...Object.entries(routing.languages).flatMap(([role, files]) => (files.length > 0 ? unfit('languages', role) : [])),
    ...unfit('reviewer', routing.reviewer),
    ...unfit('auditor', routing.auditor),
  ];
  const classes = Object.keys(routing.classes);
  const steps = playbooks.flatMap((playbook) =>
    [
      ...playbook.steps.flatMap(({ id, role }) => (role === LANGUAGE ? [] : absent(`The step "${id}"`, role))),
      ...(playbook.class === null || classes.includes(playbook.class)
        ? []
        : [`The playbook's class is ${playbook.class}; expected one of ${classes.join(', ')}.`]),
    ].map((problem) => ({ role: `playbook ${playbook.name}`, contract: 'steps', problem })),
  );
  return [
    ...faults.map((problem) => ({ role: 'routing', contract: 'loads', problem })),
    ...playbookFaults.map((problem) => ({ role: 'playbooks', contract: 'loads', problem })),
    ...gates.map((problem) => ({ role: 'routing', contract: 'gates', problem })),
    ...steps,
  ];
}
