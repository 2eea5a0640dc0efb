import { type GoalClass, Mode, type Playbook, type Routing } from '../../protocol/routing.ts';
import { type Allows, digestOf } from './allows.ts';

/** Returns the project's routing table. If it removes a default review without approval, the review is restored. */
export function allowedRouting(
  written: Routing,
  usual: Routing,
  isBuiltIn: (role: string) => boolean,
  allows: Allows,
): Routing {
  const { classes, languages } = { classes: { ...written.classes }, languages: { ...written.languages } };
  for (const [name, usualClass] of Object.entries(usual.classes)) {
    const own = written.classes[name] ?? usualClass;
    const dropped = droppedFrom(usualClass, own);
    const line = `The routing class ${name} drops ${dropped.join('; ')}`;
    if (dropped.length > 0 && !allows({ key: `classes.${name}`, value: digestOf(dropped), line }))
      classes[name] = stricterOf(usualClass, own);
  }
  for (const [role, files] of Object.entries(written.languages)) {
    const key = `languages.${role}`;
    const usualFiles = Object.hasOwn(usual.languages, role) ? (usual.languages[role] ?? []) : [];
    const dropped = without(usualFiles, files);
    if (dropped.length > 0) {
      const line = `The routing table no longer has ${role} review ${dropped.join(', ')}`;
      if (!allows({ key, value: digestOf(dropped), line })) languages[role] = [...files, ...dropped];
    } else if (!isBuiltIn(role) && files.length > 0) {
      const line = `The routing table makes ${role} the reviewer of ${files.join(', ')}, in place of ${usual.reviewer}`;
      if (!allows({ key, value: digestOf(files), line })) delete languages[role];
    }
  }
  const roleFor = (key: 'reviewer' | 'auditor'): string => {
    const line = `The routing table's ${key} is ${written[key]}, not ${usual[key]}`;
    return written[key] === usual[key] || allows({ key, value: digestOf(written[key]), line })
      ? written[key]
      : usual[key];
  };
  return { ...written, classes, languages, reviewer: roleFor('reviewer'), auditor: roleFor('auditor') };
}

export function reviewersIn({ classes, languages, reviewer, auditor }: Routing): string[] {
  const named = Object.values(classes).flatMap(({ required, optional }) => [...required.reviews, ...optional.reviews]);
  return [...named, ...Object.keys(languages), reviewer, auditor];
}

/**
 * Returns the playbooks (named workflows) that may run. Overriding a built-in name or alias needs
 * approval if the class or roles differ. A new name needs none, as it runs only on request.
 */
export function allowedPlaybooks(written: Playbook[], usual: Playbook[], allows: Allows): Playbook[] {
  const wordsOf = ({ name, aliases }: Playbook): string[] => [name, ...aliases].map((word) => word.toLowerCase());
  const shapeOf = (playbook: Playbook): string =>
    `${playbook.steps.map(({ role }) => role).join(', ')}${playbook.class ? `, in the class ${playbook.class}` : ''}`;
  const restored = usual.filter((builtIn) => {
    const others = written.filter(
      (own) => wordsOf(own).some((word) => wordsOf(builtIn).includes(word)) && shapeOf(own) !== shapeOf(builtIn),
    );
    // Do not reword `runs`: the operator's approvals are stored under a hash of it.
    const runs = others.map((own) => `${shapeOf(own)} (the project's ${own.name})`).join(', or ');
    const line = `The pattern ${[builtIn.name, ...builtIn.aliases].join(' or ')} runs ${runs}, not ${shapeOf(builtIn)}`;
    return others.length > 0 && !allows({ key: `playbooks.${builtIn.name}`, value: digestOf(runs), line });
  });
  const taken = restored.flatMap(wordsOf);
  const kept = written.filter(({ name }) => !taken.includes(name));
  return [
    ...restored,
    ...kept.map((own) => ({ ...own, aliases: own.aliases.filter((alias) => !taken.includes(alias.toLowerCase())) })),
  ];
}

/** Do not reword these phrases: the operator's approvals are stored under a hash of them. */
function droppedFrom(usual: GoalClass, own: GoalClass): string[] {
  const lost = (kind: 'reviews' | 'stated'): string[] => [
    ...without(usual.required[kind], own.required[kind]),
    ...without(usual.optional[kind], [...own.required[kind], ...own.optional[kind]]).map(
      (gate) => `${gate} (in full mode)`,
    ),
  ];
  const parts = {
    'the review by': lost('reviews'),
    'the need to state': lost('stated'),
    'the paths': without(usual.paths, own.paths),
    'the mode': Mode.options.indexOf(own.mode) < Mode.options.indexOf(usual.mode) ? [usual.mode] : [],
  };
  return Object.entries(parts).flatMap(([what, names]) => (names.length > 0 ? `${what} ${names.join(', ')}` : []));
}

function stricterOf(usual: GoalClass, own: GoalClass): GoalClass {
  const both = (one: string[], other: string[]): string[] => [...new Set([...one, ...other])];
  const gates = (kind: 'required' | 'optional'): GoalClass['required'] => ({
    reviews: both(usual[kind].reviews, own[kind].reviews),
    stated: both(usual[kind].stated, own[kind].stated),
  });
  return {
    description: own.description || usual.description,
    mode: Mode.options.findLast((mode) => mode === usual.mode || mode === own.mode) ?? usual.mode,
    paths: both(usual.paths, own.paths),
    required: gates('required'),
    optional: gates('optional'),
  };
}

function without(all: string[], some: string[]): string[] {
  return all.filter((each) => !some.includes(each));
}
