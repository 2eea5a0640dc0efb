import type { Node } from '@vscode/tree-sitter-wasm';

// Tests that are in the same file as their code: Rust's, Vitest's in-source tests, and examples in documentation.

const TEST_ATTRIBUTE = /^#\[(cfg\((all\()?test\b|(\w+::)?(rs)?test\b)/;

type Split = { code: string; tests: string; spans: [number, number][] };

/**
 * Separates a file's top-level tests, with their attributes and comments, from the rest. Each item keeps the blank lines
 * before it, so that code and tests can be joined again in a way that a formatter accepts.
 */
export function splitTests(text: string, root: Node): Split {
  const split: Split = { code: '', tests: '', spans: [] };
  let [start, isTest] = [0, false];
  for (const item of root.namedChildren) {
    if (item?.type === 'attribute_item') isTest ||= TEST_ATTRIBUTE.test(item.text);
    if (!item || item.type === 'attribute_item' || item.type.endsWith('comment')) continue;
    isTest ||= item.type === 'if_statement' && /^if \(import\.meta\.vitest\b/.test(item.text);
    if (isTest) split.spans.push([start, item.endIndex]);
    split[isTest ? 'tests' : 'code'] += text.slice(start, item.endIndex);
    [start, isTest] = [item.endIndex, false];
  }
  return split;
}

type Doc = { start: number; end: number; text: string };

/** Returns `text`, whose tree is `root`, with each old doc comment that has an example and has since changed. */
export function withOldExamples(text: string, root: Node, oldRoot: Node): string {
  if (!/>>>|\/\/\/ ```/.test(oldRoot.text)) return text;
  const old = docsIn(oldRoot);
  let result = text;
  for (const [key, { start, end, text: doc }] of [...docsIn(root)].reverse()) {
    const was = old.get(key)?.text ?? '';
    if (was !== doc && />>>|```/.test(was)) result = result.slice(0, start) + was + result.slice(end);
  }
  return result;
}

/** Finds Python's docstrings and Rust's doc comments, by the name of what they describe, in the order of the file. */
function docsIn(root: Node): Map<string, Doc> {
  const docs = new Map<string, Doc>();
  const source = root.text;
  const items = root.descendantsOfType([
    'function_definition',
    'class_definition',
    'function_item',
    'struct_item',
    'enum_item',
  ]);
  for (const item of items) {
    const parts: Node[] = [];
    const first = item?.childForFieldName('body')?.firstNamedChild?.firstNamedChild;
    if (first?.type === 'string' && first.parent?.type === 'expression_statement') parts.push(first);
    for (
      let above = item?.previousSibling;
      above && /^(line_comment|attribute_item)$/.test(above.type);
      above = above.previousSibling
    )
      if (above.text.startsWith('///')) parts.unshift(above);
    const [start, end] = [parts[0]?.startIndex, parts.at(-1)?.endIndex];
    if (start === undefined || end === undefined) continue;
    const owner = item?.parent?.parent;
    const key = [owner?.childForFieldName('name') ?? owner?.childForFieldName('type'), item?.childForFieldName('name')];
    const text = source.slice(start - root.startIndex, end - root.startIndex);
    docs.set(key.map((node) => node?.text).join('.'), { start, end, text });
  }
  return docs;
}
