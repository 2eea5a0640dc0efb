import * as z from 'zod';

/** A name in the user's ssh configuration, or `user@host`. It cannot be mistaken for an option or a path. */
export const HostName = z.string().regex(/^\w[\w.@-]{0,254}$/, "expected a host's name, as you would give it to ssh");

/** A project folder, on this machine if `host` is null. */
export const Place = z.object({ host: HostName.nullable(), folder: z.string().min(1) });
export type Place = z.infer<typeof Place>;

/** On a command line sent through ssh, this flag is followed by all the arguments packed into one word. */
export const PACKED = '--packed';

/** A row of the `teams` listing. `working` is null if the team's supervisor is not running. */
export type TeamRow = { name: string; root: string; working: number | null; needsYou: number; fault: string | null };

export function placeText({ host, folder }: Place): string {
  return host ? `${host}:${folder}` : folder;
}
