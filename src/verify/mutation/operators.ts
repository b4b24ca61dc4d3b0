// The faults that can be put into one node of a syntax tree. Each keeps every variable in use, so that it compiles.
import { clip } from "../../schema/text.ts";
import { type Grammar, languageOf } from "./languages.ts";
import { childrenOf, fieldText, type Node, withoutParentheses } from "./parser.ts";

/** A line gets the first of these that it can have: the fault that weak tests are most likely to miss. */
export const KINDS = [
  /** A test for certain values becomes always true, as in `if (x === 2)`. */
  "special_case",
  /** `age >= 18` becomes `age > 18`, but not in a loop's condition or in `if (a > max) max = a`. */
  "boundary",
  /** Any other condition becomes always false. */
  "condition",
  /** `a + b` becomes `a - b`, and `n++` becomes `n--`. */
  "arithmetic",
  /** `a && b` becomes `a || b`, and `!a` becomes `a`. */
  "logic",
  /** `a == b` becomes `a != b`. */
  "comparison",
  /** `7` becomes `8`, and `true` becomes `false`. */
  "constant",
  /** A returned value becomes `undefined` or `None`; in Go and Rust, another value of its type. */
  "result",
  /** A call, an assignment or a `throw` is left out. */
  "statement",
  /** `"a"` becomes `"XXa"`. */
  "text",
] as const;

export interface Fault {
  kind: (typeof KINDS)[number];
  /** From 1. */
  line: number;
  start: number;
  end: number;
  replacement: string;
  /** For a person. */
  change: string;
}

type Operator = (node: Node, grammar: Grammar) => Fault | undefined;

const QUOTED_LENGTH = 60;
const quoted = (code: string): string => `\`${clip(code.replace(/\s+/g, " "), QUOTED_LENGTH)}\``;

function fault(kind: Fault["kind"], node: Node, replacement: string, change?: string): Fault {
  const place = { line: node.startPosition.row + 1, start: node.startIndex, end: node.endIndex };
  return { kind, ...place, replacement, change: change ?? `${quoted(node.text)} → ${quoted(replacement)}` };
}

function pairs(text: string): Map<string, string> {
  return new Map(text.split(", ").map((pair) => pair.split(" to ") as [string, string]));
}

const BOUNDARIES = pairs("< to <=, <= to <, > to >=, >= to >");
const SWAPS: [Fault["kind"], Map<string, string>][] = [
  ["arithmetic", pairs("+ to -, - to +, * to /, / to *, // to *, % to *, ** to *, << to >>, >> to <<, & to |, ^ to &")],
  ["arithmetic", pairs("+= to -=, -= to +=, *= to /=, /= to *=, |= to &=, ++ to --, -- to ++")],
  ["logic", pairs("&& to ||, || to &&, and to or, or to and")],
  ["comparison", pairs("< to >=, <= to >, > to <=, >= to <, == to !=, != to ==, === to !==, !== to ===")],
  ["comparison", pairs("is to is not, is not to is, in to not in, not in to in")],
];
const OPERATION =
  /^((binary|update|augmented_assignment)_expression|(binary|boolean|comparison)_operator|augmented_assignment|compound_assignment_expr|(assignment|inc|dec)_statement)$/;
const STRING = /^(string|template_string|(interpreted_|raw_)?string_literal)$/;
const BRANCH = /^(if_statement|if_expression|elif_clause|ternary_expression|conditional_expression)$/;
/** Whether the file is run as a program. */
const IS_MAIN = /\b__name__ *==|\brequire\.main *==|\bimport\.meta\.main\b/;

/** The condition of an `if` or of a conditional expression, and what it leads to. */
function branchOf(node: Node): { condition: Node; outcome: string } | undefined {
  if (!BRANCH.test(node.type)) return undefined;
  const [first, second] = childrenOf(node);
  const condition = node.childForFieldName("condition") ?? second;
  const outcome = (node.childForFieldName("consequence") ?? first)?.text ?? "";
  return condition && { condition: withoutParentheses(condition), outcome };
}

/** In `if (a > max) max = a`, and often at the end of a loop, one step more or less changes nothing. */
function hasBoundary(comparison: Node): boolean {
  let owner = comparison.parent;
  while (owner && /^(parenthesized_expression|binary_expression|boolean_operator)$/.test(owner.type))
    owner = owner.parent;
  if (!owner || /^(for|while)_/.test(owner.type)) return false;
  const values = (branchOf(owner)?.outcome ?? "").split(/[;{}\n]/).map((part) => part.replace(/^.*(return|=)/, ""));
  return !childrenOf(comparison).some(({ text }) => values.some((value) => value.trim().replace(/^-/, "") === text));
}

const operation: Operator = (node, grammar) => {
  const token = OPERATION.test(node.type) && node.children.find((child) => child && !child.isNamed);
  if (!token || IS_MAIN.test(node.text)) return undefined;
  const swapped = (kind: Fault["kind"], to: string): Fault => {
    const [before, after] = [token.startIndex, token.endIndex].map((index) => index - node.startIndex);
    const [from, into] = node.text.length > QUOTED_LENGTH ? [token.text, to] : [node.text, undefined];
    const whole = into ?? `${node.text.slice(0, before)}${to}${node.text.slice(after)}`;
    // In `a+-b`, the new sign must not join the next.
    return fault(kind, token, ` ${to} `, `${quoted(from)} → ${quoted(whole)}`);
  };
  const boundary = BOUNDARIES.get(token.type);
  if (boundary && hasBoundary(node)) return swapped("boundary", boundary);
  const [kind, swaps] = SWAPS.find(([, all]) => all.has(token.type)) ?? [];
  if (!kind || (token.type === "in" && grammar !== "python")) return undefined;
  const operands = childrenOf(node);
  const isText = (operand: Node): boolean =>
    STRING.test(operand.type) || (OPERATION.test(operand.type) && childrenOf(operand).slice(-1).some(isText));
  // Text cannot be subtracted, and `x * 1` is `x / 1`.
  const isNeutral = (/^[*/]/.test(token.type) ? /^1(\.0)?$/ : /^0(\.0)?$/).test(operands.at(-1)?.text ?? "");
  if (kind === "arithmetic" && (operands.some(isText) || isNeutral)) return undefined;
  return swapped(kind, swaps?.get(token.type) ?? "");
};

/** A test for certain values. Where no test has any other, it can be made true unnoticed. */
const PICKS_VALUES =
  /(?<![!=])===?\s*&?(-?\d|["'`[(])|[\d"'`\]]\s*===?|(?<!not) in |\.(has|hasOwn|includes|[cC]ontains\w*)\(|^matches!/;
/** A check of the input, which is better left out. */
const GUARD = /^(!|not |typeof |\S*(\blen\(.*\)|\.length) ===? 0\b)(?!.*(&&| and ))/s;
const FAILS = /\b(throw|raise|panic|Err|errors\.New|Errorf)\b/;

const condition: Operator = (node, grammar) => {
  const branch = branchOf(node);
  if (!branch || /^let_/.test(branch.condition.type) || IS_MAIN.test(branch.condition.text)) return undefined;
  const { text } = branch.condition;
  const picks = PICKS_VALUES.test(text) && !GUARD.test(text) && !FAILS.test(branch.outcome);
  const [always, never] = grammar === "python" ? ["or True", "and False"] : ["|| true", "&& false"];
  const change = `${quoted(text)} → always ${picks}`;
  return fault(picks ? "special_case" : "condition", branch.condition, `(${text}) ${picks ? always : never}`, change);
};

const negation: Operator = (node) => {
  const isNegation = node.type === "not_operator" || (node.type === "unary_expression" && /^[!-]/.test(node.text));
  const [operand] = isNegation ? childrenOf(node) : [];
  if (!operand || /^-\s*\d|^!!/.test(node.text)) return undefined;
  return fault("logic", node, ` ${operand.text}`, `${quoted(node.text)} → ${quoted(operand.text)}`);
};

const BOOLEANS = pairs("true to false, false to true, True to False, False to True");
/** How much room to reserve changes no result. */
const CAPACITY = /^(make\(.*,.*,|make\(map|[\w:.]*(with_capacity|reserve|Grow)\()/;

const constant: Operator = (node) => {
  const opposite = /^(true|false|boolean_literal)$/.test(node.type) && BOOLEANS.get(node.text);
  if (opposite) return fault("constant", node, opposite);
  if (!/^(number|integer|float|(int|integer|float)_literal)$/.test(node.type)) return undefined;
  const [, digits, rest] = /^(0x[\da-f]+|0[ob]\d+|0|[1-9][\d_]*)(\.\d*|n|_?[iuf](\d+|size))?$/i.exec(node.text) ?? [];
  const isName = node.parent?.type === "field_expression" || CAPACITY.test(node.parent?.parent?.text ?? "");
  if (!digits || isName) return undefined;
  const value = BigInt(digits.replaceAll("_", ""));
  // 255 may be all that its type can hold.
  return fault("constant", node, `${value > 100n ? value - 1n : value + 1n}${rest ?? ""}`);
};

const text: Operator = (node) => {
  const [opening] = (STRING.test(node.type) && /^\w*#*("""|'''|["'`])/.exec(node.text)) || [];
  const { parent } = node;
  if (!opening || !parent || /^(jsx_attribute|call_expression)$/.test(parent.type)) return undefined;
  // The wording of an error is rarely worth a test.
  if (/^(new )?[\w.:]*(Error|Exception|Errorf|errors\.New|panic|expect)\(/.test(parent.parent?.text ?? ""))
    return undefined;
  return fault("text", node, `${opening}XX${node.text.slice(opening.length)}`);
};

const FUNCTION = /^(function_(item|declaration)|method_declaration|func_literal|closure_expression)$/;

/** Another value of a declared type, in Go or Rust. */
function otherValue(value: string, type: string): string | undefined {
  if (type === "bool") return `!(${value})`;
  if (/^(u?int\d*|float\d+|byte|rune|[iu](\d+|size))$/.test(type)) return `(${value}) + 1`;
  if (/^f(32|64)$/.test(type)) return `(${value}) + 1.0`;
  if (/^[sS]tring$/.test(type)) return `(${value}) + "XX"`;
  if (/^&('\w+ )?str$/.test(type)) return '"XX"';
  if (/^(Option|Vec|HashMap|HashSet|BTreeMap)</.test(type)) return type.startsWith("O") ? "None" : "Default::default()";
  return /^(error$|\*|\[\]|map\[)/.test(type) ? "nil" : undefined;
}

function returnedBy(node: Node, grammar: Grammar): Node | undefined {
  if (/^return_(statement|expression)$/.test(node.type)) {
    const [value] = childrenOf(node);
    // In Go, an error comes last.
    return grammar === "go" ? childrenOf(value).findLast(({ type }) => type !== "nil") : value;
  }
  const body = /^(arrow_function|lambda|function_item)$/.test(node.type) ? node.childForFieldName("body") : null;
  const last = grammar === "rust" ? childrenOf(body).at(-1) : body;
  return last && !/statement|declaration|return_/.test(last.type) ? last : undefined;
}

const result: Operator = (node, grammar) => {
  const value = returnedBy(node, grammar);
  if (!value || /^(null|undefined|None|void .*)$/.test(value.text)) return undefined;
  const returns = (other: string, shown = other): Fault =>
    fault("result", value, ` ${other}`, `returns ${quoted(shown)} in place of ${quoted(value.text)}`);
  if (grammar === "python") return returns("None");
  if (languageOf(grammar) === "javascript")
    return returns(grammar === "javascript" ? "undefined" : "undefined as never", "undefined");
  let owner: Node | null = node;
  while (owner && !FUNCTION.test(owner.type)) owner = owner.parent;
  const declared = owner?.childForFieldName(grammar === "go" ? "result" : "return_type");
  const position = childrenOf(value.parent).findIndex((sibling) => sibling.equals(value));
  const type =
    declared?.type === "parameter_list" ? childrenOf(declared)[position]?.childForFieldName("type") : declared;
  const other = otherValue(value.text, type?.text ?? "");
  return other === undefined ? undefined : returns(other);
};

const EFFECT = /^(call|call_expression|await|await_expression|try_expression|macro_invocation|\w*assignment\w*)$/;

const statement: Operator = (node, grammar) => {
  const [inner] = node.type === "expression_statement" ? childrenOf(node) : [];
  // An assignment to a plain name declares it in Python, and one to `exports` is JavaScript's export.
  const declares = inner?.type === "assignment" && !/[.[]/.test(fieldText(inner, "left"));
  const hasEffect = inner && EFFECT.test(inner.type) && !declares && !/^(super\(|(module\.)?exports\b)/.test(node.text);
  if (!hasEffect && !/^(throw|raise|assignment|defer)_statement$/.test(node.type)) return undefined;
  if (grammar === "go" && /^(for_clause|if_statement|\w+_switch_statement)$/.test(node.parent?.type ?? ""))
    return undefined;
  const nothing =
    languageOf(grammar) === "javascript" ? "{}" : grammar === "python" ? "pass" : `if false { ${node.text} }`;
  return fault("statement", node, nothing, `${quoted(node.text)} is left out`);
};

export function faultsAt(node: Node, grammar: Grammar): Fault[] {
  const operators = [operation, condition, negation, constant, text, result, statement];
  return operators.flatMap((operator) => operator(node, grammar) ?? []);
}
