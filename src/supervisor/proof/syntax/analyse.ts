import { createRequire } from 'node:module';
import type * as TreeSitter from '@vscode/tree-sitter-wasm';
import { diffArrays } from 'diff';
import { packagePath } from '../../../system/package.ts';
import { type Fault, faultsIn } from './faults.ts';
import { type Language, languageOf } from './languages.ts';
import { type ChangedBlock, changedBlocks } from './outline.ts';

/** A changed file. Its text is null on the side where it does not exist. */
export type SourceFile = { path: string; isTest: boolean; before: string | null; after: string | null };

export type Analysis = {
  /** The changed parts of the file's tests. */
  blocks: ChangedBlock[];
  /** The faults that can be planted, grouped by changed line. */
  faults: Fault[][];
  /** Set for a Rust file in which code and tests both exist. Each text has one side's code and the other's tests. */
  mixed?: { oldCode: string; oldTests: string; isCodeChanged: boolean };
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
  if (isTest) return { blocks: changedBlocks(parse(before), parse(after)), faults: [] };
  const root = parse(after);
  const faults = faultsIn(root, language, changedLines(before ?? '', after ?? ''));
  if (language !== 'rust') return { blocks: [], faults };
  const [old, now] = [splitRust(before ?? '', parse(before)), splitRust(after ?? '', root)];
  if (!old.tests && !now.tests) return { blocks: [], faults };
  return {
    blocks: changedBlocks(parse(old.tests), parse(now.tests)),
    faults: faults.filter(
      ([fault]) => !now.spans.some(([start, end]) => fault && start <= fault.start && fault.start < end),
    ),
    mixed: {
      oldCode: `${old.code}\n${now.tests}`,
      oldTests: `${now.code}\n${old.tests}`,
      isCodeChanged: old.code.trim() !== now.code.trim(),
    },
  };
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

const TEST_ATTRIBUTE = /^#\[(cfg\((all\()?test\b|(\w+::)?(rs)?test\b)/;

/** Separates a Rust file's top-level test items, with their attributes and comments, from the rest. */
function splitRust(text: string, root: TreeSitter.Node): { code: string; tests: string; spans: [number, number][] } {
  const spans: [number, number][] = [];
  let [start, isTest, code, tests] = [0, false, '', ''];
  for (const item of root.namedChildren) {
    if (item?.type === 'attribute_item') isTest ||= TEST_ATTRIBUTE.test(item.text);
    if (!item || item.type === 'attribute_item' || item.type.endsWith('comment')) continue;
    if (isTest) {
      spans.push([start, item.endIndex]);
      tests += text.slice(start, item.endIndex);
    } else code += text.slice(start, item.endIndex);
    [start, isTest] = [item.endIndex, false];
  }
  return { code, tests, spans };
}
