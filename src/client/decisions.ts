import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { basename } from 'node:path';
import { setTimeout as delay } from 'node:timers/promises';
import { execa } from 'execa';
import * as z from 'zod';
import type { Answer } from '../protocol/answers.ts';
import type { Input } from '../protocol/commands.ts';
import { Decision } from '../protocol/decision.ts';
import { codeOf, messageOf, Refusal } from '../protocol/refusal.ts';
import { Place } from '../protocol/remote.ts';
import { headline } from '../protocol/text.ts';
import { parseJson } from '../system/json-file.ts';
import { readLines } from '../system/lines.ts';
import { type Environment, holdsTeam, type Project } from '../system/project.ts';
import { commandAt, UNATTENDED } from '../system/ssh.ts';
import { connectIfRunning, connectOrStart } from './connection.ts';
import { projectsOf } from './teams.ts';

/** A line of `decisions --follow --json`. `choice` is null if the decision closed with no answer from here. */
export const DecisionChange = z.discriminatedUnion('event', [
  Decision.extend({
    event: z.literal('opened'),
    subject: z.looseObject({ type: z.string() }).pipe(z.custom<Decision['subject']>()),
  }),
  z.object({ event: z.literal('closed'), id: z.string(), choice: z.string().nullable() }),
]);
export type DecisionChange = z.infer<typeof DecisionChange>;

type Listener = (change: DecisionChange) => void;

/** A team on this machine has a `project`. One on another machine has only a `place`. */
type OtherTeam = { name: string; place: Place; project?: Project };

/** How long to wait before looking again for a supervisor, for new teams, and for a host that did not answer. */
const RETRY_MS = { local: 500, teams: 3000, remote: 10_000 };

const MAX_LINE_BYTES = 16 * 1024 * 1024;

/** Reports each open decision, and then each change, until `signal` aborts. A restart of the supervisor repeats none. */
export async function followDecisions(
  project: Project,
  env: Environment,
  listener: Listener,
  signal: AbortSignal,
): Promise<void> {
  const open = new Set<string>();
  const report: Listener = (change) => {
    if (open.has(change.id) === (change.event === 'opened')) return;
    open[change.event === 'opened' ? 'add' : 'delete'](change.id);
    listener(change);
  };
  await repeat(RETRY_MS.local, signal, async () => {
    const connection = await connectIfRunning(project, env);
    if (!connection) return;
    const close = (): void => connection.close();
    signal.addEventListener('abort', close);
    const known = [...open];
    const following = connection.call('decisions', { follow: true }, ({ data }) => {
      if (data.type === 'decision.opened') report({ event: 'opened', ...data.decision });
      if (data.type === 'decision.answered') report({ event: 'closed', id: data.id, choice: data.choice });
      if (data.type === 'decision.withdrawn') report({ event: 'closed', id: data.id, choice: null });
    });
    const caughtUp = connection.call('decisions', {}).then(({ data }) => {
      for (const id of known)
        if (!data.some((decision) => decision.id === id)) report({ event: 'closed', id, choice: null });
    });
    if (signal.aborted) close();
    await Promise.all([following, caughtUp])
      .catch((error) => {
        if (codeOf(error) !== 'supervisor-gone') throw error;
      })
      .finally(() => {
        signal.removeEventListener('abort', close);
        close();
      });
  });
}

/** Follows the decisions of the operator's other teams, as they start and are linked. Each id ends in `@TEAM`. */
export async function followOtherTeams(
  own: Project,
  env: Environment,
  listener: Listener,
  onFault: (text: string) => void,
  signal: AbortSignal,
): Promise<void> {
  const followed = new Map<string, AbortController>();
  const follow = (team: OtherTeam): AbortController => {
    const [ended, open] = [new AbortController(), new Set<string>()];
    const report: Listener = (change) => {
      if (open.has(change.id) === (change.event === 'opened')) return;
      open[change.event === 'opened' ? 'add' : 'delete'](change.id);
      listener(
        change.event === 'opened'
          ? { ...change, ...asOthers(team, change) }
          : { ...change, id: `${change.id}@${team.name}` },
      );
    };
    const closeAll = (): void => {
      for (const id of signal.aborted ? [] : open) report({ event: 'closed', id, choice: null });
    };
    const fault = (error: unknown): void =>
      onFault(`The decisions of ${team.name} cannot be read. ${messageOf(error)}`);
    const following = team.project
      ? followDecisions(team.project, env, report, ended.signal)
      : followRemote(team.place, env, report, closeAll, fault, ended.signal);
    void following.catch(fault).finally(closeAll);
    return ended;
  };
  await repeat(RETRY_MS.teams, signal, async () => {
    const teams = await otherTeams(own, env).catch(() => null);
    const keys = teams?.map((team) => JSON.stringify(team)) ?? [...followed.keys()];
    for (const [key, ended] of followed) if (!keys.includes(key) && followed.delete(key)) ended.abort();
    for (const team of teams ?? [])
      if (!followed.has(JSON.stringify(team))) followed.set(JSON.stringify(team), follow(team));
  });
  for (const ended of followed.values()) ended.abort();
}

/** The open decisions of the operator's other running teams. A team that cannot be reached is reported, and left out. */
export async function othersDecisions(
  own: Project,
  env: Environment,
  onFault: (text: string) => void,
): Promise<Decision[]> {
  const ask = async (team: OtherTeam): Promise<Decision[]> => {
    const connection = team.project && (await connectIfRunning(team.project, env));
    if (connection === null) return [];
    const decisions = connection
      ? (await connection.call('decisions', {}).finally(() => connection.close())).data
      : z
          .array(DecisionChange.options[0].omit({ event: true }))
          .parse(JSON.parse(await runAt(team, ['decisions', '--json'], env)));
    return decisions.map((decision) => asOthers(team, decision));
  };
  const lists = (await otherTeams(own, env)).map((team) =>
    ask(team).catch((error) => {
      onFault(`The decisions of ${team.name} cannot be read. ${messageOf(error)}`);
      return [];
    }),
  );
  return (await Promise.all(lists)).flat();
}

/** Answers a decision whose id ends in `@TEAM`, as the operator would in that team's project. */
export async function answerElsewhere(
  own: Project,
  env: Environment,
  input: Input<'answer'>,
): Promise<Answer<{ id: string }>> {
  const [id = '', name = ''] = input.id.split('@');
  const team = (await otherTeams(own, env)).find((each) => each.name === name);
  if (!team)
    throw new Refusal(
      'team-not-found',
      `You have no other team named "${headline(name, 40)}". \`decisions --all\` shows the ids.`,
    );
  const data = { id: input.id };
  if (!team.project) {
    const rule = input.rule === undefined ? [] : [`--rule=${input.rule}`];
    return { data, text: await runAt(team, ['answer', ...rule, '--', id, input.choice], env) };
  }
  const connection = await connectOrStart(team.project, env);
  return { data, text: (await connection.call('answer', { ...input, id }).finally(() => connection.close())).text };
}

/** Another team's decision names none of our tasks, and its names say where it is. */
function asOthers({ name }: OtherTeam, decision: Decision): Decision {
  return { ...decision, id: `${decision.id}@${name}`, agent: `${decision.agent ?? 'nexus'}@${name}`, task: null };
}

const Links = z.array(z.object({ name: z.string(), place: Place.nullable() }));

/** The teams of this machine, by the names of their folders, and the linked teams on other machines. */
async function otherTeams(own: Project, env: Environment): Promise<OtherTeam[]> {
  const connection = await connectIfRunning(own, env);
  if (!connection) throw new Refusal('supervisor-not-running', 'The supervisor is not running. Run `nexus-tui up`.');
  const links = await connection
    .call('links', {})
    .then(({ data }) => Links.parse(data))
    .catch((error) => (codeOf(error) === 'command-not-found' ? [] : Promise.reject(error)))
    .finally(() => connection.close());
  const remote = links.flatMap(({ name, place }) => (place?.host ? { name, place } : []));
  const projects = projectsOf(env).filter((project) => project.teamId !== own.teamId && holdsTeam(project));
  const nameOf = ({ root }: Project): string =>
    links.find(({ place }) => place && !place.host && place.folder === root)?.name ??
    basename(root)
      .toLowerCase()
      .replace(/[^\p{L}\p{N}]+/gu, '-')
      .slice(0, 32);
  const names = [...remote.map(({ name }) => name), ...projects.map(nameOf)];
  const local = projects.map((project) => {
    const isShared = names.indexOf(nameOf(project)) !== names.lastIndexOf(nameOf(project));
    const name = isShared ? `${nameOf(project)}-${project.teamId.slice(0, 4)}` : nameOf(project);
    return { name, place: { host: null, folder: project.root }, project };
  });
  return [...local, ...remote];
}

/** Follows a team over SSH. While the link is cut, its decisions count as closed, since they cannot be answered. */
async function followRemote(
  place: Place,
  env: Environment,
  listener: Listener,
  onCut: () => void,
  onFault: (error: unknown) => void,
  signal: AbortSignal,
): Promise<void> {
  let lastFault = '';
  await repeat(RETRY_MS.remote, signal, async () => {
    const [file, args] = commandAt(place, ['decisions', '--follow', '--json'], env, ['-T', ...UNATTENDED]);
    // Standard input stays open, and the remote command ends when it closes.
    const ssh = spawn(file, args, { cwd: '/', env, signal });
    let said = '';
    const hear = (text: unknown): void => {
      said = `${said}${text}`.slice(-1000);
    };
    ssh.on('error', hear).stderr.on('data', hear);
    readLines(
      ssh.stdout,
      (line) => {
        const { data } = DecisionChange.safeParse(parseJson(line));
        if (data) listener(data);
      },
      MAX_LINE_BYTES,
    );
    await once(ssh.stdout, 'close');
    onCut();
    if (!signal.aborted && said !== lastFault) onFault(headline(said, 300));
    lastFault = said;
  });
}

async function runAt({ name, place }: OtherTeam, args: string[], env: Environment): Promise<string> {
  const [file, all] = commandAt(place, args, env, ['-T', ...UNATTENDED]);
  const { failed, stdout, stderr } = await execa(file, all, { env, extendEnv: false, stdin: 'ignore', reject: false });
  if (failed) throw new Refusal('link-failed', `${name}: ${headline(stderr.replace('nexus-tui: ', ''), 400)}`);
  return stdout;
}

async function repeat(pauseMs: number, signal: AbortSignal, work: () => Promise<void>): Promise<void> {
  while (!signal.aborted) {
    await work();
    await Promise.allSettled([delay(pauseMs, null, { signal })]);
  }
}
