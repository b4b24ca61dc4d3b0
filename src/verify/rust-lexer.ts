export interface Token {
  text: string;
  start: number;
  end: number;
}

const TOKEN = new RegExp(
  [
    /\/\/.*/, // line comment
    /\/\*/, // start of a block comment
    /[bc]?r(#*)"[\s\S]*?"\1/, // raw string
    /[bc]?"[^"\\]*(?:\\[\s\S][^"\\]*)*"/, // string
    /b?'(?:\\.[^']*|[^'\\])'/, // character; a lifetime has no closing quote
    /\w+|\S/,
  ]
    .map((pattern) => pattern.source)
    .join("|"),
  "gu",
);

/** Rust's tokens without its comments. A literal is one token, so a brace inside it counts for nothing. */
export function rustTokens(source: string): Token[] {
  const tokens: Token[] = [];
  const pattern = new RegExp(TOKEN);
  for (let match = pattern.exec(source); match; match = pattern.exec(source)) {
    const [text] = match;
    if (text === "/*") pattern.lastIndex = endOfBlockComment(source, pattern.lastIndex);
    else if (!text.startsWith("//")) tokens.push({ text, start: match.index, end: pattern.lastIndex });
  }
  return tokens;
}

function endOfBlockComment(source: string, from: number): number {
  const marks = /\/\*|\*\//g;
  marks.lastIndex = from;
  let depth = 1;
  for (let match = marks.exec(source); match; match = marks.exec(source)) {
    depth += match[0] === "/*" ? 1 : -1;
    if (depth === 0) return marks.lastIndex;
  }
  return source.length;
}

/** For each opening bracket, the index of the token that closes it. Throws where they do not pair up. */
export function closingBrackets(tokens: Token[]): Map<number, number> {
  const closers = new Map<number, number>();
  const open: number[] = [];
  for (const [index, { text }] of tokens.entries()) {
    if (/^[([{]$/.test(text)) open.push(index);
    else if (/^[)\]}]$/.test(text)) closers.set(open.pop() ?? -1, index);
  }
  if (open.length > 0 || closers.has(-1)) throw new SyntaxError("Unbalanced brackets.");
  return closers;
}
