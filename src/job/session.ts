import { refuse } from "../schema/errors.ts";
import { hasEnded, type JobRecord } from "../schema/job.ts";
import type { JobOptions } from "../schema/job-options.ts";
import { Request } from "../schema/request.ts";
import { digest } from "../store/builtins.ts";
import { readJson, readOutcome } from "../store/files.ts";
import type { JobDir } from "../store/paths.ts";
import { latestJobOf, routingCandidates } from "../store/sessions.ts";
import { currentRecord } from "./current.ts";
import { checkSessionPrivacy } from "./settings/privacy.ts";

type Session = Request["session"];

export function routingKey({ source, execution_policy: policy, route, role, task_type: taskType }: Request): string {
  const scope = policy.allowed_write_paths.toSorted();
  return digest(
    JSON.stringify([
      source.cwd,
      policy.workspace_mode,
      scope,
      route.runtime,
      role.name,
      taskType,
      route.provider,
      route.model,
      ...(policy.only_paths ?? []),
    ]),
  );
}

function sessionOf(record: JobRecord): Session {
  return { name: record.session_name, resume_id: record.session_id, previous_cwd: record.workspace?.cwd ?? null };
}

async function continued(last: JobDir, request: Request, what: string): Promise<Session> {
  const { route } = request;
  const record = await currentRecord(last);
  if (!hasEnded(record.state))
    refuse(`${what} is in use by job ${last.id}.`, `Wait for it with --wait --job ${last.id}.`);
  if (record.session_id !== null && (record.runtime !== route.runtime || record.provider !== route.provider)) {
    const where = record.provider ? `${record.runtime} with the provider "${record.provider}"` : record.runtime;
    refuse(`${what} belongs to ${where}.`, "Use that route, or another session.");
  }
  checkSessionPrivacy(request, readJson(last.request, Request), what);
  return sessionOf(record);
}

async function latestFree(store: string, request: Request): Promise<Session> {
  for (const dir of routingCandidates(store, routingKey(request))) {
    const record = await currentRecord(dir);
    // A launch error is how a session that is gone shows itself; a paused job is waiting for its own resume.
    const usable =
      hasEnded(record.state) && record.state !== "paused" && readOutcome(dir).error_type !== "launch_error";
    if (usable && record.session_id !== null) return sessionOf(record);
  }
  return request.session;
}

export function namesSession(options: JobOptions, request: Request): boolean {
  return (
    Boolean(options.session_id ?? options.resume_session_id ?? request.session.resume_id) ||
    options.session_routing === "auto"
  );
}

/** The conversation that a job continues. The caller holds the sessions mutex until the job is published. */
export async function chooseSession(store: string, options: JobOptions, request: Request): Promise<Session> {
  const { session_id: name } = options;
  if (name !== undefined) {
    const last = latestJobOf(store, { sessionName: name }) ?? latestJobOf(store, { sessionId: name });
    return { ...(last ? await continued(last, request, `--session-id ${name}`) : request.session), name };
  }
  const id = request.session.resume_id ?? options.resume_session_id;
  if (id === undefined) return latestFree(store, request);
  const last = latestJobOf(store, { sessionId: id }) ?? latestJobOf(store, { sessionName: id });
  if (!last) checkSessionPrivacy(request, null, `The session ${id}`);
  // One that we do not know may be the user's own; the runtime says so if it is not.
  return last ? continued(last, request, `The session ${id}`) : { ...request.session, resume_id: id };
}
