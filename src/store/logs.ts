import { createReadStream, createWriteStream, existsSync, renameSync, statSync } from "node:fs";
import { pipeline } from "node:stream/promises";
import { createGzip } from "node:zlib";
import { hasCode } from "../schema/errors.ts";
import { flush, removeFile, uniqueName } from "./files.ts";
import type { JobDir } from "./paths.ts";

/** Replaces each log of an ended job with `<log>.gz`, and returns the bytes freed. Harmless to repeat. */
export async function compactLogs(dir: JobDir): Promise<number> {
  let freed = 0;
  for (const log of [dir.events, dir.stdout, dir.stderr]) if (existsSync(log)) freed += await compact(log);
  return Math.max(0, freed);
}

async function compact(log: string): Promise<number> {
  const temporary = `${log}.${uniqueName()}.tmp`;
  try {
    const source = createReadStream(log);
    await pipeline(source, createGzip(), createWriteStream(temporary, { mode: 0o600 }));
    const freed = source.bytesRead - statSync(temporary).size;
    flush(temporary);
    renameSync(temporary, `${log}.gz`);
    removeFile(log);
    return freed;
  } catch (error) {
    // Another call compacted or pruned the job first.
    if (hasCode(error, "ENOENT")) return 0;
    throw error;
  } finally {
    removeFile(temporary);
  }
}
