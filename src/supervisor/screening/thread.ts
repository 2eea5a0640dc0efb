import { parentPort } from 'node:worker_threads';
import { splitBlobs } from '../../git/split-blobs.ts';
import { copyFinder, decodeFully, type Known } from './known.ts';
import { findShapes, type Shape } from './shapes.ts';

parentPort?.once('message', async (job: FilesJob | string) =>
  // Give plain text the file name `.npmrc`, because secretlint finds npm logins only in a file of that name.
  parentPort?.postMessage(await (typeof job === 'string' ? findShapes(job, '.npmrc') : searchFiles(job))),
);

export type FilesJob = {
  files: { path: string; before: string | null; after: string }[];
  blobs: Uint8Array;
  known: Known[];
};

/** A secret in a file. `spellings` has its plain and encoded forms. Binary files have no `line`. */
export type Finding = { what: string; spellings: string[]; line: number | null };

async function searchFiles({ files, blobs, known }: FilesJob): Promise<Finding[][]> {
  const contents = splitBlobs(blobs);
  const findCopies = copyFinder(known);
  const search = async (id: string, path: string): Promise<{ text: string; secrets: Shape[] }> => {
    const bytes = contents.get(id);
    if (!bytes) throw new Error(`git did not give the blob ${id}`);
    const text = decodeFully(bytes);
    return { text, secrets: [...findCopies(text), ...(await findShapes(text, path))] };
  };
  const findings: Finding[][] = [];
  for (const { path, before, after } of files) {
    const { text, secrets } = await search(after, path);
    const old = secrets.length > 0 && before ? (await search(before, path)).secrets : [];
    const seen = new Set(old.map(({ value }) => value));
    const added = secrets.filter(({ value }) => !seen.has(value) && seen.add(value));
    findings.push(locate(text, added));
  }
  return findings;
}

function locate(text: string, secrets: Shape[]): Finding[] {
  const isBinary = secrets.length > 0 && text.includes('\0');
  let [line, at] = [1, 0];
  return secrets
    .sort((a, b) => a.start - b.start)
    .map(({ what, value, start, end }) => {
      for (; at < start; at++) if (text[at] === '\n') line++;
      const written = text.slice(start, end);
      return { what, spellings: written.includes(value) ? [value] : [value, written], line: isBinary ? null : line };
    });
}
