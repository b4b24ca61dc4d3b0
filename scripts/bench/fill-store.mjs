// Fills a store with ended jobs: node scripts/bench/fill-store.mjs JOB_DIR STORE COUNT
// Each is a copy of the finished job in JOB_DIR with a session of its own. So all are of one repository and one
// routing key, and most are unreviewed, which is the hardest case for the indexes.
import { mkdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { pathToFileURL } from "node:url";
import { customAlphabet } from "nanoid";

const SPACING_MS = 10_000;
const newId = customAlphabet("0123456789abcdefghijklmnopqrstuvwxyz", 12);

/** Writes the two files that listings read, and returns the newest job's id. The next call builds the ledger. */
export function fillStore(jobPath, store, count) {
  const [record, outcome] = ["job.json", "normalized.json"].map((name) =>
    JSON.parse(readFileSync(join(jobPath, name), "utf8")),
  );
  const oldest = Date.now() - (count + 1) * SPACING_MS;
  let id;
  for (let n = 0; n < count; n++) {
    id = newId();
    const path = join(store, "jobs", id.slice(0, 2), id);
    const ok = n % 7 !== 3;
    const shared = { job_id: id, state: ok ? "finished" : "failed", session_id: crypto.randomUUID() };
    const ownRecord = {
      thread_id: id,
      created_at: new Date(oldest + n * SPACING_MS).toISOString(),
      finished_at: new Date(oldest + n * SPACING_MS + 1000).toISOString(),
      review: ok && n % 10 === 0 ? "accepted" : "pending",
      workspace: null,
    };
    const ownOutcome = { ok, job_path: path, error_type: ok ? null : "runtime_error", model: `model-${n % 3}` };
    mkdirSync(path, { recursive: true, mode: 0o700 });
    writeFileSync(join(path, "job.json"), JSON.stringify({ ...record, ...shared, ...ownRecord }));
    writeFileSync(join(path, "normalized.json"), JSON.stringify({ ...outcome, ...shared, ...ownOutcome }));
  }
  return id;
}

if (import.meta.url === pathToFileURL(process.argv[1] ?? "").href) {
  const [jobPath, store, count] = process.argv.slice(2);
  if (!(Number(count) >= 1)) {
    console.error("Usage: node scripts/bench/fill-store.mjs JOB_DIR STORE COUNT");
    process.exit(2);
  }
  console.log(fillStore(jobPath, store, Number(count)));
}
