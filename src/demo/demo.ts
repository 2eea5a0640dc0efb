import { Refusal } from '../protocol/refusal.ts';
import type { Environment } from '../system/project.ts';

export async function playDemo(_options: { env: Environment; fast: boolean }): Promise<void> {
  throw new Refusal('The demo is not built yet.');
}
