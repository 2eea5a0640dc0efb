import { isDeepStrictEqual } from 'node:util';
import type { Agent } from '../protocol/agent.ts';
import type { Config } from '../protocol/config.ts';
import type { Loosening, SettingAnswer } from '../protocol/decision.ts';
import { answerOn } from '../protocol/decision.ts';
import { Refusal } from '../protocol/refusal.ts';
import type { Role, Skill } from '../protocol/role.ts';
import type { Playbook, Routing } from '../protocol/routing.ts';
import { headline } from '../protocol/text.ts';
import { builtInRoles, withOverrides } from '../roster/roles.ts';
import { type LoadedRoster, loadRoster } from '../roster/roster.ts';
import { loadPlaybooks, loadRouting } from '../roster/routing.ts';
import { specialistRole } from '../roster/specialist.ts';
import { readConfig } from '../store/config-file.ts';
import type { Environment } from '../system/project.ts';
import type { Allows } from './loosening/allows.ts';
import { allowedConfig } from './loosening/config.ts';
import { allowedOverrides, allowedRoster } from './loosening/roles.ts';
import { allowedPlaybooks, allowedRouting, reviewersIn } from './loosening/routing.ts';

/**
 * The config, roles and skills, read from the operator's checkout and home, never from a worktree.
 * A cloned repository is untrusted, so settings looser than the defaults need operator approval.
 */
export class Settings {
  /** The last valid config, so that a typo in the file does not disturb running work. */
  config!: Config;
  configFault: string | null = null;
  roster!: LoadedRoster;
  routing!: Routing;
  playbooks!: Playbook[];
  /** The first error in a routing file. `routingFaults` lists all routing and playbook errors. */
  routingFault: string | undefined;
  routingFaults!: string[];
  /** Every setting that is looser than its default, whether or not the operator has approved it. */
  loosenings!: Loosening[];
  readonly #root: string;
  readonly #env: Environment;
  readonly #written: { config: Config; routing: Routing };
  readonly #builtIn = {
    roles: builtInRoles(),
    routing: loadRouting(null).routing,
    playbooks: loadPlaybooks(null).playbooks,
  };
  #answers: () => SettingAnswer[] = () => [];
  #onRead: ((approved: Loosening[]) => void) | undefined;

  constructor(projectRoot: string, env: Environment) {
    this.#root = projectRoot;
    this.#env = env;
    this.#written = { config: readConfig(projectRoot), routing: loadRouting(projectRoot).routing };
    this.reloadRoles();
  }

  /**
   * Connects the source of the operator's approvals. Call it once the journal is read. `onRead` is
   * called after each read of the settings files, with any newly approved settings.
   */
  follow(answers: () => SettingAnswer[], onRead: (approved: Loosening[]) => void): void {
    this.#answers = answers;
    this.#onRead = onRead;
    this.reloadRoles();
  }

  reloadConfig(): boolean {
    const before = JSON.stringify([this.#written.config, this.configFault]);
    try {
      this.#written.config = readConfig(this.#root);
      this.configFault = null;
    } catch (error) {
      if (!(error instanceof Refusal)) throw error;
      this.configFault = error.message;
    }
    if (before === JSON.stringify([this.#written.config, this.configFault])) return false;
    this.reloadRoles();
    return true;
  }

  reloadRoles(): void {
    Object.assign(this, this.#read());
    this.#onRead?.([]);
  }

  /** Runs a config edit that the operator asked for. Approves only the settings that this edit loosens. */
  writeForOperator<Value>(write: () => Value): Value {
    const unapproved = (): Loosening[] => this.#read().loosenings.filter((each) => !answerOn(this.#answers(), each));
    const before = unapproved().map(({ key }) => key);
    const value = write();
    const approved = unapproved().filter(({ key }) => !before.includes(key));
    if (approved.length > 0) this.#onRead?.(approved);
    this.reloadRoles();
    return value;
  }

  #read() {
    const [written, builtIn] = [this.#written, this.#builtIn];
    const loosenings: Loosening[] = [];
    const allows: Allows = (loosening) => {
      loosenings.push(loosening);
      return answerOn(this.#answers(), loosening) === true;
    };
    const reviewers = reviewersIn(builtIn.routing);
    const config = allowedConfig(written.config, allows);

    const roster = allowedRoster(loadRoster(this.#root, this.#env), builtIn.roles, reviewers, allows);
    // Count a reviewer role as built in even if the project replaces it, because replacing a
    // reviewer needs its own approval.
    const isBuiltIn = (name: string): boolean =>
      reviewers.includes(name) || roster.roles.some((role) => role.name === name && role.source === 'built-in');
    config.roles = allowedOverrides(config.roles, roster.roles, reviewers, allows);

    const [{ routing, faults }, { playbooks, faults: more }] = [loadRouting(this.#root), loadPlaybooks(this.#root)];
    // If a routing file is broken, keep the last valid routing, so that goals keep their reviews.
    if (!routing.fault || written.routing.fault) written.routing = routing;
    return {
      // Reuse an unchanged config object, because values derived from it are cached by its identity.
      config: isDeepStrictEqual(config, this.config) ? this.config : config,
      roster: withOverrides(roster, config.roles),
      routing: allowedRouting(written.routing, builtIn.routing, isBuiltIn, allows),
      playbooks: allowedPlaybooks(playbooks, builtIn.playbooks, allows),
      routingFault: routing.fault,
      routingFaults: [...faults, ...more],
      loosenings,
    };
  }

  /** Throws if a role is unusable. An unknown name is fine, since specialists (ad hoc roles) have no role file. */
  requireUsable(name: string): void {
    const { disabled = [], withheld, faults, roles } = this.roster;
    if (disabled.includes(name))
      throw new Refusal('role-disabled', `The role ${name} is disabled in .nexus/config.json. Choose another role.`);
    const held = this.loosenings.find(
      (each) => each.holdsRole === name && answerOn(this.#answers(), each) === undefined,
    );
    if (held)
      throw new Refusal(
        'not-approved',
        `The role ${name} cannot be used until the operator answers in \`decisions\` whether to allow this setting: ${held.line}.`,
      );
    if (withheld.includes(name))
      throw new Refusal('invalid-role', [`The role ${name} cannot be used.`, ...faults].join(' '));
    const fault =
      !roles.some((role) => role.name === name) &&
      this.roster.broken.find(({ path }) => path.endsWith(`/${name}.md`))?.fault;
    if (fault) throw new Refusal('invalid-role', `The role ${name} cannot be used. ${fault}`);
  }

  /** Returns an agent's role, with the access that the agent started with, even if the role's file has changed. */
  roleOf({ role: name, access, specialty }: Agent): Role {
    this.requireUsable(name);
    const role = this.roster.roles.find((candidate) => candidate.name === name);
    if (role) return { ...role, access };
    if (specialty) return specialistRole({ name, access, description: specialty.description });
    throw new Refusal('role-not-found', [`There is no role named "${name}".`, ...this.roster.faults].join(' '));
  }

  skills(names: string[]): Skill[] {
    const { skills } = this.roster;
    return names.map((name) => {
      const skill = skills.find((candidate) => candidate.name === name);
      if (skill) return skill;
      const fault = this.roster.broken
        .filter(({ path }) => path.endsWith(`/${name}/SKILL.md`))
        .map((file) => file.fault);
      throw new Refusal(
        'skill-not-found',
        [
          `There is no skill named "${headline(name, 40)}". The skills are ${skills.map((each) => each.name).join(', ')}.`,
          ...fault,
        ].join(' '),
      );
    });
  }
}
