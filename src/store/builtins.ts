import { createRequire } from "node:module";

// Each of these takes milliseconds to load, and a call that only reads one job needs neither.
const load = createRequire(import.meta.url);

export function childProcess(): typeof import("node:child_process") {
  return load("node:child_process");
}

/** A file name for any text. */
export function digest(text: string): string {
  const crypto: typeof import("node:crypto") = load("node:crypto");
  return crypto.createHash("sha256").update(text).digest("hex").slice(0, 24);
}
