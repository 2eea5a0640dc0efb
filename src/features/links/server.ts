import { statSync } from 'node:fs';
import { basename, resolve } from 'node:path';
import { setTimeout } from 'node:timers/promises';
import { type Checkout, type GitOptions, git } from '../../git/git.ts';
import { isAncestor } from '../../git/history.ts';
import { treeOfCommit } from '../../git/objects.ts';
import { resetWorktree } from '../../git/worktrees.ts';
import { agentNamed, taskWithId } from '../../kernel/index.ts';
import { type Agent, OPERATOR } from '../../protocol/agent.ts';
import { codeOf, messageOf, Refusal } from '../../protocol/refusal.ts';
import { HostName, type Place, placeText } from '../../protocol/remote.ts';
import { table } from '../../protocol/table.ts';
import { headline } from '../../protocol/text.ts';
import type { Handlers } from '../../supervisor/commands/handler.ts';
import { MAIL_COMMANDS } from '../../supervisor/commands/mail.ts';
import type { FeatureServer } from '../../supervisor/feature.ts';
import { keepRef, workspaceOf } from '../../supervisor/runners/workspace.ts';
import type { Runtime } from '../../supervisor/runtime.ts';
import { commitWork } from '../../supervisor/screening/hold-back.ts';
import type { Team } from '../../supervisor/team.ts';
import { findProject } from '../../system/project.ts';
import { UNATTENDED } from '../../system/ssh.ts';
import type { LinkData, LinkRow } from './records.ts';
import { linkNamed, nextTransfer } from './rules/parcels.ts';
import { backOff, connectionsOf, dial } from './server/connections.ts';

const LINK_COMMANDS: Handlers<keyof LinkData> = {
  async link({ team }, input) {
    const [name, key, place] = [input.name, crypto.randomUUID(), readPlace(team, input.place)];
    const own = input.as ?? nameFor(team.project.root);
    team.rehearse('link', { name, key, place }, OPERATOR);
    const { root } = await dial(team, place, { key, name: own }).catch((error) => {
      const remedy = codeOf(error) === 'name-taken' ? ' --as gives this team another name there.' : '';
      throw new Refusal('link-failed', `${placeText(place)} was not linked. ${messageOf(error)}${remedy}`);
    });
    team.decide('link', { name, key, place: { ...place, folder: root } }, OPERATOR);
    return {
      data: { name, as: own },
      text: `Linked. Address that team's agents as AGENT@${name}; they address ours as AGENT@${own}. \`dispatch --team ${name}\` gives that team a task.`,
    };
  },

  async unlink({ team }, input) {
    const { name, key, place } = linkNamed(team.state, input.name);
    team.decide('unlink', { name }, OPERATOR);
    const [told] = place ? await Promise.allSettled([dial(team, place, { key, ending: true })]) : [];
    const rest = told?.status === 'fulfilled' ? '' : ' It still lists this team until you `unlink` there too.';
    return { data: { name }, text: `${name} is no longer linked.${rest}` };
  },

  links({ team }) {
    const data = team.state.links.map((link) => connectionsOf(team).rowOf(link));
    const rows = data.map((row) => [
      row.name,
      row.place ? placeText(row.place) : 'connects to us',
      `${row.waiting}`,
      health(row),
    ]);
    const empty = 'No team is linked. `nexus-tui link NAME [HOST:]FOLDER` links a team.';
    return { data, text: table(['TEAM', 'WHERE', 'WAITING', 'CONNECTION'], rows, empty) };
  },

  bridge: (runtime, { team, to, ...message }, caller) =>
    MAIL_COMMANDS.send(runtime, { ...message, to: `${to}@${team}` }, caller),
};

/** Parses `[HOST:]FOLDER` as scp does: a colon before any slash ends the host's name. */
function readPlace({ project, env }: Team, text: string): Place {
  const [, host, folder] = /^([^/]*):(.*)$/s.exec(text) ?? [];
  if (host === undefined) {
    const path = resolve(project.root, text);
    if (!statSync(path, { throwIfNoEntry: false })?.isDirectory())
      throw new Refusal(
        'not-a-folder',
        `${path} is not a folder. Give the other project's folder, relative to this project's root.`,
      );
    if (findProject(path, env)?.teamId === project.teamId)
      throw new Refusal('link-to-self', 'A team cannot link to itself. Name another project.');
    return { host: null, folder: path };
  }
  if (!HostName.safeParse(host).success || !folder)
    throw new Refusal(
      'invalid-host',
      `"${headline(text, 60)}" is not HOST:FOLDER. Give the host as you would give it to ssh.`,
    );
  return { host, folder: folder.replace(/^~(\/+|$)/, './') };
}

function health({ connected, fault }: LinkRow): string {
  return connected ? 'up' : `down${fault ? `: ${fault}` : ''}`;
}

export const LINKS_SERVER = {
  name: 'links',
  handlers: LINK_COMMANDS,
  start: (runtime) => ({
    run() {
      const { state } = runtime.team;
      for (const agent of state.agents) if (agent.link && !state.down) transfer(runtime, agent);
      return connectionsOf(runtime.team).run();
    },
    stop: () => connectionsOf(runtime.team).close(),
  }),
  health: ({ team }) =>
    team.state.links.map((link) => {
      const { name, connected, fault } = connectionsOf(team).rowOf(link);
      if (connected) return { detail: `the connection to ${name} is up`, remedy: null };
      const detail = `The connection to ${name} is down. ${fault ?? 'That team has not connected.'}`;
      return {
        detail,
        remedy: `Mail and tasks for the linked team are waiting. Fix the connection, or run \`nexus-tui unlink ${name}\`.`,
      };
    }),
  uninstall: endGivenWork,
  serveLink: ({ team }, socket) => connectionsOf(team).answer(socket),
} satisfies FeatureServer;

/** Ends each link on which the other team may still work for this one. That team then cancels the work. */
async function endGivenWork(team: Team): Promise<string[]> {
  const said: string[] = [];
  for (const { name, key, place, given, outbox } of [...team.state.links]) {
    if (!place || !(given.some(({ back }) => !back) || outbox.some(({ parcel }) => parcel.kind === 'cancel'))) continue;
    await dial(team, place, { key, ending: true }).catch((error) => {
      if (codeOf(error) === 'link-ended') return;
      throw new Refusal('link-failed', [
        `${name} has work from this team, and could not be told to cancel it, so nothing was removed. ${messageOf(error)}`,
        `Try again when it can be reached. If it is gone for good, run \`unlink ${name}\` first.`,
      ]);
    });
    team.decide('unlink', { name }, OPERATOR);
    said.push(`Ended the link to ${name}, which cancels its work for this team.`);
  }
  return said;
}

/** Report a failing git transfer after this many failures. Fewer usually mean a brief loss of connection. */
const FAILURES_TO_REPORT = 3;

/** Pushes a task's base commit, or fetches its result. Retries while the link is connected. */
function transfer({ team, jobs }: Runtime, { name, key }: Agent): void {
  const isDue = (): boolean => {
    const agent = agentNamed(team.state, name);
    return (
      nextTransfer(team.state, agent) !== null &&
      connectionsOf(team).rowOf(linkNamed(team.state, agent.link ?? '')).connected
    );
  };
  if (!isDue()) return;
  jobs.start([`transfer ${key}`], async (signal) => {
    for (let failures = 1; !signal.aborted && isDue(); failures++) {
      try {
        return await moveWork(team, agentNamed(team.state, name));
      } catch (error) {
        const text = `git cannot transfer ${name}'s work over the link. It is retried until you \`kill ${name}\`. ${messageOf(error)}`;
        if (failures === FAILURES_TO_REPORT) team.decide('note', { to: OPERATOR, text });
        await Promise.allSettled([setTimeout(backOff(failures), null, { signal })]);
      }
    }
  });
}

async function moveWork(team: Team, agent: Agent): Promise<void> {
  const { place, given } = linkNamed(team.state, agent.link ?? '');
  const { id, goal, base, branch } = taskWithId(team.state, agent.task ?? '');
  const worktree = workspaceOf(team, agent);
  const kept = keepRef(team, agent.key);
  if (!place || !base) throw new Error(`${id} is not ready to be sent to the linked team.`);
  const back = given.find(({ task }) => task === id)?.back;
  if (!back) {
    // Commit the files: a task returned for rework may hold a merge with the goal's branch, with conflict markers.
    const message = `Merge the goal's work into ${id}`;
    const commit = branch ? (await commitWork(team, worktree, { goal, branch, base }, message)).commit : base;
    await pushCommit(worktree, place, commit);
    return team.decide('pushed', { agent: agent.name, base: commit });
  }
  if (back.commit && branch) {
    await fetchCommit(worktree, place, back.commit, kept);
    if (!(await isAncestor(worktree, base, back.commit)))
      throw new Refusal('base-missing', "The linked team's result is not based on the commit that it was sent.");
    await resetWorktree(worktree, back.commit, kept, branch);
  }
  team.decide('fetched', { agent: agent.name, tree: await treeOfCommit(worktree, 'HEAD') });
}

/**
 * Commits are pushed under this ref prefix. It has no team id, because `uninstall` on the receiving
 * side would keep refs that carry the id of another team.
 */
const RECEIVED = 'refs/nexus/received';

/** Pushes a commit to a private ref in another repository, which changes no branch or file there. */
export async function pushCommit(from: Checkout, to: Place, commit: string): Promise<void> {
  const flags = ['--quiet', '--no-verify', '--no-follow-tags', '--no-signed', '--recurse-submodules=no'];
  await git(from, ['push', ...flags, '--', urlOf(to), `${commit}:${RECEIVED}/${commit.slice(0, 12)}`], OVER_SSH);
}

async function fetchCommit(into: Checkout, from: Place, commit: string, keepRef: string): Promise<void> {
  const flags = ['--quiet', '--no-tags', '--no-write-fetch-head', '--recurse-submodules=no'];
  const refspec = `${commit}:${keepRef}/${commit.slice(0, 12)}`;
  // Allow fetching by hash, since the commit may no longer be the tip of a branch.
  const server = '--upload-pack=git -c uploadpack.allowAnySHA1InWant=true upload-pack';
  await git(into, ['fetch', ...flags, server, '--', urlOf(from), refspec], OVER_SSH);
}

/** Use the same ssh command as the link, whatever the repository configures for its own remotes. */
const OVER_SSH: GitOptions = { env: { GIT_SSH_COMMAND: ['ssh', ...UNATTENDED].join(' ') } };

function urlOf({ host, folder }: Place): string {
  return host ? `${host}:${folder}` : folder;
}

function nameFor(root: string): string {
  const folder = basename(root).toLowerCase();
  return (folder.match(/[a-z0-9]+/g) ?? ['team']).join('-').slice(0, 32);
}
