export const MAX_TEXT_BYTES = 256 * 1024;

/** The most agents that can be live at once. At about 185 MB for each Claude Code, 64 fill a 12 GB machine. */
export const MAX_AGENTS = 64;

/** A goal is level 1, its workers level 2, and the readers that they dispatch level 3. */
export const MAX_DEPTH = 3;

/** How often an agent is sent back, for a missing closing or for a failed check, before its task fails. */
export const MAX_RETURNS = 2;

/** An agent that asks `scale` for more copies than this needs the operator's yes. */
export const MAX_UNASKED_COPIES = 3;

/** How often a goal's reviews send it back for changes before the operator is asked. */
export const MAX_ROUNDS = 3;
