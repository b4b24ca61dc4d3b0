import { chownSync, existsSync, mkdirSync, readFileSync, statSync, symlinkSync, writeFileSync } from "node:fs";
import { expect, onTestFinished, test } from "vitest";
import { createJobDir, discardJobDir } from "../../src/store/create.ts";
import { readRecord } from "../../src/store/files.ts";
import { allJobDirs, findJob } from "../../src/store/find.ts";
import { jobDir, storeRoot } from "../../src/store/paths.ts";
import { ended, scratch } from "./jobs.ts";

test("the store is the first of the flag, its variable, the state folder and the home", () => {
  const home = scratch(onTestFinished);
  mkdirSync(`${home}/real`);
  symlinkSync(`${home}/real`, `${home}/link`);
  const env = { HOME: home, XDG_STATE_HOME: `${home}/state`, CLAUDE_DELEGATE_ARTIFACTS_ROOT: "~/jobs" };
  expect(storeRoot(`${home}/link/a/b/`, env)).toBe(`${home}/real/a/b`);
  expect(storeRoot(undefined, env)).toBe(`${home}/jobs`);
  expect(storeRoot(undefined, { ...env, CLAUDE_DELEGATE_ARTIFACTS_ROOT: "" })).toBe(`${home}/state/claude-delegate`);
  expect(storeRoot(undefined, { HOME: home, XDG_STATE_HOME: "here" })).toBe(`${home}/.local/state/claude-delegate`);
  expect(existsSync(`${home}/real/a`)).toBe(false);
});

test("a job is found by its id, a prefix in any case, or its directory in any store", () => {
  const [store, other] = [scratch(onTestFinished), scratch(onTestFinished)];
  const dir = ended(store);
  for (const name of [dir.id, dir.id.slice(0, 1), dir.id.slice(0, 5).toUpperCase(), `${dir.path}/`]) {
    expect(findJob(store, name)).toEqual(dir);
  }
  expect(findJob(other, dir.path)).toEqual(dir);
  for (const name of ["", "../..", dir.id, other]) expect(() => findJob(other, name)).toThrow(/--job-path .* no job/);
});

test("an ambiguous prefix is refused with the jobs that it fits", () => {
  const store = scratch(onTestFinished);
  for (const dir of [jobDir(store, "abc000000001"), jobDir(store, "abc000000002")]) {
    mkdirSync(dir.path, { recursive: true });
    writeFileSync(dir.record, "{}");
  }
  expect(() => findJob(store, "abc")).toThrow(/--job-path "abc" fits several.*abc000000001/);
});

test("a new store is private and ignored by git, and an unpublished job is not seen", () => {
  const store = `${scratch(onTestFinished)}/new/store`;
  const { dir, lock } = createJobDir(store);
  expect(statSync(store).mode & 0o777).toBe(0o700);
  expect(readFileSync(`${store}/.gitignore`, "utf8")).toBe("*\n");
  expect([...allJobDirs(store)]).toEqual([]);
  lock.release();
  discardJobDir(dir);
  expect(existsSync(dir.path)).toBe(false);
});

test("a folder with the user's own files is not hidden from git", () => {
  const store = scratch(onTestFinished);
  writeFileSync(`${store}/notes.md`, "");
  expect(statSync(ended(store).path).mode & 0o777).toBe(0o700);
  expect(existsSync(`${store}/.gitignore`)).toBe(false);
});

test("a store that cannot be written, or is somebody else's, is refused", () => {
  const folder = scratch(onTestFinished);
  writeFileSync(`${folder}/file`, "");
  expect(() => createJobDir(`${folder}/file/store`)).toThrow(/Cannot write.*--artifacts-root/);
  const isRoot = process.geteuid() === 0;
  if (isRoot) chownSync(folder, 12345, 12345);
  const foreign = isRoot ? folder : "/";
  // In a user namespace, root's files seem to belong to `nobody`, who may be the one running this.
  const cause = statSync(foreign).uid === process.geteuid() ? "Cannot write" : "another user";
  expect(() => createJobDir(foreign)).toThrow(new RegExp(`${cause}.*--artifacts-root`));
});

test("a record reads the same after an editor saved it, and a bad one is named", () => {
  const dir = ended(scratch(onTestFinished));
  const [record, text] = [readRecord(dir), readFileSync(dir.record, "utf8")];
  writeFileSync(dir.record, `\uFEFF${text.replaceAll("\n", "\r\n")}`);
  expect(readRecord(dir)).toEqual(record);
  for (const [content, message] of [
    [text.slice(0, 40), "is damaged"],
    ["", "is damaged"],
    [JSON.stringify({ ...record, state: "odd" }), 'is damaged: "state"'],
    [JSON.stringify({ ...record, state: "running" }), 'is damaged: "state"'],
    [JSON.stringify({ ...record, phase: "waiting", state: "running" }), 'is damaged: "state"'],
    [JSON.stringify({ ...record, finished_at: null }), 'is damaged: "finished_at"'],
    [JSON.stringify({ ...record, phase: "working", state: "running" }), 'is damaged: "finished_at"'],
    [JSON.stringify({ format: 2 }), "has format 2"],
  ]) {
    writeFileSync(dir.record, content);
    expect(() => readRecord(dir)).toThrow(`${dir.record} ${message}`);
  }
});
