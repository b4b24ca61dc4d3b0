import { join } from "node:path";
import { Bases } from "../../landing/bases.ts";
import { patchesUnder } from "../../landing/dependencies.ts";
import { hunksOf } from "../../landing/explain.ts";
import { readNotes } from "../../landing/notes.ts";
import type { Job } from "../../store/jobs.ts";
import { withScratchFolder } from "../../workspace/disk.ts";
import type { Hunk } from "../../workspace/given/conflicts.ts";
import { mergePatch, openSite, type Patch } from "../../workspace/merge/merge.ts";
import { Conflict } from "../../workspace/merge/steps.ts";

function patchOf(job: Job): Patch[] {
  const { workspace, trees } = job.record;
  // Alone, it says nothing: it would land after that work.
  if (patchesUnder(job).some(({ dir }) => !readNotes(dir).landing)) return [];
  return workspace && trees?.end ? [{ workspace, base: new Bases("").baseOf(job) ?? trees.base, end: trees.end }] : [];
}

/**
 * Merges each job's patch alone with its source, as an accept would, and gives the files that conflict. The source is
 * only read. A job that cannot be tried is left out: its accept will say why.
 */
export async function tryMerges<T extends Job>(jobs: T[]): Promise<Map<T, string[]>> {
  const found = new Map<T, string[]>();
  for (const root of new Set(jobs.map(({ record }) => record.source.root))) {
    const ofSource = jobs.filter(({ record }) => record.source.root === root);
    const [first, ...rest] = ofSource.flatMap((job) => patchOf(job).map((patch) => ({ ...patch, job })));
    if (!first) continue;
    await withScratchFolder(async (folder) => {
      const site = await openSite([first, ...rest], join(folder, "site"), first.job.dir.store);
      for (const patch of [first, ...rest]) {
        await mergePatch(site, site.tree, patch).then(
          () => found.set(patch.job, []),
          (error: unknown) => error instanceof Conflict && found.set(patch.job, error.paths),
        );
      }
    }).catch(() => {});
  }
  return found;
}

/** The hunks that an accept of this job alone would show. Undefined where it cannot be tried. */
export async function tryForHunks(job: Job): Promise<Hunk[] | undefined> {
  const [patch] = patchOf(job);
  if (!patch) return undefined;
  return withScratchFolder(async (folder) => {
    const { workspace, tree } = await openSite([patch], join(folder, "site"), job.dir.store);
    return hunksOf(job, { ...patch, workspace, onto: tree });
  }).catch(() => undefined);
}
