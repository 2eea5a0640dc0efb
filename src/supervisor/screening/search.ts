import { splitBlobs } from '../../git/blobs.ts';
import { decodeFully } from './decode.ts';
import { copyFinder, type Known } from './known.ts';
import { findShapes, type Shape } from './shapes.ts';

export type FilesJob = {
  files: { path: string; before: string | null; after: string }[];
  blobs: Uint8Array;
  known: Known[];
};

/** `spellings` are the secret, and how the file has it. `line` is null in a binary file. */
export type Finding = { what: string; spellings: string[]; line: number | null };

/** For each file, the secrets that it has and did not have before, in order. */
export async function searchFiles({ files, blobs, known }: FilesJob): Promise<Finding[][]> {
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
    findings.push(
      locate(
        text,
        secrets.filter(({ value }) => !seen.has(value) && seen.add(value)),
      ),
    );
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
