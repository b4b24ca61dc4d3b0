import { existsSync } from "node:fs";

/** Holds a journal for each source that is being written to. It exists only while it holds one. */
export function journalsRoot(store: string): string {
  return `${store}/journals`;
}

/** Finishes or rolls back a landing on this source that was killed. True if a job's record may have changed. */
export async function mendLanding(store: string, sourceRoot: string): Promise<boolean> {
  if (!existsSync(journalsRoot(store))) return false;
  const { recover } = await import("./journal.ts");
  // A source that cannot be written now must not hide its jobs. The journal stays, and the next landing says why.
  await recover(store, sourceRoot).catch(() => {});
  return true;
}
