import { statOf, walk } from "../../workspace/disk.ts";

const BLOCK_BYTES = 512;

/** The room that a file or a whole folder takes on the disk. */
export function sizeOf(path: string): number {
  const own = statOf(path, "");
  let blocks = own?.blocks ?? 0;
  if (own?.isDirectory()) for (const [entry] of walk(path, "")) blocks += statOf(path, entry)?.blocks ?? 0;
  return blocks * BLOCK_BYTES;
}
