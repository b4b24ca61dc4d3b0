import { expect, test } from "vitest";
import * as z from "zod/mini";
import { defaultContract } from "../../../src/runtime/result/contract.ts";
import { completionShape } from "../../../src/runtime/result/reported.ts";

test.each([false, true])("a worker is given the schema that its result is checked by (evidence owed: %s)", (owed) => {
  const checkedBy = z.toJSONSchema(completionShape(owed), { target: "draft-7", io: "input" });
  // claude's validator warns of a list of types, other than one type and null.
  const spelledOut = (_key, value) =>
    Array.isArray(value?.type) && value.type.length > 2 ? { anyOf: value.type.map((type) => ({ type })) } : value;
  expect(JSON.stringify(defaultContract(owed).schema, null, 2)).toBe(JSON.stringify(checkedBy, spelledOut, 2));
});
