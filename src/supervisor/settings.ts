import type { Config } from '../protocol/config.ts';
import { Refusal } from '../protocol/refusal.ts';
import type { Role } from '../protocol/role.ts';
import { loadRoles } from '../roster/roles.ts';
import { readConfig } from '../store/config-file.ts';

/** The config and the roles, read from the operator's checkout and never from a worktree. */
export class Settings {
  /** The last valid one, so that a slip in the file does not upset work that is under way. */
  config: Config;
  configFault: string | null = null;
  roles: Role[] = [];
  roleFaults: string[] = [];
  readonly #root: string;

  constructor(projectRoot: string) {
    this.#root = projectRoot;
    this.config = readConfig(projectRoot);
    this.reloadRoles();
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
    return before !== JSON.stringify([this.config, this.configFault]);
  }

  reloadRoles(): void {
    ({ roles: this.roles, faults: this.roleFaults } = loadRoles(this.#root));
  }

  role(name: string): Role {
    const role = this.roles.find((candidate) => candidate.name === name);
    if (!role) throw new Refusal([`There is no role named "${name}".`, ...this.roleFaults].join(' '));
    return role;
  }
}
