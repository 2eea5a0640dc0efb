import manifest from '../../package.json' with { type: 'json' };

export const VERSION: string = manifest.version;

/**
 * The format version of the journal and checkpoint. Raise it in a release that adds events, so that older releases say
 * "upgrade" and not "damaged", and add a fixture in the old format. Older formats are still read.
 */
export const STATE_FORMAT = 3;

/** The version of the socket protocol. A client and a supervisor must have the same one. */
export const WIRE_VERSION = 3;

export function olderSupervisor(version: string): string {
  return `The running supervisor (${version}) is older than this nexus-tui. Run \`nexus-tui up\`: the team resumes under the new version.`;
}
