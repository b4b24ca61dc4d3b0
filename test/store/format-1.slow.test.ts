import { existsSync, mkdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { gzipSync } from "node:zlib";
import { expect, test } from "vitest";
import { root } from "../../scripts/setup.mjs";
import { follow, makes, storeIn, worktreesOf } from "../job/threads.ts";
import { type Box, newBox } from "../support/box.ts";

const sample = JSON.parse(readFileSync(join(root, "test/fixtures/store-format-1.json"), "utf8"));
const { jobs } = sample;

/** Unpacks the sample as written in the store `madeIn`, and puts its store in each of `places`. */
function restore(box: Box, madeIn: string, places: string[]) {
  const source = join(box.dir, "source");
  const values = {
    STORE: madeIn,
    SOURCE: source,
    HOME: box.home,
    NODE: process.execPath,
    PROJECT: root.replace(/\/$/, ""),
  };
  const fill = (text) => text.replace(/\{\{([A-Z]+)\}\}/g, (_, name) => values[name]);
  const bytesOf = (file) =>
    typeof file === "string"
      ? fill(file)
      : "gzip" in file
        ? gzipSync(fill(file.gzip))
        : Buffer.from(file.base64, "base64");
  for (const [top, files] of [[source, sample.source], ...places.map((place) => [place, sample.store])]) {
    for (const [name, file] of Object.entries(files)) {
      if (file === null) mkdirSync(join(top, name), { recursive: true });
      else box.write(top, { [name]: bytesOf(file) });
    }
  }
  return source;
}

test("a store of format 1, restored in another place, opens whole and can be worked on", async () => {
  const box = await newBox();
  const oldPlace = join(box.dir, "old-place");
  const source = restore(box, oldPlace, [storeIn(box)]);
  const call = async (...args) => {
    const reply = await box.cli(args, { cwd: source });
    expect(reply.stdout, args.join(" ")).not.toContain(oldPlace);
    return reply.json ?? reply.stdout;
  };
  const all = Object.values(jobs).flatMap((id) => ["--job", id]);
  const views = [
    { state: "finished", changed_files: ["compacted"] },
    { state: "finished", changed_files: ["finished"] },
    { state: "failed", error_type: "verification_failed" },
    { state: "finished", changed_files: ["finished", "resumed"], iteration: 2 },
    { state: "paused", changed_files: ["paused"] },
    { state: "finished", review: "accepted" },
  ];
  expect((await call("--status")).jobs).toHaveLength(5);
  expect((await call("--status", "--full", ...all)).jobs).toMatchObject(views);
  expect((await call("--wait-all", ...all)).jobs).toMatchObject(views);
  expect((await call("--ledger")).jobs.map(({ job_id }) => job_id)).toEqual(Object.values(jobs).reverse());
  expect(await call("--ledger-stats")).toMatchObject({
    total: 6,
    total_cost_usd: 1.25,
    cost_per_accepted_patch_usd: 0.25,
  });
  expect((await call("--list-sessions")).sessions.map(({ session_name }) => session_name)).toEqual([
    null,
    null,
    "worker",
    null,
    null,
  ]);
  for (const [name, id] of Object.entries(jobs)) {
    const texts = await Promise.all(["--diff", "--logs", "--report"].map((flag) => call(flag, "--job", id)));
    expect(texts).toEqual([`+++ b/${name}`, `echo ${name} > ${name}`, id].map((text) => expect.stringContaining(text)));
  }

  const { json: resumed } = await follow(box, "resume", { job_id: jobs.paused }, makes("more"));
  expect(resumed).toMatchObject({ ok: true, changed_files: ["more", "paused"] });
  expect(await call("--accept", "--job", jobs.compacted)).toMatchObject({ ok: true });
  expect(await call("--undo", "--job", jobs.accepted)).toMatchObject({ ok: true });
  expect(box.git(source, "status", "--porcelain")).toBe("?? compacted");
  expect((await call("--prune-terminal-older-than-hours", "0", "--force")).pruned).toHaveLength(7);
  expect([worktreesOf(box, source), existsSync(oldPlace)]).toEqual([0, false]);
}, 300_000);

test("clearing a copy of a store leaves the original's workspaces and their registrations", async () => {
  const box = await newBox();
  const original = join(box.dir, "original");
  const source = restore(box, original, [original, storeIn(box)]);
  expect((await box.cli(["--compact-terminal-older-than-hours", "0"])).json.compacted).toHaveLength(5);
  expect((await box.cli(["--prune-terminal-older-than-hours", "0", "--force"])).json.pruned).toHaveLength(6);
  expect(worktreesOf(box, source)).toBe(3);
  expect(box.git(join(original, "workspaces", jobs.failed, "work/source"), "status", "--porcelain")).toBe("?? failed");
});
