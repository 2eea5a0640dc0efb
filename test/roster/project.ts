import { mkdirSync, mkdtempSync, realpathSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { dirname, join } from 'node:path';
import { onTestFinished } from 'vitest';
import { loadRoles } from '../../src/roster/roles.ts';
import { loadSkills } from '../../src/roster/skills.ts';

export const FIXTURES = join(import.meta.dirname, '../fixtures/agents');

const EVERYONE =
  'status send inbox ask give-up capabilities intuit dispatch kill diff post board persist reload worktree mcp';
const syscalls = [
  ...EVERYONE.split(' ').map((name) => ({ name, access: ['write', 'plan', 'read'] })),
  ...['spawn', 'scale', 'revive', 'peek'].map((name) => ({ name, access: ['plan'] })),
];

/** A project with these files, whose user's home is its folder `home`. */
export function project(files = {}) {
  const root = realpathSync(mkdtempSync(join(tmpdir(), 'nexus-roles-')));
  onTestFinished(() => rmSync(root, { recursive: true }));
  const env = { HOME: join(root, 'home') };
  function write(path, text) {
    mkdirSync(dirname(join(root, path)), { recursive: true });
    writeFileSync(join(root, path), text);
  }
  function load(overrides = {}) {
    const loaded = loadRoles(root, env, overrides);
    const { skills, faults } = loadSkills(root, env);
    const named = Object.fromEntries(loaded.roles.map((role) => [role.name, role]));
    return { ...loaded, faults: [...loaded.faults, ...faults], skills, syscalls, named };
  }
  for (const [path, text] of Object.entries(files)) write(path, text);
  return { root, env, write, load };
}

export const file = (keys = '', prompt = 'Do it well.') => `---\ndescription: Use it.\n${keys}\n---\n\n${prompt}\n`;

export const lines = (length) => Array.from({ length }, (_, index) => `Check point ${index}.`).join('\n');
