// In a file of its own, so that ajv is loaded only when a caller gives a schema.
import { Ajv, type ValidateFunction } from "ajv";
import { Ajv2019 } from "ajv/dist/2019.js";
import { Ajv2020 } from "ajv/dist/2020.js";
import type { JsonSchema } from "../schema/request.ts";

const OPTIONS = { strict: false, logger: false, validateFormats: false } as const;

/** Throws for a schema that is none. With no `$schema`, the keywords say which draft is meant. */
export function compileSchema({ $schema, ...schema }: JsonSchema): ValidateFunction {
  const usesNewKeywords = /"(prefixItems|unevaluated\w+|dependent\w+|m..Contains)":/.test(JSON.stringify(schema));
  const draft = String($schema ?? (usesNewKeywords ? "2020-12" : "draft-07"));
  const Validator = draft.includes("2020-12") ? Ajv2020 : draft.includes("2019-09") ? Ajv2019 : Ajv;
  // ajv's own `$async` would make every answer a promise, which is truthy.
  return new Validator(OPTIONS).compile({ ...schema, $async: false });
}
