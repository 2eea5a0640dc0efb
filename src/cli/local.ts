import { isatty } from 'node:tty';
import { teamState } from '../client/team-state.ts';
import type { Answer } from '../protocol/answers.ts';
import { COMMANDS, type CommandName } from '../protocol/commands.ts';
import { Refusal } from '../protocol/refusal.ts';
import { count, headline } from '../protocol/text.ts';
import { claimProject, findDeletedProject, findProject, projectRoot } from '../system/project.ts';
import type { Invocation } from './arguments.ts';

export type Outcome = Answer<unknown> & { failed?: boolean };
type LocalName = { [Name in CommandName]: (typeof COMMANDS)[Name] extends { local: true } ? Name : never }[CommandName];

const { env } = process;
const SILENT: Outcome = { data: undefined, text: '' };

/** The commands that run here, not in the supervisor. Imports are lazy, for a fast start. */
export const LOCAL: Record<LocalName, (invocation: Invocation) => Promise<Outcome>> = {
  async demo({ input }) {
    requireTerminal('demo');
    await (await import('../demo/demo.ts')).playDemo({ env, fast: input.fast === true });
    return SILENT;
  },

  async attach({ input, folder }) {
    requireTerminal('attach');
    await (await import('../ui/attach.ts')).attach({
      project: claimProject(folder, env),
      env,
      agent: String(input.agent),
    });
    return SILENT;
  },

  down: async ({ folder }) =>
    (await import('../client/down.ts')).down(findDeletedProject(folder, env) ?? findProject(folder, env), env),

  async teams() {
    const { listTeams } = await import('../client/teams.ts');
    const data = await listTeams(env);
    const { table } = await import('../protocol/table.ts');
    const rows = data.map((team) => [team.root, headline(teamState(team), 300)]);
    return { data, text: table(['PROJECT', 'STATE'], rows, 'No team yet. Run `nexus-tui` in a project to start one.') };
  },

  async relay({ input, folder }) {
    await (await import('../client/remote.ts')).relay(folder, input.start === true, env);
    return SILENT;
  },

  async doctor({ folder }) {
    const [{ doctor }, { readUserConfig }] = await Promise.all([
      import('../doctor/doctor.ts'),
      import('../ui/user-config.ts'),
    ]);
    const answer = await doctor(folder, env, readUserConfig);
    return { ...answer, failed: answer.data.status === 'unhealthy' };
  },

  async uninstall({ input, folder }) {
    const { uninstall } = await import('../housekeeping/uninstall.ts');
    return uninstall(findProject(folder, env), env, COMMANDS.uninstall.input.parse(input));
  },

  'skills install': async () => (await import('../housekeeping/skill.ts')).installSkill(env),

  async completion({ input }) {
    const script = (await import('./completion.ts')).completionScript(COMMANDS.completion.input.parse(input).shell);
    return { data: script, text: script };
  },

  async 'roles check'({ folder }) {
    const [{ checkContracts }, { loadRoster }, { checkRouting }, { readConfig }] = await Promise.all([
      import('../roster/contracts.ts'),
      import('../roster/roster.ts'),
      import('../roster/routing.ts'),
      import('../store/config-file.ts'),
    ]);
    const root = projectRoot(folder, env);
    const roster = loadRoster(root, env, readConfig(root).roles);
    const breaches = [...checkContracts(roster), ...checkRouting(root, roster.roles)];
    const verdict = `${count(roster.roles.length, 'role')} and ${count(roster.skills.length, 'skill')}: ${breaches.length > 0 ? count(breaches.length, 'fault') : 'every contract holds'}.`;
    const lines = breaches.map(({ role, contract, problem }) => `${role} (${contract}): ${problem}`);
    return { data: breaches, text: [...roster.remarks, ...lines, verdict].join('\n'), failed: breaches.length > 0 };
  },
};

export function isLocal(name: string): name is LocalName {
  return Object.hasOwn(LOCAL, name);
}

export function hasTerminal(): boolean {
  return isatty(0) && isatty(1);
}

function requireTerminal(name: string): void {
  if (!hasTerminal()) throw new Refusal('needs-terminal', `${name} needs a terminal. Over SSH, use \`ssh -t\`.`);
}
