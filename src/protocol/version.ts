import manifest from '../../package.json' with { type: 'json' };

export const VERSION: string = manifest.version;

/** The format of the journal and the checkpoint. Raising it needs a migration and a stored fixture. */
export const STATE_FORMAT = 1;

/** The messages on the supervisor's socket. A client and a supervisor must agree on it exactly. */
export const WIRE_VERSION = 1;
