import type { ValidateFunction } from "ajv";
import * as z from "zod/mini";
import { tryShape } from "../../schema/check-shape.ts";
import { messageOf, refuse } from "../../schema/errors.ts";
import { Completion, Finding } from "../../schema/outcome.ts";
import { type Contract, DEFAULT_CONTRACT, type JsonSchema, type Request } from "../../schema/request.ts";
import { completionShape } from "./reported.ts";

/** The schema is `completionShape`'s, and a test keeps it so. Converting that here would take a tenth of every submit. */
export function defaultContract(owesEvidence: boolean): Contract {
  const [string, none] = [{ type: "string" }, { type: "null" }];
  const strings = { type: "array", items: string };
  const list = { anyOf: [strings, string, none] };
  const finding = {
    type: "object",
    properties: {
      severity: { ...string, enum: Finding.shape.severity.options },
      file: { type: ["string", "null"] },
      line: { anyOf: [{ type: "number" }, string, none] },
      issue: string,
    },
    required: ["severity", "issue"],
  };
  const schema = {
    $schema: "http://json-schema.org/draft-07/schema#",
    type: "object",
    properties: {
      status: { ...string, enum: Completion.shape.status.options },
      summary: { anyOf: [string, strings] },
      question: { anyOf: [string, strings, none] },
      changed_files: list,
      diff_summary: { anyOf: [string, strings, none] },
      test_commands: list,
      open_risks: list,
      files_examined: list,
      suggested_actions: list,
      evidence: owesEvidence ? { anyOf: [{ minItems: 1, ...strings }, string] } : list,
      findings: { anyOf: [{ type: "array", items: finding }, none] },
    },
    required: ["status", "summary", ...(owesEvidence ? ["evidence"] : [])],
  };
  return { name: DEFAULT_CONTRACT, role: null, schema };
}

async function compile(schema: JsonSchema): Promise<ValidateFunction> {
  return (await import("./json-schema.ts")).compileSchema(schema);
}

/** Refuses a caller's schema that no result could be checked against. */
export async function checkSchema(schema: JsonSchema, what: string): Promise<void> {
  const hint = /draft-0[34]/.test(String(schema.$schema)) ? "Write it in draft 7 or later." : "Correct it.";
  await compile(schema).catch((error: unknown) =>
    refuse(`${what} is not a usable JSON Schema: ${messageOf(error)}.`, hint),
  );
}

export type TypedResult =
  { valid: true; value: unknown; completion: Completion | null } | { valid: false; problem: string };

/** Our own check of the worker's typed result, whatever its runtime checked. */
export async function readTypedResult(request: Request, value: unknown): Promise<TypedResult> {
  if (value === undefined) return { valid: false, problem: "The worker ended without a typed result." };
  const invalid = (why: string): TypedResult => ({
    valid: false,
    problem: `The worker's typed result is not valid: ${why}.`,
  });
  const contract = request.completion_contract;
  if (contract.name === DEFAULT_CONTRACT) {
    const checked = tryShape(completionShape(request.required_evidence.length > 0), value);
    return checked.valid
      ? { valid: true, value: Object.assign({}, value, checked.value), completion: checked.value }
      : invalid(`${checked.key || "it"} ${checked.problem}`);
  }
  const validate = await compile(contract.schema);
  if (!validate(value))
    return invalid(`${validate.errors?.[0]?.instancePath || "it"} ${validate.errors?.[0]?.message}`);
  // A caller's contract that keeps `status` and `summary` keeps their meaning too.
  const core = z.pick(Completion, { status: true, summary: true }).safeParse(value).data;
  // Their `question` may be data of their own, so it is one for the caller only where the worker stopped for it.
  const { question, ...rest }: Record<string, unknown> = Object.assign({}, value);
  const asks = core?.status === "blocked" && typeof question === "string";
  const whole = core && tryShape(completionShape(false), asks ? value : rest);
  return { valid: true, value, completion: whole?.valid ? whole.value : (core ?? null) };
}
