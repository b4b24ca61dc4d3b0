import { expect, test } from "vitest";
import { newBox } from "../../support/box.ts";
import { done } from "../../support/project.ts";
import { STAND_IN } from "../../support/stand-in.ts";

test("a worker that lingers after its final event is ended, and its result counts", async () => {
  const box = await newBox();
  const { json } = await box.run(box.repo(), [{ bash: "echo a > a.txt" }, { ...done(), linger: true }], ...STAND_IN);
  expect(json).toMatchObject({ ok: true, changed_files: ["a.txt"] });
});
