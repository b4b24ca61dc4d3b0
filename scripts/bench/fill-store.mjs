// Fills a store with ended jobs: node scripts/bench/fill-store.mjs STORE COUNT [SOURCE_ROOT [ROUTING_KEY]]
// All are of one repository and one routing key, each with its own session, and most are unreviewed, which is
// the hardest case for the indexes. Prints the newest job's id.
import { mkdirSync, writeFileSync } from "node:fs";
import { customAlphabet } from "nanoid";
import { register } from "tsx/esm/api";

register();
const { ID_ALPHABET, ID_LENGTH, jobDir, storeRoot } = await import("../../src/store/paths.ts");
const { rebuildLedger } = await import("../../src/store/rebuild.ts");
const { handoffOf, outcomeOf, recordOf } = await import("../../test/store/jobs.ts");

const [folder, countText, root = "/repo", routingKey = "key"] = process.argv.slice(2);
const count = Number(countText);
if (!folder || !Number.isInteger(count) || count < 1) {
  console.error("Usage: node scripts/bench/fill-store.mjs STORE COUNT [SOURCE_ROOT [ROUTING_KEY]]");
  process.exit(2);
}

const SPACING_MS = 10_000;
const store = storeRoot(folder, process.env);
const newId = customAlphabet(ID_ALPHABET, ID_LENGTH);
const oldest = Date.now() - (count + 1) * SPACING_MS;
let newest;

for (let n = 0; n < count; n++) {
  const dir = jobDir(store, newId());
  const state = n % 7 === 3 ? "failed" : "finished";
  const record = recordOf(dir, {
    state,
    phase: "ended",
    created_at: new Date(oldest + n * SPACING_MS).toISOString(),
    finished_at: new Date(oldest + n * SPACING_MS + 1000).toISOString(),
    source: { root, cwd: root, git_common_dir: `${root}/.git` },
    model: ["haiku", "sonnet", "opus"][n % 3],
    session_id: crypto.randomUUID(),
    routing_key: routingKey,
    review: state === "finished" && n % 10 === 0 ? "accepted" : "pending",
  });
  const outcome = outcomeOf(dir, record, { state, total_cost_usd: 0.02 });
  mkdirSync(dir.path, { recursive: true, mode: 0o700 });
  writeFileSync(dir.record, JSON.stringify(record));
  writeFileSync(dir.outcome, JSON.stringify(outcome));
  writeFileSync(dir.handoff, JSON.stringify(handoffOf(outcome)));
  newest = dir.id;
}
rebuildLedger(store);
console.log(newest);
