// An index only says where to look. An entry is added before job.json changes and removed after, and every reader
// checks what it finds against job.json, so a crash can leave a useless entry but never hide a job.
import { appendFileSync, existsSync, mkdirSync, readFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { hasEnded, type JobRecord } from "../schema/job.ts";
import { digest } from "./builtins.ts";
import { ignoring, tryReadRecord } from "./files.ts";
import { ID_LENGTH, indexRoot, type JobDir, jobDir } from "./paths.ts";
import { addToTimeline, readTimeline, removeFromTimeline } from "./timeline.ts";

export interface Job {
  dir: JobDir;
  record: JobRecord;
}

export type LookupKey = { sessionId: string } | { sessionName: string } | { threadId: string };

export const timelines = {
  live: (store: string): string => join(indexRoot(store), "live"),
  open: (store: string, sourceRoot: string): string => join(openRoot(store), digest(sourceRoot)),
  uncollected: (store: string, sourceRoot: string): string => join(indexRoot(store), "uncollected", digest(sourceRoot)),
  routing: (store: string, routingKey: string): string => join(indexRoot(store), "routing", digest(routingKey)),
};

export function openRoot(store: string): string {
  return join(indexRoot(store), "open");
}

export function lookupRoot(store: string): string {
  return join(indexRoot(store), "lookup");
}

export function collectedMark(dir: JobDir): string {
  return join(dir.path, "collected");
}

export function isOpen(record: JobRecord): boolean {
  return !hasEnded(record.state) || record.review === "pending";
}

function timelinesOf(dir: JobDir, record: JobRecord | null): string[] {
  if (!record) return [];
  const uncollected = record.part_of === null && !existsSync(collectedMark(dir));
  return [
    ...(hasEnded(record.state) ? [] : [timelines.live(dir.store)]),
    ...(isOpen(record) ? [timelines.open(dir.store, record.source.root)] : []),
    ...(uncollected ? [timelines.uncollected(dir.store, record.source.root)] : []),
    ...(record.session_id === null ? [] : [timelines.routing(dir.store, record.routing_key)]),
  ];
}

function keysOf(record: JobRecord | null): string[] {
  if (!record) return [];
  const keys: LookupKey[] = [{ threadId: record.thread_id }];
  if (record.session_id !== null) keys.push({ sessionId: record.session_id });
  if (record.session_name !== null) keys.push({ sessionName: record.session_name });
  return keys.map(hashOf);
}

function hashOf(key: LookupKey): string {
  return digest(JSON.stringify(key));
}

/** Keys are many and have few jobs each, so they share 256 append-only files. */
function lookupFile(store: string, hash: string): string {
  return join(lookupRoot(store), hash.slice(0, 2));
}

/** Keeps the indexes true across `change`, which turns the job from `before` into `after`; null is no job. */
export function reindex(dir: JobDir, before: JobRecord | null, after: JobRecord | null, change?: () => void): void {
  const [was, is] = [timelinesOf(dir, before), timelinesOf(dir, after)];
  if (after) {
    for (const timeline of is) if (!was.includes(timeline)) addToTimeline(timeline, after);
    const known = keysOf(before);
    for (const hash of keysOf(after)) if (!known.includes(hash)) addLookup(dir.store, hash, after);
  }
  change?.();
  if (before) for (const timeline of was) if (!is.includes(timeline)) removeFromTimeline(timeline, before);
}

function addLookup(store: string, hash: string, record: JobRecord): void {
  const file = lookupFile(store, hash);
  mkdirSync(dirname(file), { recursive: true, mode: 0o700 });
  appendFileSync(file, `${hash} ${record.created_at} ${record.job_id}\n`, { mode: 0o600 });
}

/** The jobs that have or had this key, newest first. */
export function lookUp(store: string, key: LookupKey): Generator<Job> {
  const hash = hashOf(key);
  const text = ignoring(["ENOENT"], () => readFileSync(lookupFile(store, hash), "latin1")) ?? "";
  const lines = [...(text.match(new RegExp(`${hash} \\S+ \\w{${ID_LENGTH}}`, "g")) ?? [])].sort().reverse();
  return loadJobs(
    store,
    lines.map((line) => line.slice(-ID_LENGTH)),
  );
}

export function jobsOn(store: string, timeline: string): Generator<Job> {
  return loadJobs(store, readTimeline(timeline));
}

function* loadJobs(store: string, ids: Iterable<string>): Generator<Job> {
  for (const id of ids) {
    const dir = jobDir(store, id);
    const record = tryReadRecord(dir);
    if (record) yield { dir, record };
  }
}

export function newestFirst(a: { created_at: string }, b: { created_at: string }): number {
  return Number(a.created_at < b.created_at) - Number(a.created_at > b.created_at);
}
