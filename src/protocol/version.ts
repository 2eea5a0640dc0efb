import manifest from '../../package.json' with { type: 'json' };

export const VERSION: string = manifest.version;

/**
 * The format of the journal and the checkpoint. Each line of an earlier one is read as it is. Raise it for a release
 * that adds events, so that the last one says "upgrade" and not "damaged", and store a team of the old one as a fixture.
 */
export const STATE_FORMAT = 3;

/** The messages on the supervisor's socket. A client and a supervisor must agree on it exactly. */
export const WIRE_VERSION = 3;

export function olderSupervisor(version: string): string {
  return `The running supervisor (${version}) is older than this nexus-tui. Run \`nexus-tui up\`: the team resumes under the new version.`;
}
