import { basename } from 'node:path';
import * as z from 'zod';
import { Refusal } from '../protocol/refusal.ts';
import { RoleName } from '../protocol/role.ts';
import type { Playbook } from '../protocol/routing.ts';
import { parseFrontMatter } from '../system/front-matter.ts';
import { nameFrom } from './names.ts';
import { MemoryFolder, parseKeys } from './team-memory.ts';

/** Each step is an agent. Far more than this is a mistake, and a costly one. */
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

const folder = new MemoryFolder('playbooks', /\.md$/i, parsePlaybook);

/**
 * A playbook has its file's name. A project's replaces the built-in one of that name and keeps its aliases; a broken one
 * withholds it, since running the built-in one would be a silent change.
 */
export function loadPlaybooks(projectRoot: string | null): { playbooks: Playbook[]; faults: string[] } {
  const byName = new Map<string, Playbook>();
  const faults: string[] = [];
  for (const files of folder.read(projectRoot)) {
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

/** Each step after those that it names, and otherwise as the file has them. */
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
        `Its steps form a cycle: ${chain.slice(chain.indexOf(step.id)).join(' after ')}. Break it.`,
      );
    for (const id of step.after) {
      const earlier = steps[ids.indexOf(id)];
      if (!earlier)
        throw new Refusal(
          'step-not-found',
          `The step "${step.id}" is after "${id}"; expected one of ${ids.join(', ')}.`,
        );
      place(earlier, chain);
    }
    ordered.add(step);
  }

  for (const step of steps) place(step, []);
  return [...ordered];
}
