import { resolve } from 'node:path';
import { availableRoles, findAgent, rolesFor, specialists, standingsOf, syscallsOf } from '../../kernel/index.ts';
import { commandList, isForOperator } from '../../protocol/commands.ts';
import { MAX_AGENTS, MAX_DEPTH } from '../../protocol/limits.ts';
import { table } from '../../protocol/table.ts';
import { count, headline } from '../../protocol/text.ts';
import { importRoles, newRole } from '../../roster/add-roles.ts';
import { specialistRole } from '../../roster/specialist.ts';
import { roleView } from '../view.ts';
import type { Handlers } from './handler.ts';

/** Describe only this many roles or skills, since tool results are cut at 25,000 tokens. */
const DESCRIBED = 120;

export const ROLE_COMMANDS: Handlers<'roles' | 'roles import' | 'roles new' | 'skills' | 'write-up' | 'capabilities'> =
  {
    roles({ team: { settings, state } }) {
      settings.reloadRoles();
      const { roles, disabled = [], faults, remarks } = settings.roster;
      const unfiled = new Map(
        specialists(state)
          .filter(({ role }) => !roles.some(({ name }) => name === role))
          .map(({ role: name, access, specialty }) => [name, specialistRole({ name, access, ...specialty })]),
      );
      const all = [...roles, ...unfiled.values()];
      const rows = all.map(({ name, tier, access, model, source, description }) => [
        name,
        tier ?? '',
        access,
        model ?? '',
        source,
        headline(description, 60),
      ]);
      const off = disabled.length > 0 ? [`Disabled in the config: ${disabled.join(', ')}.`] : [];
      return {
        data: all.map(roleView),
        text: [
          table(['ROLE', 'TIER', 'ACCESS', 'MODEL', 'SOURCE', 'FOR'], rows, ''),
          ...off,
          ...faults,
          ...remarks,
        ].join('\n'),
      };
    },

    'roles import'({ team }, { path }) {
      const data = team.settings.writeForOperator(() =>
        importRoles(resolve(team.project.root, path), team.project.root),
      );
      team.changed.tell();
      const imported = `Imported ${count(data.imported.length, 'role')}${data.imported.length > 0 ? `: ${data.imported.join(', ')}` : ''}.`;
      return {
        data,
        text: [imported, ...data.skipped.map(({ file, reason }) => `Skipped ${file}: ${reason}`)].join('\n'),
      };
    },

    'roles new'({ team }, { name, access = 'write' }) {
      const path = newRole(name, access, team.project.root);
      team.reloadRoles();
      return { data: { path }, text: `Fill in ${path}, then run \`nexus-tui roles check\`.` };
    },

    skills({ team: { settings } }) {
      settings.reloadRoles();
      const data = settings.roster.skills.map(({ name, description, source }) => ({ name, description, source }));
      return {
        data,
        text: table(
          ['SKILL', 'SOURCE', 'FOR'],
          data.map(({ name, source, description }) => [name, source, headline(description, 90)]),
          'There are no skills.',
        ),
      };
    },

    'write-up'({ team }, input, { caller }) {
      team.decide('writeUp', input, caller);
      return {
        data: {},
        text: 'Noted. If your task is verified, the role that you described is validated and offered to the operator to keep.',
      };
    },

    capabilities({ team: { state, settings } }, _input, { caller }) {
      settings.reloadRoles();
      const agent = findAgent(state, caller);
      const syscalls = (agent ? syscallsOf(agent, state) : commandList().filter(isForOperator)).map(({ name }) => name);
      const roles = rolesFor(state, caller, availableRoles(state, settings.roster.roles));
      const weights = new Map(
        standingsOf(state, roles).map(({ role, stage, weight }) => [
          role,
          `${weight.toFixed(2)}${stage === 'active' ? '' : `, ${stage}`}`,
        ]),
      );
      const about = (description: string, index: number): string =>
        index < DESCRIBED ? `: ${headline(description, 160)}` : '';
      const text = [
        `You are ${caller}. You can call ${syscalls.join(', ')}.`,
        'You can dispatch these roles:',
        ...roles
          .toSorted((a, b) => Number(a.source !== 'built-in') - Number(b.source !== 'built-in'))
          .map(
            ({ name, access, description }, index) =>
              `- ${name} (${access}, trust ${weights.get(name)})${about(description, index)}`,
          ),
        'You can bind these skills to a task:',
        ...settings.roster.skills.map(({ name, description }, index) => `- ${name}${about(description, index)}`),
        `Limits: ${settings.config.maxWorking} tasks at work at once (more are queued), ${MAX_AGENTS} agents, ${MAX_DEPTH} levels of dispatch, 256 KB a message.`,
      ].join('\n');
      return { data: { syscalls, roles: roles.map(roleView) }, text };
    },
  };
