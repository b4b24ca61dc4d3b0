import { JsonSchema } from "../../schema/request.ts";

// claude takes strict draft-07 with an object at the root, and exits on any other keyword. It gets that part of the
// caller's schema, which is never the stricter one; the result is checked against the whole afterwards.

const PLAIN = new Set(
  "type enum const title description default examples required minimum maximum exclusiveMinimum exclusiveMaximum multipleOf minLength maxLength pattern minItems maxItems uniqueItems minProperties maxProperties".split(
    " ",
  ),
);
const HOLDS_SCHEMAS = new Set(
  "items additionalItems additionalProperties contains propertyNames allOf anyOf oneOf not if then else".split(" "),
);
const NAMES_SCHEMAS = new Set("properties patternProperties definitions $defs".split(" "));
const WRAPPER_KEY = "value";

function reduce(node: unknown, rootPointer: string): unknown {
  if (Array.isArray(node)) return node.map((item) => reduce(item, rootPointer));
  const schema = JsonSchema.safeParse(node).data;
  if (!schema) return node;
  const kept: JsonSchema = {};
  for (const [key, value] of Object.entries(schema)) {
    // Beside prefixItems, `items` speaks only of the entries after them.
    if (key === "items" && "prefixItems" in schema) continue;
    if (PLAIN.has(key)) kept[key] = value;
    else if (HOLDS_SCHEMAS.has(key)) kept[key] = reduce(value, rootPointer);
    else if (key === "$ref" && /^#(\/|$)/.test(String(value))) kept[key] = rootPointer + String(value).slice(1);
    else if (NAMES_SCHEMAS.has(key)) {
      const named = Object.entries(JsonSchema.safeParse(value).data ?? {});
      kept[key] = Object.fromEntries(named.map(([name, child]) => [name, reduce(child, rootPointer)]));
    }
  }
  if (schema.nullable === true && kept.type) kept.type = [...new Set([kept.type, "null"].flat())];
  return kept;
}

/** The schema to send, and how to get the caller's value out of the answer. */
export function resultSchemaFor(schema: JsonSchema): { sent: unknown; unwrap(answer: unknown): unknown } {
  // The Messages API takes no union at the root of a tool's input.
  const isPlainObject = schema.type === "object" && !["oneOf", "anyOf", "allOf"].some((key) => key in schema);
  if (isPlainObject) return { sent: reduce(schema, "#"), unwrap: (answer) => answer };
  return {
    sent: {
      type: "object",
      properties: { [WRAPPER_KEY]: reduce(schema, `#/properties/${WRAPPER_KEY}`) },
      required: [WRAPPER_KEY],
    },
    unwrap: (answer) => JsonSchema.safeParse(answer).data?.[WRAPPER_KEY],
  };
}
