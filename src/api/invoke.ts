import { existsSync } from "node:fs";
import { callerEnv } from "../process/environment.ts";
import type { CallOptions } from "../schema/call-options.ts";
import { refuse } from "../schema/errors.ts";
import type { Flags, ValuesOf } from "../schema/flag.ts";
import { queueUrlIn } from "../schema/team.ts";
import type { LineQuery } from "../store/ledger/ledger.ts";
import { ID_PATTERN, jobDir } from "../store/paths.ts";
import { type Caller, type Reply, storeOf } from "./call.ts";
import type { Operation } from "./operation.ts";

type Naming = Pick<CallOptions, "artifacts_root" | "cwd" | "job_path" | "resume_job" | "fork_job" | "retry_job">;

async function rootOf(cwd = process.cwd()): Promise<string> {
  return (await (await import("../workspace/source.ts")).inspectSource(cwd)).root;
}

async function lastJob(store: string, cwd: string | undefined): Promise<string> {
  const root = await rootOf(cwd);
  const { newestLines } = await import("../store/ledger/ledger.ts");
  const query: LineQuery = { limit: 1, where: { source_root: root }, accept: (line) => line.part_of === null };
  const [newest] = existsSync(store) ? newestLines(store, query) : [];
  return (
    newest?.job_id ??
    refuse(`There is no job of ${root} yet.`, "Start one with run, or name another repository's job by its id.")
  );
}

/** The newest job of that name in this repository or, where it has none, in the only one that has. */
async function namedJob(store: string, name: string, cwd: string | undefined): Promise<string | undefined> {
  const ids = [...(await import("../store/indexes/lookup.ts")).lookUp(store, { taskName: name })];
  if (ids.length === 0) return undefined;
  const jobs = [...(await import("../store/jobs.ts")).loadJobs(store, ids)];
  const root = await rootOf(cwd);
  const here = jobs.find(({ record }) => record.source.root === root);
  if (!here && new Set(jobs.map(({ record }) => record.source.root)).size > 1)
    refuse(`Tasks of several other repositories are named "${name}".`, "Call from one of them, or give the job's id.");
  return (here ?? jobs[0])?.dir.id;
}

/** `input`, with an id for each job that it calls `last` or by name, or that only the team's queue has. */
export async function withJobsFound<Input extends object>(input: Input & Naming): Promise<Input> {
  const findHere = async (given: string): Promise<string> => {
    const [store, name] = [storeOf(input), given.trim().toLowerCase()];
    if (name.includes("/") || (ID_PATTERN.test(name) && existsSync(jobDir(store, name).path))) return given;
    return name === "last" ? lastJob(store, input.cwd) : ((await namedJob(store, name, input.cwd)) ?? given);
  };
  const find = async (given: string): Promise<string> => {
    const name = await findHere(given);
    if (!queueUrlIn(callerEnv())) return name;
    return (await import("../schedule/team/lookup.ts")).findInTeam(storeOf(input), name, input.cwd);
  };
  const found: Naming = {};
  if (input.job_path) found.job_path = await Promise.all(input.job_path.map(find));
  for (const key of ["resume_job", "fork_job", "retry_job"] as const)
    if (input[key]) found[key] = await find(input[key]);
  return { ...input, ...found };
}

/** The one way to run an operation. It gets only the inputs that it declares. */
export async function invoke<Inputs extends Flags>(
  operation: Pick<Operation<Inputs>, "inputs" | "run">,
  input: NoInfer<ValuesOf<Inputs>>,
  caller: Caller,
): Promise<Reply> {
  const declared = { ...input };
  for (const key in declared)
    if (!Object.hasOwn(operation.inputs, key) || declared[key] === undefined) delete declared[key];
  return operation.run(await withJobsFound(declared), caller);
}
