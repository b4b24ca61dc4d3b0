import type { CallOptions } from "../../schema/call-options.ts";
import { type Caller, EXIT, namedJob, type Reply } from "./call.ts";

export async function diff(options: CallOptions, caller: Caller): Promise<Reply> {
  await (await import("../review/diff.ts")).writeDiff(namedJob(options, "--diff"), caller.out);
  return { exitCode: EXIT.done, body: null };
}

export async function logs(options: CallOptions, caller: Caller): Promise<Reply> {
  const patience = options.follow ? { seconds: options.wait_timeout_seconds, signal: caller.signal } : null;
  const isWhole = await (await import("../review/logs.ts")).writeLogs(
    namedJob(options, "--logs"),
    caller.out,
    patience,
  );
  return { exitCode: isWhole ? EXIT.done : EXIT.waitTimeout, body: null };
}

export async function report(options: CallOptions, caller: Caller): Promise<Reply> {
  caller.out.write(await (await import("../review/report.ts")).reportOf(namedJob(options, "--report")));
  return { exitCode: EXIT.done, body: null };
}
