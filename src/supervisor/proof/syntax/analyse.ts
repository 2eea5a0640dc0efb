import { createRequire } from 'node:module';
import type * as TreeSitter from '@vscode/tree-sitter-wasm';
import { diffArrays } from 'diff';
import { packagePath } from '../../../system/package.ts';
import { type Fault, faultsIn } from './faults.ts';
import { splitTests, withOldExamples } from './inline-tests.ts';
import { type Language, languageOf } from './languages.ts';
import { type ChangedBlock, changedBlocks } from './outline.ts';

/** A changed file. Its text is null on the side where it does not exist. */
export type SourceFile = { path: string; isTest: boolean; before: string | null; after: string | null };

export type Analysis = {
  /** The changed parts of the file's tests. */
  blocks: ChangedBlock[];
  /** The faults that can be planted, grouped by changed line. */
  faults: Fault[][];
  /** False if only comments or tests changed. */
  isCodeChanged: boolean;
  /** For a file that has both code and tests: the old code with the new tests. */
  oldCode?: string;
  /** For such a file, or one whose doc examples changed: the new code with the old tests and examples. */
  oldTests?: string;
  hasOldExamples?: boolean;
};

/** If comparing two versions of a file takes longer, all its lines count as changed. */
const DIFF_TIMEOUT_MS = 2000;

export async function analyse(files: SourceFile[]): Promise<Analysis[]> {
  const folder = packagePath('dist/parsers');
  const sitter: typeof TreeSitter = createRequire(`${folder}/`)('./tree-sitter.cjs');
  await sitter.Parser.init({ locateFile: (name: string) => `${folder}/${name}` });
  const parsers = new Map<Language | undefined, TreeSitter.Parser>();
  for (const language of new Set(files.map(({ path }) => languageOf(path))))
    parsers.set(
      language,
      new sitter.Parser().setLanguage(await sitter.Language.load(`${folder}/tree-sitter-${language}.wasm`)),
    );
  return files.map((file) => {
    const language = languageOf(file.path);
    const trees: TreeSitter.Tree[] = [];
    const parse = (text: string | null): TreeSitter.Node => {
      const tree = parsers.get(language)?.parse(text ?? '');
      if (!tree) throw new Error(`${file.path} could not be parsed.`);
      trees.push(tree);
      return tree.rootNode;
    };
    const analysis = analyseFile(file, language ?? 'javascript', parse);
    for (const tree of trees) tree.delete();
    return analysis;
  });
}

function analyseFile(
  { isTest, before, after }: SourceFile,
  language: Language,
  parse: (text: string | null) => TreeSitter.Node,
): Analysis {
  const [oldRoot, root] = [parse(before), parse(after)];
  if (isTest) return { blocks: changedBlocks(oldRoot, root), faults: [], isCodeChanged: false };
  const [old, now] = [splitTests(before ?? '', oldRoot), splitTests(after ?? '', root)];
  const isMixed = Boolean(old.tests || now.tests);
  const isInTest = ({ start }: Fault): boolean => now.spans.some(([from, to]) => from <= start && start < to);
  const withOldTests = isMixed ? `${now.code}${old.tests}\n` : (after ?? '');
  const withExamples = withOldExamples(withOldTests, isMixed ? parse(withOldTests) : root, oldRoot);
  return {
    blocks: isMixed ? changedBlocks(parse(old.tests), parse(now.tests)) : [],
    faults: faultsIn(root, language, changedLines(before ?? '', after ?? '')).filter((line) => !line.some(isInTest)),
    isCodeChanged:
      (before === null) !== (after === null) ||
      withoutComments(isMixed ? parse(old.code) : oldRoot) !== withoutComments(isMixed ? parse(now.code) : root),
    ...(isMixed && { oldCode: `${old.code}${now.tests}\n`, oldTests: withOldTests }),
    ...(withExamples !== withOldTests && { oldTests: withExamples, hasOldExamples: true }),
  };
}

/** A file's code, without blank lines and ordinary comments. A comment such as `//go:embed` counts as code. */
function withoutComments(root: TreeSitter.Node): string {
  const { text, startIndex } = root;
  const comments = root.descendantsOfType(['comment', 'line_comment', 'block_comment']);
  let [code, at] = ['', 0];
  for (const comment of comments) {
    if (!comment || /^(\/\/\w+:\w|#!)/.test(comment.text)) continue;
    code += text.slice(at, comment.startIndex - startIndex);
    at = comment.endIndex - startIndex;
  }
  return `${code}${text.slice(at)}`.replace(/\s*\n/g, '\n').trim();
}

/** The numbers of the lines that were added or changed, other than in their indentation. */
function changedLines(before: string, after: string): number[] {
  const linesOf = (text: string): string[] => text.split('\n').map((line) => line.trim());
  const lines = linesOf(after);
  const parts = diffArrays(linesOf(before), lines, { timeout: DIFF_TIMEOUT_MS }) ?? [
    { value: lines, added: true, removed: false },
  ];
  const isAdded = parts.flatMap(({ value, added, removed }) => (removed ? [] : value.map(() => added)));
  return isAdded.flatMap((added, index) => (added && lines[index] ? index + 1 : []));
}
