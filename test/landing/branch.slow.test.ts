import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { digest } from "../../src/store/digest.ts";
import { connect } from "../host/mcp/client.ts";
import { LINES, project } from "./project.ts";

const REFUSED = { ok: false, error_type: "landing_refused" };
/** Fails where a `needs-NAME` file lacks the file NAME, or where there are both `cat` and `dog`. */
const SUITE = `#!/bin/sh
for need in needs-*; do [ ! -e "$need" ] || [ -e "\${need#needs-}" ] || exit 1; done
[ ! -e cat ] || [ ! -e dog ]
`;
const CHECKED = ["--verify", "./suite"];

async function checkout() {
  const made = await project({ "a.txt": LINES, suite: SUITE });
  const { repo, git, files } = made;
  const state = () => [
    files(),
    readFileSync(join(repo, ".git/index")),
    git("symbolic-ref", "HEAD"),
    git("rev-parse", "HEAD"),
  ];
  const jobsOn = (branch) =>
    git("log", "--reverse", "--format=%(trailers:key=Delegate-Job,valueonly,separator=%x20)", `main..${branch}`).split(
      "\n",
    );
  return { ...made, state, jobsOn };
}

test("each job gets a checked commit on the branch, what does not fit is skipped, and the checkout stays", async () => {
  const { box, repo, call, work, told, git, state, jobsOn } = await checkout();
  const a = await work("echo A >> a.txt; touch cat", ...CHECKED);
  const b = await work("echo B >> a.txt", ...CHECKED);
  const c = await work("touch c", ...CHECKED);
  const dog = await work("touch dog", ...CHECKED);
  box.write(repo, { mine: "untracked", "a.txt": `0\n${LINES}` });
  git("add", "a.txt");
  const before = state();
  const onX = ["--accept", "--branch", "x"];

  const refused = await call(...onX, a, b, c);
  expect(refused).toMatchObject({ ...REFUSED, conflicts: ["a.txt"], hunks: [expect.anything()] });
  expect(refused.next.at(-1)).toBe(`claude-delegate open ${b.job_id} --rebase --onto x`);
  expect(git("branch", "--list", "x")).toBe("");

  const landed = await call(...onX, "--skip-conflicts", a, b, dog, c);
  expect(landed).toMatchObject({
    ok: true,
    branch: "x",
    commit: git("rev-parse", "x"),
    changed_files: [],
    verification: { status: "passed" },
    jobs: ["accepted", "pending", "pending", "accepted"].map((review) => ({ review })),
    skipped: [
      { job_id: b.job_id, reason: "conflict", conflicts: ["a.txt"] },
      { job_id: dog.job_id, reason: "checks_failed" },
    ],
  });
  expect(jobsOn("x")).toEqual([a.job_id, c.job_id]);
  expect(git("diff", "--name-only", "main", "x")).toBe("a.txt\nc\ncat");
  expect(git("show", "x:a.txt")).toBe(`${LINES}A`);
  expect(await call(...onX, a, c)).toMatchObject({ ok: true, commit: landed.commit, commits: landed.commits });
  expect((await call("--status", c)).landing).toMatchObject({ branch: "x", commit: landed.commit });

  // A later round adds its own part, under the task's first title.
  const more = await call("--feedback", told("sed -i.bak s/A/AA/ a.txt; rm a.txt.bak"), a);
  expect((await call(...onX, more)).ok).toBe(true);
  expect(git("show", "--format=", "--stat", "x")).toContain("1 file changed, 1 insertion(+), 1 deletion(-)");
  expect(git("log", "-1", "--format=%s", "x")).toBe(git("log", "-1", "--format=%s", "x~2"));

  expect((await call("--undo", a, c)).error_message).toContain("later commits");
  expect(await call("--undo", more)).toMatchObject({ ok: true, jobs: [{ review: "pending" }] });
  expect(git("rev-parse", "x")).toBe(landed.commit);
  git("update-ref", "refs/remotes/origin/x", "x~");
  expect((await call("--undo", a, c)).error_message).toContain("also in refs/remotes/origin/x");
  git("update-ref", "-d", "refs/remotes/origin/x");
  expect((await call("--undo", a, c)).ok).toBe(true);
  expect(git("branch", "--list", "x")).toBe("");
  expect(state()).toEqual(before);

  const inCheckout = await call("--accept", "--skip-conflicts", a, b, c);
  expect(inCheckout).toMatchObject({ changed_files: ["a.txt", "c", "cat"], skipped: [{ job_id: b.job_id }] });
  expect(inCheckout.next[0]).toBe(`claude-delegate open ${b.job_id} --rebase`);
  const rejected = await call("reject", "--all");
  expect(rejected.jobs.map(({ job_id }) => job_id).sort()).toEqual([b, dog, more].map(({ job_id }) => job_id).sort());
  expect((await call("--status")).jobs).toEqual([]);
  expect(await call("reject", "--all")).toMatchObject({ ok: true, jobs: [] });
});

test("a job brings what it builds on, and a skipped task joins the branch once it is rebased", async () => {
  const { call, work, git, files, jobsOn } = await checkout();
  const a = await work("echo A >> a.txt", ...CHECKED);
  const b = await work("echo B >> a.txt", ...CHECKED);
  const after = await work("touch c", "--after", b.job_id, ...CHECKED);
  const all = ["--accept", "--branch", "x", "--skip-conflicts", a, b, after];
  expect((await call(...all)).skipped.map(({ reason }) => reason)).toEqual(["conflict", "dependency_skipped"]);
  const resolve = "grep -v '^[<=>]' a.txt > merged; mv merged a.txt";
  const resolved = await call("open", b.job_id, "--rebase", "--onto", "x", "--", "sh", "-c", resolve);
  expect(await call(...all)).toMatchObject({ ok: true, conflicts: [] });
  expect(jobsOn("x")).toEqual([a.job_id, resolved.job_id, after.job_id]);
  expect(git("show", "x:a.txt")).toBe(`${LINES}A\nB`);

  expect((await call("--accept", "--branch", "y", after)).ok).toBe(true);
  expect(jobsOn("y")).toEqual([b.job_id, after.job_id]);
  expect((await call("--accept", after)).changed_files).toEqual(["a.txt", "c"]);
  expect(files()["a.txt"]).toBe(`file ${LINES}B\n`);
});

test("uncommitted work stays out, and only a branch of ours that is not checked out moves", async () => {
  const { box, repo, cli, call, work, told, git, files, jobsOn } = await checkout();
  box.write(repo, { helper: "mine" });
  const job = await work("touch needs-helper", ...CHECKED);
  const leaning = await call("--accept", "--branch", "x", job);
  expect(leaning).toMatchObject({ ...REFUSED, verification: { status: "failed" } });
  expect(leaning.error_message).toContain("uncommitted");

  git("add", "helper");
  git("commit", "--quiet", "--message", "Mine");
  git("branch", "mine");
  for (const name of ["mine", "main", "mine/sub"])
    expect(await call("--accept", "--branch", name, job)).toMatchObject(REFUSED);
  for (const flags of [["--branch", "a..b"], ["--branch=-f"], ["--message", "Hi"], ["--hooks"]])
    expect((await cli("--accept", ...flags, job)).code).toBe(2);

  // The job is in the checkout already, and its next round builds on that.
  await call("--accept", job);
  const more = await call("--feedback", told("echo more > needs-helper; touch b"), job);
  const landed = await call("--accept", "--branch", "x", "--message", "# feat: $(b)\n\nRefs: 12", more);
  expect(landed.verification).toBeUndefined();
  expect(git("diff", "--name-only", "main", "x")).toBe("b\nneeds-helper");
  expect(git("log", "-1", "--format=%B", "x")).toBe(`# feat: $(b)\n\nRefs: 12\nDelegate-Job: ${more.job_id}\n`);
  expect((await call("--accept", more)).changed_files).toEqual(["b", "needs-helper"]);
  expect(await call("--undo", more)).toMatchObject({ ok: true, jobs: [{ review: "accepted" }] });
  expect(files().b).toBeUndefined();

  const other = await work("touch c", ...CHECKED);
  const elsewhere = join(box.dir, "elsewhere");
  git("worktree", "add", "--quiet", elsewhere, "x");
  expect((await call("--accept", "--branch", "x", other)).error_message).toContain("is checked out");
  box.git(elsewhere, "commit", "--quiet", "--amend", "--no-edit", "--date", "2001-01-01T00:00:00");
  git("worktree", "remove", elsewhere);
  expect((await call("--accept", "--branch", "x", more, other)).ok).toBe(true);
  expect(jobsOn("x")).toEqual([more.job_id, other.job_id]);
  git("branch", "--delete", "--force", "x");
  git("branch", "x");
  expect((await call("--accept", "--branch", "x", other)).error_message).toContain("no landing made it");
});

test("hooks and signing run away from the checkout, and what a hook rewrites is checked again", async () => {
  const { box, repo, call, work, git, state, files } = await checkout();
  const hook = (text) => box.write(repo, { "node_modules/.bin/tidy": `#!/bin/sh\n${text}\n` });
  // As husky lays them out: git calls an ignored script, which calls the project's own.
  const dispatcher =
    '#!/bin/sh\nPATH="node_modules/.bin:$PATH" exec sh -e "$(dirname "$0")/../$(basename "$0")" "$@"\n';
  box.write(repo, {
    ".gitignore": "node_modules\n",
    ".husky/_/.gitignore": "*",
    ".husky/_/pre-commit": dispatcher,
    ".husky/_/commit-msg": dispatcher,
    ".husky/pre-commit": 'cd "$(dirname "$0")/.."; tidy',
    ".husky/commit-msg":
      'grep -q ^feat "$1" || { echo "no type"; exit 1; }; echo "On: $(git branch --show-current)" >> "$1"',
  });
  git("add", "--all");
  git("commit", "--quiet", "--message", "Hooks");
  git("config", "core.hooksPath", ".husky/_");
  box.write(box.home, {
    work: `[user]\nemail = work@example.com\n[commit]\ngpgSign\n[gpg]\nprogram = ${box.bin}/sign\n`,
  });
  box.write(box.bin, { sign: "#!/bin/sh\ncat >/dev/null; printf '\\n[GNUPG:] SIG_CREATED \\n' >&2; echo signed\n" });
  git("config", "--global", `includeIf.gitdir:${repo}/.git.path`, join(box.home, "work"));
  hook("true");
  const job = await work("echo messy > b; touch cat", ...CHECKED);
  const before = state();
  const onX = ["--accept", "--branch", "x", "--message", "feat: b", job];

  const untyped = await call("--accept", "--branch", "x", job);
  expect(untyped).toMatchObject({ ...REFUSED, failed_step: "commit", jobs: [{ review: "pending" }] });
  expect(untyped.error_message).toContain("no type");
  const accept = `claude-delegate --accept --job ${job.job_id} --branch x`;
  expect((await call("inbox")).tasks).toMatchObject([
    {
      group: "needs_you",
      landing_error: expect.stringContaining("The commit of job"),
      next: [`claude-delegate open ${job.job_id}`, accept, `claude-delegate --reject --job ${job.job_id}`],
    },
  ]);
  hook("touch dog; git add --all");
  expect((await call(...onX)).error_message).toMatch(/A hook changed dog.*fails the checks/);
  // This one fixes the file and fails, and stages nothing.
  hook("grep -q tidy b || { echo tidy > b; exit 1; }");
  expect(await call(...onX)).toMatchObject({ ok: true, verification: { status: "passed" } });
  expect(git("show", "x:b")).toBe("tidy");
  expect(git("cat-file", "commit", "x")).toMatch(/work@example.com.*gpgsig signed.*On: x/s);
  hook("true");
  expect(state()).toEqual(before);
  await call("--undo", job);

  const plain = await call("--accept", "--commit", job);
  expect(plain.warnings.join()).toMatch(/pre-commit, commit-msg\) did not run, and it is not signed/);
  await call("--undo", job);
  hook("echo tidy > b; git add b");
  const hooked = await call("--accept", "--commit", "--hooks", "--message", "feat: b", job);
  expect(hooked).toMatchObject({ commit: git("rev-parse", "HEAD"), verification: { status: "passed" } });
  expect(git("cat-file", "commit", "HEAD")).toMatch(/gpgsig signed.*On: main/s);
  expect([files().b, git("status", "--porcelain")]).toEqual(["file tidy\n", ""]);
  await call("--undo", job);

  git("config", "--unset", "core.hooksPath");
  expect((await call(...onX)).ok).toBe(true);
  expect(git("cat-file", "commit", "x")).toContain("gpgsig signed");
  box.write(box.bin, { sign: "#!/bin/sh\nexit 2\n" });
  expect(await call("--accept", "--branch", "y", job)).toMatchObject({ ...REFUSED, failed_step: "commit" });
});

test("a landing that is killed at any of its writes ends with one commit when it is run again", async () => {
  const { repo, call, start, work, jobsOn } = await checkout();
  const job = await work("touch b", ...CHECKED);
  const preload = `--import ${new URL("kill-at-rename.mjs", import.meta.url)}`;
  for (const file of [`journals/${digest(repo)}.json`, "landing.json", "review.json", "job.json"]) {
    const args = ["--accept", "--branch", "x", job];
    const killed = await start(args, { env: { NODE_OPTIONS: preload, KILL_AT: file } }).done;
    expect(killed.signal, file).toBe("SIGKILL");
    expect(await call(...args)).toMatchObject({ ok: true, jobs: [{ review: "accepted" }] });
    expect(jobsOn("x")).toEqual([job.job_id]);
    expect(readdirSync(job.job_path).filter((name) => name.endsWith(".tmp"))).toEqual([]);
    expect(await call("--undo", job)).toMatchObject({ ok: true, jobs: [{ review: "pending" }] });
  }
});

test("a round that failed needs --force, and no command offered for a branch lands elsewhere", async () => {
  const { box, repo, call, work, told, git, follow, files } = await checkout();
  const failed = await work("touch needs-b", ...CHECKED);
  const forced = `claude-delegate --accept --force --branch x --job ${failed.job_id}`;
  expect((await call("--accept", "--branch", "x", failed)).next.at(-1)).toBe(forced);
  // This marks the failed round as accepted too.
  await call("--accept", await call("--feedback", told("touch b"), failed));
  expect(await call("--accept", "--branch", "x", failed)).toMatchObject({
    ...REFUSED,
    next: [expect.anything(), forced],
  });
  expect(git("branch", "--list", "x")).toBe("");

  box.write(repo, { "a.txt": `${LINES}mine\n` });
  const [onMine, other] = [await work("echo A >> a.txt"), await work("touch c")];
  expect((await call("--accept", "--branch", "x", onMine)).error_message).toContain("conflicts with HEAD");
  const before = files();
  const landed = await follow((await call("inbox")).next[0]);
  expect(landed).toMatchObject({ ok: true, commits: [{ job_id: other.job_id }] });
  expect(files()).toEqual(before);

  git("switch", "--quiet", landed.branch);
  await work("touch d");
  const later = await follow((await call("inbox")).next[0]);
  expect([later.ok, later.branch === landed.branch]).toEqual([true, false]);
});

test("an MCP client reads the inbox, lands on a branch, and rejects the rest", async () => {
  const { box, repo, work, git } = await checkout();
  const [a, b] = [await work("echo a > new"), await work("echo b > new")];
  const { call } = await connect(box, repo);
  expect((await call("inbox", { since: "1h" })).json).toMatchObject({
    counts: { ready: 2 },
    tasks: [{ job_id: b.job_id }, { job_id: a.job_id }],
  });
  const inputs = { job_path: [a.job_id, b.job_id], branch: "x", message: "feat: new", skip_conflicts: true };
  expect((await call("accept", inputs)).json).toMatchObject({ branch: "x", skipped: [{ job_id: b.job_id }] });
  expect(git("log", "-1", "--format=%s%n%b", "x")).toMatch(/^feat: new\nDo the task/);
  expect((await call("reject", {})).json.error_type).toBe("input_error");
  expect((await call("reject", { all: true })).json.jobs).toMatchObject([{ job_id: b.job_id, review: "rejected" }]);
});
