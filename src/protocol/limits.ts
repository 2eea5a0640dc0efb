export const MAX_TEXT_BYTES = 256 * 1024;

/** The maximum number of live agents. At about 185 MB each, 64 fill a 12 GB machine. */
export const MAX_AGENTS = 64;

/** How deep tasks nest: a goal is level 1, its workers 2, and their read-only helpers 3. */
export const MAX_DEPTH = 3;

/** How many retries an agent gets, after a missing final report or a failed check. */
export const MAX_RETURNS = 2;

/** An agent needs the operator's approval to start more copies of a role than this at once. */
export const MAX_UNASKED_COPIES = 3;

/** How many times reviewers may request changes to a goal before the operator must decide. */
export const MAX_ROUNDS = 3;

/** The maximum number of live agents on other machines, which is as many as `bench:cluster` has measured. */
export const MAX_REMOTE_AGENTS = 80;
