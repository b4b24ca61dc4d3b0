// What the earlier jobs of a thread left open, so that a resume or a fork cannot make it look settled.
import type { JobRecord } from "../schema/job.ts";
import type { Outcome } from "../schema/outcome.ts";
import type { Workspace } from "../schema/workspace.ts";
import { tryReadOutcome, tryReadRecord } from "../store/files.ts";
import { jobDirAt } from "../store/paths.ts";
import { listChanges } from "../workspace/patch.ts";

export interface Earlier {
  record: JobRecord;
  outcome: Outcome;
}

/** The jobs whose work this one goes on with, the latest first, as far as they have not been pruned. */
export function earlierJobs({ lineage }: JobRecord): Earlier[] {
  const found: Earlier[] = [];
  for (let link = lineage; link && link.action !== "retry"; link = found.at(-1)?.record.lineage ?? null) {
    const dir = jobDirAt(link.parent_job_path);
    const [record, outcome] = [tryReadRecord(dir), tryReadOutcome(dir)];
    if (!record || !outcome) break;
    found.push({ record, outcome });
  }
  return found;
}

/** Paths that an earlier job changed out of its scope, or that were never measured since it left no patch. */
export async function unclearedPaths(job: JobRecord, earlier: Earlier[], workspace: Workspace): Promise<Set<string>> {
  const paths = new Set<string>();
  let next = job;
  for (const { record, outcome } of earlier) {
    for (const { kind, path } of outcome.boundary.violations) {
      if (kind === "outside_write_scope" || kind === "edits_not_allowed") paths.add(path);
    }
    if (outcome.changed_files === null && record.trees && next.trees) {
      for (const { path, from } of await listChanges(workspace, record.trees.origin, next.trees.origin))
        paths.add(path).add(from ?? path);
    }
    next = record;
  }
  return paths;
}
