// Starting holders, and the notes by which any later process can remove them.
import { rmSync } from 'node:fs';
import { join } from 'node:path';
import * as z from 'zod';
import { PlaceConfig } from '../protocol/place.ts';
import { messageOf, Refusal } from '../protocol/refusal.ts';
import { namesIn, writeWhole } from '../system/files.ts';
import { readJsonFile } from '../system/json-file.ts';
import type { Environment, Project } from '../system/project.ts';
import { Link } from './link.ts';
import type { Result } from './messages.ts';
import { type Site, transportTo } from './transport.ts';

/** Written before a pod is made, and deleted once it is gone. `synced` is the tree that both ends last had. */
const Note = z.object({
  site: z.object({ name: z.string(), team: z.string(), checkout: z.string(), role: z.enum(['agent', 'check']) }),
  place: PlaceConfig,
  synced: z.string().nullable(),
});
export type Note = z.infer<typeof Note>;

export type Holder = { link: Link; hello: Result<'hello'> };

export function newSite(team: string, checkout: string, role: Site['role']): Site {
  return { name: `nexus-${team}-${checkout}-${crypto.randomUUID().slice(0, 6)}`, team, checkout, role };
}

/** Starts a holder, and makes sure that it can do its job. The caller removes it, even after a failure. */
export async function startHolder(
  place: PlaceConfig,
  site: Site,
  env: Environment,
  signal: AbortSignal,
): Promise<Holder> {
  const transport = transportTo(place, site, env);
  await transport.create(signal);
  const link = new Link(transport, { name: site.name, env, lostSeconds: place.lostSeconds, isNew: true });
  try {
    const hello = await link.call('hello', null, { signal });
    const lacking = !hello.git ? 'git' : site.role === 'agent' && !hello.claude ? 'claude' : null;
    if (lacking) throw new Refusal('place-failed', `There is no \`${lacking}\` on its PATH.`);
    return { link, hello };
  } catch (error) {
    link.close();
    throw error;
  }
}

function noteFile({ state }: Project, name = ''): string {
  return join(state, 'holders', name);
}

/** The variables of a place may be secrets, and are not needed to remove a holder. */
export function writeNote(project: Project, note: Note): void {
  const place = { ...note.place, env: {}, ...('template' in note.place && { template: {} }) };
  writeWhole(noteFile(project, note.site.name), JSON.stringify({ ...note, place }));
}

export function readNotes(project: Project): Note[] {
  return namesIn(noteFile(project))
    .filter((name) => /^nexus-[a-z\d-]+$/.test(name))
    .map((name) => readJsonFile(noteFile(project, name), Note));
}

/** Returns why the holder could not be removed, or null. Its note then stays, for another try. */
export async function removeHolder(project: Project, { site, place }: Note, env: Environment): Promise<string | null> {
  try {
    await transportTo(place, site, env).remove();
    rmSync(noteFile(project, site.name), { force: true });
    return null;
  } catch (error) {
    return `${site.name} could not be removed, and ends by its deadline: ${messageOf(error)}`;
  }
}

/** Removes every holder of a team but those to `keep`. Returns a line for each that remains. */
export async function removeHolders(project: Project, env: Environment, keep: string[] = []): Promise<string[]> {
  const left = readNotes(project).filter(({ site }) => !keep.includes(site.name));
  return (await Promise.all(left.map((note) => removeHolder(project, note, env)))).filter((fault) => fault !== null);
}
