import type { Agent } from '../protocol/agent.ts';
import type { Config } from '../protocol/config.ts';
import { Refusal } from '../protocol/refusal.ts';
import type { Role } from '../protocol/role.ts';
import type { Playbook, Routing } from '../protocol/routing.ts';
import type { Skill } from '../protocol/skill.ts';
import { headline } from '../protocol/text.ts';
import { loadRouting } from '../roster/classes.ts';
import { loadPlaybooks } from '../roster/playbooks.ts';
import { type LoadedRoster, loadRoster } from '../roster/roster.ts';
import { specialistRole } from '../roster/specialist.ts';
import { readConfig } from '../store/config-file.ts';
import type { Environment } from '../system/project.ts';

/** The config, the roles and the skills, read from the operator's checkout and home, and never from a worktree. */
export class Settings {
  /** The last valid one, so that a slip in the file does not upset work that is under way. */
  config: Config;
  configFault: string | null = null;
  roster: LoadedRoster;
  routing: Routing;
  playbooks: Playbook[];
  routingFaults: string[];
  readonly #root: string;
  readonly #env: Environment;

  constructor(projectRoot: string, env: Environment) {
    this.#root = projectRoot;
    this.#env = env;
    this.config = readConfig(projectRoot);
    this.roster = loadRoster(projectRoot, env, this.config.roles);
    ({ routing: this.routing, playbooks: this.playbooks, faults: this.routingFaults } = loadWays(projectRoot));
  }

  /** Says whether anything changed. */
  reloadConfig(): boolean {
    const before = JSON.stringify([this.config, this.configFault]);
    try {
      this.config = readConfig(this.#root);
      this.configFault = null;
    } catch (error) {
      if (!(error instanceof Refusal)) throw error;
      this.configFault = error.message;
    }
    if (before === JSON.stringify([this.config, this.configFault])) return false;
    this.reloadRoles();
    return true;
  }

  reloadRoles(): void {
    this.roster = loadRoster(this.#root, this.#env, this.config.roles);
    const { routing, playbooks, faults } = loadWays(this.#root);
    // Open goals keep the gates that a file gave them before it broke.
    if (!routing.fault || this.routing.fault) this.routing = routing;
    this.playbooks = playbooks;
    this.routingFaults = faults;
  }

  /** Refuses a role that exists but cannot be used. One that does not exist may be a specialist, or a slip. */
  requireUsable(name: string): void {
    const { disabled = [], withheld, faults, roles } = this.roster;
    if (disabled.includes(name))
      throw new Refusal(`The role ${name} is disabled in .nexus/config.json. Choose another.`);
    if (withheld.includes(name)) throw new Refusal([`The role ${name} cannot be used.`, ...faults].join(' '));
    const fault = !roles.some((role) => role.name === name) && faults.find((text) => text.includes(`/${name}.md`));
    if (fault) throw new Refusal(`The role ${name} cannot be used. ${fault}`);
  }

  /** An agent keeps the access that it was started with, whatever its role's file says now. */
  roleOf({ role: name, access, specialty }: Agent): Role {
    this.requireUsable(name);
    const role = this.roster.roles.find((candidate) => candidate.name === name);
    if (role) return { ...role, access };
    if (specialty) return specialistRole({ name, access, description: specialty.description });
    throw new Refusal([`There is no role named "${name}".`, ...this.roster.faults].join(' '));
  }

  skills(names: string[]): Skill[] {
    const { skills } = this.roster;
    return names.map((name) => {
      const skill = skills.find((candidate) => candidate.name === name);
      if (skill) return skill;
      const fault = this.roster.faults.filter((text) => text.includes(`/${name}/`));
      throw new Refusal(
        [
          `There is no skill named "${headline(name, 40)}". The skills are ${skills.map((each) => each.name).join(', ')}.`,
          ...fault,
        ].join(' '),
      );
    });
  }
}

function loadWays(projectRoot: string): { routing: Routing; playbooks: Playbook[]; faults: string[] } {
  const [{ routing, faults }, { playbooks, faults: more }] = [loadRouting(projectRoot), loadPlaybooks(projectRoot)];
  return { routing, playbooks, faults: [...faults, ...more] };
}
