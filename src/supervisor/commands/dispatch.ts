import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { describeBase, listFiles } from '../../git/history.ts';
import {
  autonomyOf,
  covers,
  findAgent,
  findTask,
  languageReviewers,
  openTaskOf,
  placeOfGoal,
  taskWithId,
} from '../../kernel/index.ts';
import { OPERATOR } from '../../protocol/agent.ts';
import type { Base } from '../../protocol/answers.ts';
import type { Input } from '../../protocol/commands.ts';
import { heldLines } from '../../protocol/held.ts';
import { HERE } from '../../protocol/place.ts';
import { Refusal } from '../../protocol/refusal.ts';
import { BOSS_ROLE, WORKER_ROLE } from '../../protocol/role.ts';
import { LANGUAGE, type Playbook } from '../../protocol/routing.ts';
import { sizesWithoutGit } from '../../protocol/sizing.ts';
import type { Origin } from '../../protocol/task.ts';
import { count, headline, shortCommit } from '../../protocol/text.ts';
import { insideProject } from '../../system/files.ts';
import { lookUpAgent } from '../archive.ts';
import { engineFor } from '../engines.ts';
import type { DispatchOrder } from '../feature.ts';
import { choosePlace } from '../remote/choice.ts';
import { originFor, requireFolders } from '../runners/workspace.ts';
import { keptSnapshot } from '../screening/hold-back.ts';
import type { Team } from '../team.ts';
import { taskView } from '../view.ts';
import { requireSandbox } from '../worktrees/confinement.ts';
import type { Handlers } from './handler.ts';
import { requireStartable } from './start.ts';

export const DISPATCH_COMMANDS: Handlers<'base' | 'dispatch' | 'scale'> = {
  async base({ team }) {
    const base = await describeBase(team.checkout());
    team.reloadRoles();
    const { sizes } = team.settings.routing;
    return {
      data: { ...base, sizes: base.commit ? sizes : sizesWithoutGit(sizes) },
      text: `A goal would start ${baseText(base, false)}`,
    };
  },

  async dispatch({ team }, input, { caller, folder }) {
    const archived = input.to === undefined ? undefined : await lookUpAgent(team, input.to);
    await requireStartable(
      team,
      archived?.role ?? input.role ?? (caller === OPERATOR && input.lead !== 'one' ? BOSS_ROLE : WORKER_ROLE),
      input.skills,
      { engine: input.engine ?? (archived ?? findAgent(team.state, input.to ?? caller))?.engine, model: input.model },
    );
    const known = findAgent(team.state, input.to ?? '');
    const usual = known ? autonomyOf(team.state, known) : team.state.autonomy;
    const autonomy = caller === OPERATOR ? (input.autonomy ?? usual) : undefined;
    const site = team.settings.config.members[input.to?.toLowerCase() ?? '']?.folder;
    const [place] = requireFolders(team, site);
    const base = caller === OPERATOR && !site ? await describeBase(team.checkout()) : null;
    const origin = base && (await originFor(team, undefined, folder));
    // A follow-up stays where its conversation is.
    const earlier = findTask(team.state, known?.task ?? null);
    const on = input.on ?? (site || input.team ? HERE : earlier && (placeOfGoal(team.state, earlier)?.name ?? HERE));
    const { kind: engine } = engineFor(team, undefined, input.engine ?? known?.engine).engine;
    const goalPlace = caller === OPERATOR ? await choosePlace(team, { on, origin, autonomy, engine }) : undefined;
    // A pod is a sandbox, but a boss runs here.
    const isLedThere = goalPlace && (input.lead === 'one' || input.role === WORKER_ROLE || known?.access === 'write');
    if (autonomy === 'sandbox' && !isLedThere) await requireSandbox(team);
    const isWanted = origin && input.snapshot && base.uncommitted.length > 0;
    const snapshot = isWanted ? await keptSnapshot(team, team.checkout(), 'Snapshot of uncommitted work') : null;
    if (origin && snapshot) origin.snapshot = snapshot.commit;
    const leftOut = snapshot?.held.length ? `Left out of the snapshot: ${heldLines(snapshot.held).join(' ')}` : '';
    await requireContext(team, input, caller, origin, site && place);
    const playbook = input.pattern === undefined ? undefined : await playbookFor(team, input.pattern, origin);
    let order: DispatchOrder = {
      ...input,
      origin,
      archived,
      playbook,
      place: goalPlace,
      ...(autonomy && { autonomy }),
    };
    for (const { dispatch } of team.features) order = (await dispatch?.prepare?.(team, order, caller)) ?? order;
    if (order.task === undefined)
      throw new Refusal('text-needed', 'Give the goal as text, or the number of an issue with --issue.');
    const id = team.decide('dispatch', { ...order, task: order.task }, caller);
    const { agent, role, state, dependsOn, mode, waitsFor } = taskView(team, taskWithId(team.state, id));
    const given = `${id} ${state === 'queued' ? `is queued (${waitsFor}) for` : 'goes to'} ${agent} (${role})`;
    const after =
      origin && dependsOn.length > 0 ? ` The work of ${dependsOn.join(', ')} is added once it is done.` : '';
    const where = base ? `starts ${baseText(base, Boolean(origin?.snapshot))}` : `is done in place, in ${place}.`;
    const text =
      caller === OPERATOR
        ? `Goal ${given} in ${mode} mode${goalPlace ? ` on ${goalPlace.name}` : ''}${autonomy && autonomy !== 'ask' ? ` with ${autonomy} autonomy` : ''}, and ${where}${after}${order.link ? ` It is for ${order.link.url}` : ''}`
        : `Task ${given}. \`wait\` returns its result.`;
    const remarks = team.features.map(({ dispatch }) => dispatch?.remark?.(team, order));
    return {
      data: { id, agent, base: origin?.snapshot ?? origin?.commit ?? null },
      text: [text, leftOut, ...remarks].filter(Boolean).join('\n'),
    };
  },

  async scale({ team }, input, { caller, folder }) {
    await requireStartable(team, input.role, input.skills, { engine: findAgent(team.state, caller)?.engine });
    const origin = caller === OPERATOR ? await originFor(team, undefined, folder) : null;
    const wanted = {
      on: undefined,
      origin,
      autonomy: undefined,
      engine: engineFor(team, undefined, undefined).engine.kind,
    };
    const place = caller === OPERATOR ? await choosePlace(team, wanted) : undefined;
    const data = team.decide('scale', { ...input, origin, place }, caller);
    if (data.decision)
      return {
        data,
        text: `Starting that many agents needs the operator's approval, requested as ${data.decision}. \`wait\` returns the answer.`,
      };
    const started = data.ids.map((id) => `${id} (${taskWithId(team.state, id).agent})`).join(', ');
    return {
      data,
      text: `Dispatched ${started}.${caller === OPERATOR ? '' : ' `wait` returns their results.'}`,
    };
  },
};

/** Refuses if a file listed in `context` is missing, unless a prerequisite task will create it. */
async function requireContext(
  team: Team,
  { context = [], dependsOn = [] }: Input<'dispatch'>,
  caller: string,
  origin: Origin | null,
  membersFolder: string | undefined,
): Promise<void> {
  if (context.length === 0) return;
  const agent = findAgent(team.state, caller);
  const own = agent && openTaskOf(team.state, agent);
  const commit = origin
    ? (origin.snapshot ?? origin.commit)
    : own?.access === 'plan' && findTask(team.state, own.goal)?.tip;
  const files = commit && !membersFolder ? await listFiles(team.checkout(), commit) : null;
  const promised = dependsOn
    .flatMap((id) => findTask(team.state, id) ?? [])
    .flatMap((task) => [...task.files, ...task.touched, task.output ?? []].flat());
  const top = membersFolder ?? agent?.workspace?.path ?? team.project.root;
  for (const path of context) insideProject(top, join(top, path));
  const isThere = (path: string): boolean =>
    files ? files.some((file) => covers(path, file)) : existsSync(join(top, path));
  const missing = context.filter((path) => !isThere(path) && !promised.some((pattern) => covers(pattern, path)));
  if (missing.length === 0) return;
  const remedy = origin
    ? 'Commit the file, or include uncommitted work with --snapshot'
    : 'Correct the path, or name it as the output of a task that this depends on';
  throw new Refusal(
    'context-not-found',
    `The new agent would not find ${missing.join(', ')}, which you listed as context. ${remedy}.`,
  );
}

async function playbookFor(team: Team, name: string, origin: Origin | null): Promise<Playbook> {
  const { playbooks, routingFaults } = team.settings;
  const playbook = playbooks.find((each) =>
    [each.name, ...each.aliases].some((known) => known.toLowerCase() === name.toLowerCase()),
  );
  if (!playbook)
    throw new Refusal(
      'pattern-not-found',
      [
        `There is no pattern "${headline(name, 40)}". The patterns are ${playbooks.map((each) => each.name).join(', ')}.${/^(f|drain)$/i.test(name) ? ' Pattern F takes no goal: run `drain`.' : ''}`,
        ...routingFaults,
      ].join(' '),
    );
  const [expert = ''] = languageReviewers(
    team.rules,
    origin ? await listFiles(team.checkout(), origin.snapshot ?? origin.commit) : [],
  );
  return {
    ...playbook,
    steps: playbook.steps.map((step) => (step.role === LANGUAGE ? { ...step, role: expert } : step)),
  };
}

function baseText({ commit, branch, subject, uncommitted }: Base, included: boolean): string {
  if (!commit)
    return 'in the project folder itself. With no git commit to start from, agents share it, and writers take turns.';
  const fromCommit = `from ${shortCommit(commit)}${branch ? ` on ${branch}` : ''} (${headline(subject, 50)})`;
  if (uncommitted.length === 0) return `${fromCommit}.`;
  const files = count(uncommitted.length, 'uncommitted file');
  return included
    ? `${fromCommit}, with a snapshot of ${files}.`
    : `${fromCommit}, without your ${files}: \`dispatch --snapshot\` starts a goal with your uncommitted work included.`;
}
