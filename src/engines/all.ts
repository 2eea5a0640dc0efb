import type { Session } from '../protocol/agent.ts';
import type { Engine as EngineKind } from '../protocol/role.ts';
import { CLAUDE } from './claude/engine.ts';
import { CODEX } from './codex/engine.ts';
import type { Engine } from './engine.ts';
import { GEMINI } from './gemini/engine.ts';

export const ENGINES = { claude: CLAUDE, codex: CODEX, gemini: GEMINI } satisfies Record<EngineKind, Engine>;

/** The engine (agent CLI) that wrote a conversation. No other engine can resume it. */
export function authorOf(session: Session): Engine {
  return ENGINES[session.engine ?? 'claude'];
}
