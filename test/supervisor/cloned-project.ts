import { mkdirSync } from 'node:fs';
import { join } from 'node:path';
import { expect } from 'vitest';
import { followAnswers, waitingDecision } from '../../src/supervisor/loosening/ask.ts';
import { Settings } from '../../src/supervisor/settings.ts';
import { Team } from '../../src/supervisor/team.ts';
import { project } from '../roster/project.ts';

export const config = (keys: object) => ({ '.nexus/config.json': JSON.stringify(keys) });

export async function clone(files: Record<string, string>) {
  const { root, env, write } = project(files);
  const state = join(root, 'home/state');
  mkdirSync(state, { recursive: true });
  const open = async () => {
    const team = await Team.open({ root, teamId: '0123abcd', state }, env);
    followAnswers(team);
    return team;
  };
  const team = await open();
  return {
    team,
    open,
    write,
    asked: () => team.state.decisions.map(({ detail }) => detail).join('\n'),
    change(more: Record<string, string>) {
      for (const [path, text] of Object.entries(more)) write(path, text);
      team.reloadConfig();
      team.reloadRoles();
    },
    answer(choice: string) {
      team.decide('answer', { id: waitingDecision(team) ?? '', choice }, 'operator');
      team.reloadRoles();
    },
  };
}

/** All that decides what runs, without the words that describe it. */
function inForce({ config: { roles: _, github, ...config }, roster, routing, playbooks }: Settings) {
  const sorted = (value: unknown) => (Array.isArray(value) ? value.toSorted() : value);
  return {
    config,
    publishes: [github?.openIssues ?? false, github?.questions ?? false, github?.remote ?? 'origin'],
    roles: roster.roles
      .filter(({ name }) => name !== 'own')
      .map(({ name, access, model, engine }) => [name, access, model, engine]),
    reviewersPrompt: roster.roles.find(({ name }) => name === 'deep-reviewer')?.prompt,
    routing: JSON.parse(JSON.stringify(routing, (_, value) => sorted(value))),
    patterns: ['build', 'B'].map((word) => playbooks.find(({ name, aliases }) => [name, ...aliases].includes(word))),
  };
}

/** These files change nothing until the operator says yes to a decision that shows this text. */
export async function expectWaitsForYes(shown: string | RegExp, files: Record<string, string>) {
  const defaults = inForce(new Settings(project().root, {}));
  const { team, asked, answer } = await clone(files);
  expect(asked()).toMatch(shown);
  expect(inForce(team.settings)).toEqual(defaults);
  answer('yes');
  expect(inForce(team.settings)).not.toEqual(defaults);
  expect(asked()).toBe('');
}
