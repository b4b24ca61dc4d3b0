// Agents and status lines poll `status JOB`. Setting up every operation and the parser would take a third of that call.
import { withJobsFound } from "../api/invoke.ts";
import type { ParsedCall } from "./parse.ts";

const FORMS = ["status", "status --job", "status --job-path", "--status --job", "--status --job-path"];
const JOB = /^[\w/]/;

/** The call, where the command line is that and nothing more. */
export function plainStatus(args: string[]): ParsedCall | undefined {
  const job = args.at(-1) ?? "";
  const before = args.slice(0, -1);
  if (!JOB.test(job) || before.some((arg) => arg.includes(" ")) || !FORMS.includes(before.join(" "))) return undefined;
  return {
    run: async () => (await import("../api/calls/status.ts")).status(await withJobsFound({ job_path: [job] })),
    warnings: [],
  };
}
