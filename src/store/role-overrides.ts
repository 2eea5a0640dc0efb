import * as z from 'zod';
import { Refusal } from '../protocol/refusal.ts';
import { RoleOverrides } from '../protocol/role.ts';
import { readJsonFile } from '../system/json-file.ts';
import { configFile } from './config-file.ts';

/** The config's `roles`, for what must list roles even while the config has a fault. None if they cannot be read. */
export function readRoleOverrides(projectRoot: string): RoleOverrides {
  try {
    return readJsonFile(configFile(projectRoot), z.object({ roles: RoleOverrides.default({}) })).roles;
  } catch (error) {
    if (error instanceof Refusal) return {};
    throw error;
  }
}
