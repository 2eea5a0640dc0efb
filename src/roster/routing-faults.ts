import type { Role } from '../protocol/role.ts';
import { LANGUAGE } from '../protocol/routing.ts';
import { loadRouting } from './classes.ts';
import type { Breach } from './contracts.ts';
import { loadPlaybooks } from './playbooks.ts';

/** What is wrong with a project's classes and playbooks, in themselves or against its roles. */
export function checkRouting(projectRoot: string, roles: Pick<Role, 'name' | 'access'>[]): Breach[] {
  const { routing, faults } = loadRouting(projectRoot);
  const { playbooks, faults: playbookFaults } = loadPlaybooks(projectRoot);
  const accessOf = new Map(roles.map(({ name, access }) => [name, access]));
  const absent = (key: string, role: string): string[] =>
    accessOf.has(role) ? [] : [`${key} names ${role}, which is not on the roster. Name a role that \`roles\` lists.`];
  const unfit = (key: string, role: string): string[] =>
    accessOf.get(role) === 'write'
      ? [`${key} names ${role}, which writes, and so could approve its own edits. Name a reader.`]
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
        : [`Its class is ${playbook.class}; expected one of ${classes.join(', ')}.`]),
    ].map((problem) => ({ role: `playbook ${playbook.name}`, contract: 'steps', problem })),
  );
  return [
    ...faults.map((problem) => ({ role: 'routing', contract: 'loads', problem })),
    ...playbookFaults.map((problem) => ({ role: 'playbooks', contract: 'loads', problem })),
    ...gates.map((problem) => ({ role: 'routing', contract: 'gates', problem })),
    ...steps,
  ];
}
