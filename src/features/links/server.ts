import { statSync } from 'node:fs';
import { basename, resolve } from 'node:path';
import { OPERATOR } from '../../protocol/agent.ts';
import { messageOf, Refusal } from '../../protocol/refusal.ts';
import type { Place } from '../../protocol/remote.ts';
import { HostName, placeText } from '../../protocol/remote.ts';
import { table } from '../../protocol/table.ts';
import { headline } from '../../protocol/text.ts';
import type { Handlers } from '../../supervisor/commands/handler.ts';
import { MAIL_COMMANDS } from '../../supervisor/commands/mail.ts';
import type { FeatureServer } from '../../supervisor/feature.ts';
import type { Team } from '../../supervisor/team.ts';
import { findProject } from '../../system/project.ts';
import type { LinkRow } from './records.ts';
import { linkNamed } from './rules/queries.ts';
import { dial } from './server/dial.ts';
import { linesOf } from './server/lines.ts';
import { transfer } from './server/transfers.ts';

const LINK_COMMANDS: Handlers<'link' | 'unlink' | 'links' | 'bridge'> = {
  async link({ team }, input) {
    const [name, key, place] = [input.name, crypto.randomUUID(), readPlace(team, input.place)];
    const own = input.as ?? nameFor(team.project.root);
    team.rehearse('link', { name, key, place }, OPERATOR);
    const { root } = await dial(team, place, { key, name: own }).catch((error) => {
      const remedy = messageOf(error).includes('linked already') ? ' --as gives this team another name there.' : '';
      throw new Refusal('link-failed', `${placeText(place)} was not linked. ${messageOf(error)}${remedy}`);
    });
    team.decide('link', { name, key, place: { ...place, folder: root } }, OPERATOR);
    return {
      data: { name, as: own },
      text: `Linked. Its agents are AGENT@${name} here, and ours AGENT@${own} there. \`dispatch --team ${name}\` gives it a task.`,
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
    const data = team.state.links.map((link) => linesOf(team).rowOf(link));
    const rows = data.map((row) => [
      row.name,
      row.place ? placeText(row.place) : 'calls us',
      `${row.waiting}`,
      health(row),
    ]);
    const empty = 'No team is linked. `nexus-tui link NAME [HOST:]FOLDER` links one.';
    return { data, text: table(['TEAM', 'WHERE', 'WAITING', 'LINE'], rows, empty) };
  },

  bridge: (runtime, { team, to, ...message }, caller) =>
    MAIL_COMMANDS.send(runtime, { ...message, to: `${to}@${team}` }, caller),
};

/** As scp reads it: a colon before any slash ends a host's name. */
function readPlace({ project, env }: Team, text: string): Place {
  const [, host, folder] = /^([^/]*):(.*)$/s.exec(text) ?? [];
  if (host === undefined) {
    const path = resolve(project.root, text);
    if (!statSync(path, { throwIfNoEntry: false })?.isDirectory())
      throw new Refusal('not-a-folder', `${path} is not a folder. Give the other project's, from the top of this one.`);
    if (findProject(path, env)?.teamId === project.teamId)
      throw new Refusal('link-to-self', 'That is this team. Name another project.');
    return { host: null, folder: path };
  }
  if (!HostName.safeParse(host).success || !folder)
    throw new Refusal(
      'invalid-host',
      `"${headline(text, 60)}" is not HOST:FOLDER. Give the host as you would give it to ssh.`,
    );
  return { host, folder: folder.replace(/^~(\/+|$)/, './') };
}

function nameFor(root: string): string {
  return (
    basename(root)
      .toLowerCase()
      .match(/[a-z0-9]+/g) ?? ['team']
  )
    .join('-')
    .slice(0, 32);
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
      return linesOf(runtime.team).run();
    },
    stop: () => linesOf(runtime.team).close(),
  }),
  health: ({ team }) =>
    team.state.links.map((link) => {
      const { name, connected, fault } = linesOf(team).rowOf(link);
      if (connected) return { detail: `the line to ${name} is up`, remedy: null };
      const detail = `The line to ${name} is down. ${fault ?? 'That team has not called.'}`;
      return { detail, remedy: `Mail and tasks wait for it. Mend that, or run \`nexus-tui unlink ${name}\`.` };
    }),
  serveLink: ({ team }, socket) => linesOf(team).answer(socket),
} satisfies FeatureServer;
