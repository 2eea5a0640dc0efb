import type { Node } from '@vscode/tree-sitter-wasm';

/** A test, suite or helper whose own text differs between two versions of a file. */
export type ChangedBlock = {
  /** The titles of the blocks that enclose it, then its own. Empty for the code outside all blocks. */
  titles: string[];
  /** The new version asserts something that is not a constant. */
  asserts: boolean;
};

const DEFINITIONS = ['function_definition', 'class_definition', 'function_declaration', 'function_item', 'mod_item'];
const CALLS = ['call_expression', 'call', 'macro_invocation'];
const FAILURES = ['assert_statement', 'throw_statement', 'raise_statement'];
const FUNCTIONS = ['arrow_function', 'function_expression'];

/** Matches the callee of an assertion. Names such as `check` and `verify` are left out, as the tested code may have them. */
const ASSERTION =
  /(^|\.)(_?(debug_)?[aA]ssert|expect\b|raises$|warns$)|^require\.|^t\.(?!Log|Run|Parallel|Helper|Skip|test\b)|^((not)?(deep)?(strict)?equal|ok|is|match|throws|rejects|fail|panic)$/i;

/** Matches an assertion that is chained to what it tests, as in chai and supertest. */
const CHAINED = /\.should\.|\)\s*\.expect$/;

type Block = { node: Node; titles: string[]; start: number; end: number; inner: Block[] };

export function changedBlocks(before: Node, after: Node): ChangedBlock[] {
  const [old, now] = [blocksIn(before), blocksIn(after)];
  let helpers: Set<string> | undefined;
  // Finding the helpers is slow in a large file, so do it only for a block with no assertion of its own.
  const asserts = (block: Block): boolean => {
    if (hasAssertion(block, new Set())) return true;
    helpers ??= helpersIn(after);
    return hasAssertion(block, helpers);
  };
  return [...new Set([...old.keys(), ...now.keys()])]
    .filter((key) => old.get(key)?.text !== now.get(key)?.text)
    .map((key) => {
      const block = now.get(key)?.block;
      const { titles = [] } = block ?? old.get(key)?.block ?? {};
      return { titles, asserts: block !== undefined && asserts(block) };
    });
}

/** Maps the titles of each block to its text, which leaves out the blocks inside it. */
function blocksIn(root: Node): Map<string, { block: Block; text: string }> {
  const file: Block = { node: root, titles: [], start: root.startIndex, end: root.endIndex, inner: [] };
  const [all, open] = [[file], [file]];
  for (const node of root.descendantsOfType([...DEFINITIONS, 'call_expression'])) {
    const title = node && titleOf(node);
    if (!node || !title) continue;
    while (open.length > 1 && (open.at(-1)?.end ?? 0) <= node.startIndex) open.pop();
    const outer = open.at(-1) ?? file;
    const block = { node, titles: [...outer.titles, title], ...extentOf(node), inner: [] };
    for (const list of [outer.inner, all, open]) list.push(block);
  }
  const source = root.text;
  const blocks = new Map<string, { block: Block; text: string }>();
  for (const block of all) {
    const cuts = [block.start, ...block.inner.flatMap(({ start, end }) => [start, end]), block.end];
    const pieces = cuts.map((cut, index) =>
      index % 2 === 0 ? source.slice(cut - file.start, (cuts[index + 1] ?? cut) - file.start).trim() : '',
    );
    const key = JSON.stringify(block.titles);
    blocks.set(key, { block, text: (blocks.get(key)?.text ?? '') + pieces.join('') });
  }
  return blocks;
}

/** The name of a definition, or the title in a call such as `it('adds', () => {})`. */
function titleOf(node: Node): string | undefined {
  if (node.type !== 'call_expression') return node.childForFieldName('name')?.text;
  const [first, ...others] = node.childForFieldName('arguments')?.namedChildren ?? [];
  const isTitled = first?.type.endsWith('string') && others.some((other) => FUNCTIONS.includes(other?.type ?? ''));
  return isTitled ? first?.text.slice(1, -1).replace(/\\(?=\W)/g, '') : undefined;
}

/** A block includes its semicolon, its decorators, and the attributes and comments before it. */
function extentOf(node: Node): { start: number; end: number } {
  let whole = node;
  while (whole.parent && /^(decorated_definition|expression_statement|await_expression)$/.test(whole.parent.type))
    whole = whole.parent;
  let first = whole;
  while (first.previousSibling && /comment$|^attribute_item$/.test(first.previousSibling.type))
    first = first.previousSibling;
  return { start: first.startIndex, end: whole.endIndex };
}

/** Whether a block asserts something that is not a constant, itself or through one of the file's `helpers`. */
function hasAssertion({ node, inner }: Pick<Block, 'node' | 'inner'>, helpers: Set<string>): boolean {
  return node.descendantsOfType([...CALLS, ...FAILURES]).some((call) => {
    if (!call || inner.some(({ start, end }) => start <= call.startIndex && call.startIndex < end)) return false;
    const operands = (CALLS.includes(call.type) ? call.lastNamedChild : call)?.descendantsOfType('identifier') ?? [];
    if (!CALLS.includes(call.type)) return operands.length > 0;
    const callee = call.firstNamedChild?.text ?? '';
    const [one, other] = call.lastNamedChild?.namedChildren ?? [];
    if (one && one.text === other?.text && ASSERTION.test(callee)) return false;
    // In Go, a helper that is given the test's `t` can fail the test.
    if (
      one?.text === 't' ||
      CHAINED.test(callee) ||
      helpers.has(callee.split('.').at(-1) ?? '') ||
      /^t\.(Error|Fa)/.test(callee)
    )
      return true;
    return ASSERTION.test(callee.split('(', 1).join('')) && operands.length > 0;
  });
}

/** The names of the functions in a file that have an assertion. */
function helpersIn(root: Node): Set<string> {
  const functions = root.descendantsOfType([...DEFINITIONS, 'variable_declarator']);
  return new Set(
    functions.flatMap(
      (node) => (node && hasAssertion({ node, inner: [] }, new Set()) && node.childForFieldName('name')?.text) || [],
    ),
  );
}
