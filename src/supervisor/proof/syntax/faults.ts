import type { Node } from '@vscode/tree-sitter-wasm';
import type { Language } from './languages.ts';

/** A small change to a file: the text from `start` to `end` becomes `text`. `became` is how it is shown. */
export type Fault = { line: number; start: number; end: number; text: string; became: string; kind: Kind };

/** The kinds of fault, those that tests are most likely to catch first. */
const KINDS = ['condition', 'operator', 'result', 'statement', 'boundary', 'constant'] as const;
type Kind = (typeof KINDS)[number];

type Edit = [kind: Kind, node: Node, text: string, became?: string];

const swaps = (...pairs: [string, string][]): Map<string, string> =>
  new Map(pairs.flatMap(([one, other]) => [[one, other] as const, [other, one] as const]));

const BOUNDARIES = swaps(['<', '<='], ['>', '>=']);
const OPERATORS = swaps(
  ['==', '!='],
  ['===', '!=='],
  ['&&', '||'],
  ['and', 'or'],
  ['is', 'is not'],
  ['+', '-'],
  ['*', '/'],
  ['+=', '-='],
)
  .set('%', '*')
  .set('//', '*')
  .set('??', '&&')
  .set('not in', 'in');
const BOOLEANS = swaps(['true', 'false'], ['True', 'False']);

const BINARY = /^(binary_|comparison_operator|boolean_operator|(augmented|compound)_assignment|assignment_statement)/;
const CONDITIONAL = /^(if_statement|if_expression|elif_clause|ternary_expression|conditional_expression)$/;
const NUMBER = /^(number|integer|int_literal|integer_literal)$/;
const STRING = /^(string|template_string|interpreted_string_literal|string_literal)$/;
const EFFECT = /^(call|await|yield|update_|inc_|dec_|(augmented|compound)_assignment|try_expression)/;

/** Syntax that does not run, or whose values are not the program's behaviour. */
const INERT =
  /^(import|type_|.*_type$|type$|interface_|ambient_|decorator|attribute_item|inner_attribute|macro_|assert_|ERROR)/;
const LOGGING = /^(await )?((self|this)\.)?_?(log(ger|ging)?|slog|debug|warnings|console\.(debug|trace|warn))[.(]/i;
const METADATA = /^(if (__name__|(\w+\.)?TYPE_CHECKING)|__\w+__ *[:=]|export .*\bfrom\b|require\()/;

/** A fault in a function that makes one of these calls could delete the wrong files, or end the wrong process. */
const DESTRUCTIVE =
  /\b(rm(Sync|tree|dir|raf)?|rimraf|unlink(Sync)?|os\.remove|remove_(dir|file)\w*|os\.Remove(All)?|kill(pg)?)\b/;
const FUNCTION = /^(function_|method_|arrow_function|func_literal|closure_expression|lambda$|generator_function)/;

/** Rust types that have a default value. */
const DEFAULTABLE = /^(bool|String|&('\w+ )?str|[iuf](\d+|size)|(Option|Vec|HashMap|HashSet|Cow)<.*)$/s;
const EMPTY = /^(None|null|undefined|nil|0|""|false|String::new\(\)|vec!\[\])$/;

/** Lists the faults that can be planted in each of `lines`, and leaves out the lines that have none. */
export function faultsIn(root: Node, language: Language, lines: number[]): Fault[][] {
  const byLine = new Map(lines.map((line): [number, Fault[]] => [line, []]));
  const hasChanged = ({ startPosition, endPosition }: Node): boolean =>
    lines.some((line) => startPosition.row < line && line <= endPosition.row + 1);
  for (const pending = [root]; pending.length > 0; ) {
    const node = pending.pop();
    if (!node || !hasChanged(node) || (node !== root && isExempt(node))) continue;
    for (const [kind, { startIndex: start, endIndex: end, startPosition }, text, became = text] of editsOf(
      node,
      language,
    ))
      byLine.get(startPosition.row + 1)?.push({ line: startPosition.row + 1, start, end, text, became, kind });
    // The text of an error message is rarely tested, and matters little.
    if (!/^(throw|raise)_statement$/.test(node.type))
      pending.push(...node.namedChildren.filter((child) => child !== null));
  }
  const rank = ({ kind }: Fault): number => KINDS.indexOf(kind);
  return [...byLine.values()]
    .filter((faults) => faults.length > 0)
    .map((faults) => faults.sort((one, other) => rank(one) - rank(other) || one.start - other.start));
}

function isExempt({ type, text, parent }: Node): boolean {
  const isTopLevel = parent?.parent === null && type === 'expression_statement';
  if ((FUNCTION.test(type) || isTopLevel) && DESTRUCTIVE.test(text)) return true;
  return INERT.test(type) || (/statement$|^call/.test(type) && (LOGGING.test(text) || METADATA.test(text)));
}

function editsOf(node: Node, language: Language): Edit[] {
  const { type, text } = node;
  if (BINARY.test(type)) return operatorEdits(node, language);
  if (CONDITIONAL.test(type)) return conditionEdits(node, language);
  if (
    type === 'return_statement' ||
    type === 'arrow_function' ||
    type === 'return_expression' ||
    type === 'function_item'
  )
    return resultEdits(node, language);
  if (/^(expression|throw|raise|break|continue|inc|dec)_statement$/.test(type)) return removalOf(node, language);
  const opposite = BOOLEANS.get(text);
  if (opposite && /^(true|false|boolean_literal)$/.test(type)) return [['operator', node, opposite]];
  if (NUMBER.test(type) && /^(0|[1-9]\d{0,8})$/.test(text)) return [['constant', node, String(Number(text) + 1)]];
  const isValue = STRING.test(type) && !/^(expression_statement|field_declaration)$/.test(node.parent?.type ?? '');
  return isValue && !text.includes('\n') ? [['constant', node, text.replace(/('{3}|"{3}|.)$/, 'X$1')]] : [];
}

function operatorEdits(node: Node, language: Language): Edit[] {
  const operands = node.namedChildren;
  // Subtracting or dividing strings would not compile, or would crash.
  const isText = operands.some((operand) => STRING.test(operand?.type ?? ''));
  const edits = node.children.flatMap((token): Edit[] => {
    if (!token || token.isNamed || (isText && /^[+*%]/.test(token.type))) return [];
    const boundary = BOUNDARIES.get(token.type);
    if (boundary)
      return [
        ['boundary', token, boundary],
        ['operator', token, token.type.startsWith('<') ? '>=' : '<'],
      ];
    const other = language === 'python' && token.type === 'in' ? 'not in' : OPERATORS.get(token.type);
    return other ? [['operator', token, other]] : [];
  });
  return node.type === 'assignment_statement' ? [...edits, ...removalOf(node, language)] : edits;
}

function conditionEdits(node: Node, language: Language): Edit[] {
  const whole = node.childForFieldName('condition') ?? node.namedChild(1);
  const condition = whole?.type === 'parenthesized_expression' ? whole.firstNamedChild : whole;
  if (!condition || condition.type.startsWith('let_') || condition.type === 'comment') return [];
  return [['condition', condition, `${language === 'python' ? 'not ' : '!'}(${condition.text})`]];
}

/** Makes a function return an empty value. In Go and Rust the old code stays, or its variables would be unused. */
function resultEdits(node: Node, language: Language): Edit[] {
  const body = node.childForFieldName('body');
  const value = node.type === 'function_item' ? body?.lastNamedChild : (body ?? node.firstNamedChild);
  if (!value || /statement|comment|declaration/.test(value.type) || BOOLEANS.has(value.text)) return [];
  if (value.text.split(', ').every((part) => EMPTY.test(part))) return [];
  if (language === 'python') return [['result', value, 'None']];
  if (language !== 'go' && language !== 'rust')
    return [['result', value, language === 'javascript' ? 'undefined' : '(undefined as never)', 'undefined']];
  let owner: Node | null = node;
  while (owner && !FUNCTION.test(owner.type)) owner = owner.parent;
  const result = owner?.childForFieldName(language === 'go' ? 'result' : 'return_type');
  if (!result) return [];
  if (language === 'rust') {
    const text = `if true { Default::default() } else { ${value.text} }`;
    return DEFAULTABLE.test(result.text) ? [['result', value, text, 'Default::default()']] : [];
  }
  const types =
    result.type === 'parameter_list'
      ? result.namedChildren.flatMap((part) =>
          Array(part?.childrenForFieldName('name').length || 1).fill(part?.childForFieldName('type')?.text),
        )
      : [result.text];
  const zeros = types.map((type) => `*new(${type})`).join(', ');
  return [['result', node, `if true { return ${zeros} }; ${node.text}`, 'return zero values']];
}

function removalOf(node: Node, language: Language): Edit[] {
  const inner = node.type === 'expression_statement' ? node.firstNamedChild : null;
  // Removing the assignment of a plain variable would leave it undefined, and the code would crash.
  const isStore = /^assignment/.test(inner?.type ?? '') && /[.[]/.test(inner?.childForFieldName('left')?.text ?? '');
  if (inner && !EFFECT.test(inner.type) && !isStore) return [];
  if (!/block|statement_list|_case$|if_statement|else_clause/.test(node.parent?.type ?? '')) return [];
  const text =
    language === 'python' ? 'pass' : language === 'go' || language === 'rust' ? `if false { ${node.text} }` : '{}';
  return [['statement', node, text, 'nothing']];
}
