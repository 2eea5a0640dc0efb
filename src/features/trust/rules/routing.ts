import { closest } from 'fastest-levenshtein';
import { type Change, type Context, everyRole, rolesFor } from '../../../kernel/index.ts';
import type { Input } from '../../../protocol/commands.ts';
import { Refusal } from '../../../protocol/refusal.ts';
import { DOUBTED_WEIGHT, type RoleStanding } from '../../../protocol/standing.ts';
import type { Task } from '../../../protocol/task.ts';
import { count, headline } from '../../../protocol/text.ts';
import { careerOf, NEWCOMER_VERDICTS, quantile, standingOf } from './standings.ts';

/** One task in this many may go to a lower-ranked role, so that it can build a record too. */
const EXPLORE_EVERY = 4;

/** The access levels to try if a task asks for none. Roles that can write can also review. */
const ACCESS_BY_DEFAULT = ['write', 'read', 'plan'];

type Contender = RoleStanding & { routed: number };

type Routed = { domain: string; role: string; why: string };

/** Picks a role for a domain's next task. `turn` counts that domain's tasks from 1. `contenders` must not be empty. */
export function pickRole(contenders: Contender[], turn: number): { chosen: Contender; why: string } {
  const ranked = contenders.toSorted((a, b) => rank(b) - rank(a) || b.lowerBound - a.lowerBound);
  const [leader, ...others] = ranked;
  if (!leader) throw new Error('There is no role to pick from.');
  if (others.length === 0) return { chosen: leader, why: 'it is the only one that fits' };
  if (turn % EXPLORE_EVERY === 0) {
    const [newcomer] = others.filter(({ count }) => count < NEWCOMER_VERDICTS).sort((a, b) => a.routed - b.routed);
    if (newcomer) return { chosen: newcomer, why: `one dispatch in ${EXPLORE_EVERY} goes to a newcomer` };
    const [promising = leader] = ranked.toSorted((a, b) => quantile(b, 0.95) - quantile(a, 0.95));
    if (promising !== leader)
      return {
        chosen: promising,
        why: `one dispatch in ${EXPLORE_EVERY} goes to the role that could still turn out best`,
      };
  }
  return { chosen: leader, why: 'it is first by stage and lower bound' };
}

function route(change: Change, input: Input<'dispatch'>): Routed | null {
  if (input.domain === undefined) return null;
  const clash = (['role', 'to', 'description'] as const).find((key) => input[key] !== undefined);
  if (clash)
    throw new Refusal('conflicting-options', `\`domain\` picks the role for you. Give domain or ${clash}, not both.`);
  const { state, context } = change;
  const domain = input.domain.toLowerCase();
  const contenders = fitting(change, domain, input.access).map(({ name }) => ({
    ...standingOf(state, context.roles, name),
    routed: careerOf(state, name).routed,
  }));
  const turns = state.routes.find((row) => row.domain === domain)?.turns ?? 0;
  const { chosen, why } = pickRole(contenders, turns + 1);
  const others = contenders.filter((other) => other !== chosen).map(describe);
  const passed = others.length > 0 ? ` Not chosen: ${others.join(', ')}.` : '';
  return { domain, role: chosen.role, why: `For ${domain}, ${describe(chosen)}: ${why}.${passed}` };
}

/** Ranks roles by stage. Low-trust roles go last regardless, since a role stays `active` despite poor results. */
function rank({ stage, weight }: RoleStanding): number {
  return weight < DOUBTED_WEIGHT ? -1 : ['probationary', 'active', 'trusted'].indexOf(stage);
}

function describe({ role, stage, lowerBound, count: verdicts }: RoleStanding): string {
  return `${role} (${stage}, lower bound ${lowerBound.toFixed(2)}, ${count(verdicts, 'verdict')})`;
}

function fitting({ state, context }: Change, domain: string, access: string | undefined): Context['roles'] {
  const domainsOf = ({ domains = [] }: Context['roles'][number]): string[] => domains.map((word) => word.toLowerCase());
  const all = everyRole(context);
  const having = all.filter((role) => domainsOf(role).includes(domain));
  if (having.length === 0) {
    const known = all.flatMap(domainsOf);
    const hint = known.length > 0 ? ` Did you mean "${closest(domain, known)}"?` : '';
    throw new Refusal(
      'domain-not-found',
      `No role has the domain "${headline(domain, 40)}".${hint} Name another domain, or a role.`,
    );
  }
  const allowed = rolesFor(state, context.caller, having);
  const wanted = access ?? ACCESS_BY_DEFAULT.find((each) => allowed.some((role) => role.access === each));
  const fit = allowed.filter(
    (role) =>
      role.access === wanted && context.roles.includes(role) && careerOf(state, role.name).stage !== 'deprecated',
  );
  if (fit.length > 0) return fit;
  const reasons = having.map(({ name, access }) => {
    const { stage, quarantined } = standingOf(state, all, name);
    return `${name} (${access}, ${quarantined ? 'in quarantine' : stage})`;
  });
  throw new Refusal(
    'no-role-fits',
    `No role${wanted ? ` with ${wanted} access` : ''} that you may start is available for ${domain}. The domain's roles are ${reasons.join(', ')}. Name another domain, access or role.`,
  );
}

export function chooseRole(change: Change, input: Input<'dispatch'>): { role?: string; created(task: Task): void } {
  const routed = route(change, input);
  const isDefault = !routed && input.role === undefined && input.to === undefined;
  return {
    role: routed?.role,
    created({ id, role }) {
      if (routed) change.emit({ type: 'task.routed', task: id, ...routed });
      if (isDefault && careerOf(change.state, role).stage === 'deprecated')
        throw new Refusal(
          'role-deprecated',
          `${role} is deprecated, so it is not used as the default role. Name a role or a domain.`,
        );
    },
  };
}
