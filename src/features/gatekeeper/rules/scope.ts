import { mayMeet } from '../../../kernel/index.ts';
import type { Scope } from '../records/brief.ts';

const METHOD = /^(get|head|post|put|patch|delete|options)\s+/;

/** As the common routers spell one. */
const PARAMETER = /^(:.+|\{.+\}|\[.+\]|<.+>|\*)$/;

/** What two pieces of work both touch, as the second spells it. */
export function shared(one: Scope, two: Scope): string[] {
  return [
    ...two.files.filter((file) => one.files.some((own) => mayMeet(own, file))),
    ...two.routes.filter((route) => one.routes.some((own) => routesMeet(own, route))),
    ...two.components.filter((name) => one.components.some((own) => componentOf(own) === componentOf(name))),
  ];
}

export function union(scopes: Scope[]): Scope {
  const all = (part: keyof Scope): string[] => [...new Set(scopes.flatMap((scope) => scope[part]))];
  return { files: all('files'), routes: all('routes'), components: all('components') };
}

export function itemsIn({ files, routes, components }: Scope): string[] {
  return [...files, ...routes, ...components];
}

/** `LoginForm`, `login-form` and `<Login form>` are one component. */
function componentOf(name: string): string {
  return name.toLowerCase().replace(/[^\p{L}\p{N}]/gu, '') || name;
}

function routesMeet(one: string, two: string): boolean {
  const [a, b] = [routeOf(one), routeOf(two)];
  if (a.method && b.method && a.method !== b.method) return false;
  const [short, long] = a.steps.length <= b.steps.length ? [a, b] : [b, a];
  if (short.steps.length < long.steps.length && !short.isPrefix) return false;
  return short.steps.every((step, index) => {
    const other = long.steps[index] ?? '';
    return step === other || PARAMETER.test(step) || PARAMETER.test(other);
  });
}

function routeOf(text: string): { method: string | undefined; steps: string[]; isPrefix: boolean } {
  const route = text.toLowerCase();
  const steps = route.replace(METHOD, '').replace(/\?.*/, '').split('/').filter(Boolean);
  const isPrefix = /^\*+$/.test(steps.at(-1) ?? '');
  return { method: METHOD.exec(route)?.[1], steps: isPrefix ? steps.slice(0, -1) : steps, isPrefix };
}
