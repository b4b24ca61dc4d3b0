import * as z from "zod/mini";
import { JsonSchema } from "../../schema/request.ts";

// codex sends a schema in the API's strict mode, where every property is required and no other is allowed. So an
// optional one is sent as nullable, and its null is taken out of the answer. Limits such as `minLength` are left out;
// the result is checked against the caller's whole schema afterwards.

interface Strict {
  sent: JsonSchema;
  allowsNull: boolean;
  restore(answer: unknown): unknown;
}

const Node = z.looseObject({
  type: z.optional(z.union([z.string(), z.array(z.string())])),
  description: z.optional(z.string()),
  enum: z.optional(z.array(z.unknown())),
  properties: z.optional(JsonSchema),
  required: z.optional(z.array(z.string())),
  anyOf: z.optional(z.array(z.unknown())),
  oneOf: z.optional(z.array(z.unknown())),
});
type Node = z.infer<typeof Node>;

/** With any of these, a valid answer could be one that the strict form rules out. */
const BEYOND_STRICT =
  /^(\$ref|\$dynamicRef|allOf|if|prefixItems|patternProperties|minProperties|dependen\w+|nullable)$/;
const MAX_DEPTH = 10;

function strictObject({ properties = {}, required = [], additionalProperties }: Node, depth: number): Strict | null {
  const children = new Map<string, Strict>();
  for (const [name, child] of Object.entries(properties)) {
    const strict = convert(child, depth + 1);
    if (!strict) return null;
    children.set(name, strict);
  }
  if (children.size === 0 || additionalProperties || required.some((name) => !children.has(name))) return null;
  const gainsNull = (name: string): boolean => !required.includes(name) && children.get(name)?.allowsNull === false;
  const sent = [...children].map(([name, { sent }]) => [
    name,
    gainsNull(name) ? { anyOf: [sent, { type: "null" }] } : sent,
  ]);
  return {
    sent: { properties: Object.fromEntries(sent), required: [...children.keys()], additionalProperties: false },
    allowsNull: false,
    restore(answer): unknown {
      const given = JsonSchema.safeParse(answer).data;
      // In a union, this may be another branch's answer.
      if (!given || Object.keys(given).some((name) => !children.has(name))) return answer;
      const kept = Object.entries(given).filter(([name, value]) => value !== null || !gainsNull(name));
      return Object.fromEntries(kept.map(([name, value]) => [name, children.get(name)?.restore(value)]));
    },
  };
}

function strictUnion(schemas: unknown[], depth: number): Strict | null {
  const branches = schemas.flatMap((schema) => convert(schema, depth + 1) ?? []);
  if (branches.length < schemas.length) return null;
  return {
    sent: { anyOf: branches.map(({ sent }) => sent) },
    allowsNull: branches.some(({ allowsNull }) => allowsNull),
    restore: (answer) => branches.reduce((value, { restore }) => restore(value), answer),
  };
}

function convert(schema: unknown, depth: number): Strict | null {
  const node = Node.safeParse(schema).data;
  if (!node || depth > MAX_DEPTH || Object.keys(node).some((key) => BEYOND_STRICT.test(key))) return null;
  const union = node.anyOf ?? node.oneOf;
  if (union) return node.type ? null : strictUnion(union, depth);

  const values = "const" in node ? [node.const] : node.enum;
  const type = node.type ?? (values?.every((value) => typeof value === "string") ? "string" : undefined);
  if (!type) return null;
  const types = [type].flat();
  const object = types.includes("object") ? strictObject(node, depth) : undefined;
  const items = types.includes("array") ? convert(node.items, depth + 1) : undefined;
  if (object === null || items === null) return null;
  return {
    sent: { type, description: node.description, enum: values, items: items?.sent, ...object?.sent },
    allowsNull: types.includes("null") && (values?.includes(null) ?? true),
    restore: (answer) =>
      items && Array.isArray(answer) ? answer.map(items.restore) : object ? object.restore(answer) : answer,
  };
}

/** Null for a schema that has no strict form. */
export function strictSchemaFor(schema: JsonSchema): Pick<Strict, "sent" | "restore"> | null {
  return schema.type === "object" ? convert(schema, 0) : null;
}
