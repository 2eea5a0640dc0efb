import { isUtf8 } from 'node:buffer';
import { basename } from 'node:path';
import { changedBlobs, describeObjects, readBlobs } from '../../git/blobs.ts';
import type { Checkout } from '../../git/git.ts';
import { renamedFiles } from '../../git/history.ts';
import { readable } from '../../git/paths.ts';
import { splitBlobs } from '../../git/split-blobs.ts';
import { runOnThread } from '../threads.ts';
import { checkFiles, withRunnerSettings } from './settings.ts';
import type { Analysis, SourceFile } from './syntax/analyse.ts';
import { languageOf } from './syntax/languages.ts';

const TEST_FOLDER = /(^|\/)(_?[Tt]ests?|specs?|e2e|testdata|(__)?(tests|fixtures|snapshots|mocks)__|fixtures)\//;
const TEST_NAME = /(^|[/._-])(tests?|spec)[._-][^/]*$|[a-z](Tests?|Spec|IT)\.\w+$|\.(bats|snap|golden|ambr)$/;
const DOCUMENT =
  /\.(mdx?|markdown|rst|adoc)$|(^|\/)(README|LICEN[CS]E|CHANGE(S|LOG)|AUTHORS|NOTICE|HISTORY)(\.txt)?$|^docs?\/.*\.(txt|png|svg|gif|jpe?g)$/i;
const MANIFEST =
  /^(package(-lock)?\.json|pnpm-.*\.yaml|.*\.lockb?|pyproject\.toml|setup\.cfg|requirements.*\.txt|Cargo\.toml|go\.(mod|sum))$/;

/** Names that say for certain that a file is for tests. Others, such as `api-spec.js`, may be those of code. */
const SURE_TEST_NAME =
  /[._](test|spec)\.\w+$|(^|\/)tests?\.\w+$|\.(snap|golden|ambr)$|util|helper|setup|support|fixture|mock|data/i;

/** Whether a path looks like that of a test, or of a test's helper or data. */
export function isTestPath(path: string): boolean {
  return TEST_FOLDER.test(path) || (TEST_NAME.test(path) && !DOCUMENT.test(path));
}

export function isDocument(path: string): boolean {
  return DOCUMENT.test(path) && !isTestPath(path);
}

/** `settings` are the files that say how tests are run. A `manifest` lists dependencies, and may have settings too. */
type Kind = 'code' | 'test' | 'settings' | 'manifest' | 'document';

export type ChangedFile = {
  path: string;
  kind: Kind;
  isNew: boolean;
  isDeleted: boolean;
  /** The new text, if the file was parsed. */
  text: string | null;
  /** Null if the file was not parsed. */
  analysis: Analysis | null;
  /** For a manifest whose test settings changed: its new text with the old settings. */
  withOldSettings: string | null;
};

/** Larger files are generated. They are not parsed, nor are more files than this. */
const MAX_FILE_BYTES = 1024 * 1024;
const MAX_PARSED = 400;

const PARSE_TIMEOUT_MS = 60_000;

type Range = { from: string; to: string; command: string };

/** Sorts a change's files into kinds, and parses them. `testFiles` are those with tests, or null if that is unknown. */
export async function readChange(
  project: Checkout,
  range: Range,
  testFiles: Set<string> | null,
): Promise<ChangedFile[]> {
  const { from, to, command } = range;
  const [blobs, renamed, isSettings] = await Promise.all([
    changedBlobs(project, from, to),
    renamedFiles(project, from, to),
    checkFiles(project, from, [command]).then(({ includes }) => includes),
  ]);
  const kindOf = (path: string): Kind => {
    if (MANIFEST.test(basename(path)) && !isTestPath(path)) return 'manifest';
    // A Rust file that has tests may have code too. It is split when it is parsed.
    if (testFiles?.has(path) && languageOf(path) !== 'rust') return 'test';
    if (
      isTestPath(path) &&
      (!testFiles || TEST_FOLDER.test(path) || SURE_TEST_NAME.test(basename(path)) || !languageOf(path))
    )
      return 'test';
    if (isSettings(path)) return 'settings';
    return isDocument(path) ? 'document' : 'code';
  };
  const files = blobs.map((blob) => ({ ...blob, path: readable(blob.path), kind: kindOf(readable(blob.path)) }));
  const wanted = files
    .filter(({ path, kind, isLink }) => !isLink && (kind === 'manifest' || (kind !== 'settings' && languageOf(path))))
    .sort((one, other) => Number(one.kind === 'code') - Number(other.kind === 'code'))
    .slice(0, MAX_PARSED);
  const texts = await textsOf(
    project,
    wanted.flatMap(({ before, after }) => [before, after]),
  );
  // Vitest can run tests that are in the same file as their code.
  for (const file of wanted)
    if (!isTestPath(file.path) && texts.get(file.after ?? file.before)?.includes('import.meta.vitest'))
      file.kind = 'code';
  const oldIds = new Map(files.map(({ path, before }) => [renamed.get(path) ?? path, before]));
  const sources = wanted.flatMap(({ path, kind, after, before: own }): SourceFile[] => {
    const ids = [own ?? oldIds.get(path) ?? null, after];
    const [before = null, now = null] = ids.map((id) => texts.get(id));
    return ids.every((id) => !id || texts.has(id)) ? [{ path, isTest: kind === 'test', before, after: now }] : [];
  });
  const parsed = sources.filter(({ path }) => languageOf(path));
  // The thread is our own code, so its answer needs no validation.
  const analyses =
    parsed.length > 0 ? ((await runOnThread('proof', { files: parsed }, PARSE_TIMEOUT_MS)) as Analysis[]) : [];
  return files.map(({ path, kind, before, after }) => {
    const source = sources.find((each) => each.path === path);
    return {
      path,
      kind,
      isNew: before === null,
      isDeleted: after === null,
      text: source?.after ?? null,
      analysis: (source && analyses[parsed.indexOf(source)]) ?? null,
      withOldSettings: source?.before && source.after ? withRunnerSettings(path, source.after, source.before) : null,
    };
  });
}

/** Reads blobs by id. A blob that is missing, very large or not UTF-8 is left out. */
export async function textsOf(project: Checkout, ids: (string | null)[]): Promise<Map<string | null, string>> {
  const sizes = await describeObjects(
    project,
    ids.filter((id) => id !== null),
  );
  const small = [...sizes].filter(([, { bytes }]) => bytes <= MAX_FILE_BYTES).map(([id]) => id);
  const blobs = small.length > 0 ? splitBlobs(await readBlobs(project, small)) : [];
  return new Map([...blobs].flatMap(([id, bytes]) => (isUtf8(bytes) ? [[id, bytes.toString()]] : [])));
}
